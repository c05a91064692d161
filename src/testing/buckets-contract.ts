import { checkFunction } from '../common/options.js';
import { randomId } from '../common/random-id.js';
import {
  type BucketEvent,
  type BucketIncrement,
  type Buckets,
  type BucketTotal,
  FOLDS,
} from '../trailing/shared/buckets.js';
import { expectationOf } from './expectation.js';
import type { StoreCheck } from './store-contract.js';

const expect = expectationOf('The buckets');

/** Without a key of its own it has the rule's. */
type Event = Omit<BucketEvent, 'key'> & { key?: string };

/** What a rule works with. Its key is new to the buckets. */
interface Bench {
  buckets: Buckets;
  key: string;
  totals: (events: Event[]) => Promise<BucketTotal[][]>;
  /** Gives the value of each event's first total. */
  add: (...events: Event[]) => Promise<unknown[]>;
}

const ODD_TEXTS = [
  '',
  ' ',
  '{',
  '}',
  '{}',
  ':',
  '*',
  "' OR ''='",
  '"',
  '\\',
  '%',
  '\0',
  'a',
  'A',
  '__proto__',
]
  .concat('é', 'e\u0301', '😀', '\ud800', '\ud801')
  .concat('x'.repeat(2000));

const SUM: BucketIncrement = { counter: 'sum', fold: 'sum', amount: 1, start: 0, from: -1000, ttl: 600_000 };

function event(id: string | number, ...increments: Partial<BucketIncrement>[]): Event {
  return { id: `${id}`, increments: increments.map((increment) => ({ ...SUM, ...increment })) };
}

const RULES: Record<string, (bench: Bench) => Promise<void>> = {
  async 'has a location, and is empty under a new key'({ buckets, totals }) {
    expect(typeof buckets.location === 'string' && buckets.location !== '', true);
    const [answer = []] = await totals([event(1, { amount: 5 })]);
    expect(
      answer.map(({ counter, count, value }) => [counter, count, value]),
      [['sum', 1, 5]],
    );
  },
  async 'totals the buckets from `from` to `start`, and no others'({ add }) {
    await add(...[-11, -10, 0, 1].map((start, index) => event(index, { start, amount: 10 ** index })));
    expect(await add(event('last', { start: 0, from: -10, amount: 0 })), [110]);
  },
  async 'answers each event of a call with no later one, in any order of time'({ totals }) {
    const folds = ['sum', 'min', 'max'] as const;
    const history = Array.from({ length: 60 }, (_, index) => {
      const start = 1.7e12 + (index >> 2) - (index % 5 === 0 ? index % 7 : 0);
      return { start, from: start - 4 - (index % 3 === 0 ? 1 : 0), amount: ((index * 37) % 23) - 11.5 };
    });
    const events = history.map((step, id) =>
      event(id, ...folds.map((fold) => ({ ...step, fold, counter: fold }))),
    );
    const answers = [...(await totals(events.slice(0, 25))), ...(await totals(events.slice(25)))];
    history.forEach(({ start, from }, index) => {
      const counted = history
        .slice(0, index + 1)
        .filter((other) => other.start >= from && other.start <= start);
      const amounts = counted.map(({ amount }) => amount);
      expect(
        answers[index]?.map(({ counter, count, value }) => [counter, count, value]),
        folds.map((fold) => [fold, amounts.length, amounts.reduce((a, b) => FOLDS[fold](a, b))]),
      );
    });
  },
  async 'keeps every digit of a number'({ add }) {
    const amounts = [0.1 + 0.2, Number.MAX_SAFE_INTEGER, -Number.MAX_VALUE, Number.MIN_VALUE];
    const times = [-8.64e15, 8.64e15 - 2, 8.64e15 - 1, 8.64e15];
    const events = (id: string, scale: number): Event[] =>
      times.map((start, at) =>
        event(id + at, { start, from: start, amount: (amounts[at] as number) * scale }),
      );
    expect(await add(...events('write', 1)), amounts);
    expect(await add(...events('read', 0)), amounts);
  },
  async 'counts an id once, even at another time, and gives it its first answer'({ add }) {
    expect(await add(event('a', {}), event('b', {}), event('a', {})), [1, 2, 1]);
    expect(await add(event('b', { start: 5, amount: 100 }), event('c', { start: 5 })), [2, 3]);
  },
  async 'counts each event once when many send the same ones at once'({ add }) {
    const senders = Array.from({ length: 6 }, async (_, sender) => {
      const answers = [];
      for (let id = 0; id < 40; id++) answers.push(...(await add(event(`${sender % 3} ${id}`, {}))));
      return answers;
    });
    const answers = await Promise.all(senders);
    expect(answers.slice(0, 3), answers.slice(3));
    expect(await add(event('last', { amount: 0 })), [120]);
  },
  async 'keeps all keys, counters and ids apart'({ key, add }) {
    const keys = ODD_TEXTS.flatMap((odd) => [`${odd}/${key}`, `${key}/${odd}`]);
    const round = (id: string): Event[] =>
      keys.map((other, amount) => ({ ...event(id, { amount }), key: other }));
    expect(
      await add(...round('first'), ...round('second')),
      [1, 2].flatMap((times) => keys.map((_, amount) => times * amount)),
    );
    const ids = ODD_TEXTS.map((odd) => event(odd, {}));
    expect((await add(...ids)).at(-1), ids.length);
    const counters = ODD_TEXTS.map((odd, index) => event(index, { counter: `counter${odd}` }));
    expect([...new Set(await add(...counters))], [1]);
  },
  async 'lets each bucket and each id expire by itself'({ add }) {
    await add(event('old', { ttl: 1000, amount: 100 }));
    await add(event('young', { start: 1, amount: 10 }));
    // A busy server may be a little late.
    await new Promise((resolve) => setTimeout(resolve, 3000));
    expect(await add(event('old', { start: 2 })), [11]);
  },
  async 'takes a call with no events, and one with many counters'({ totals }) {
    expect(await totals([]), []);
    const increments = Array.from({ length: 30 }, (_, index) => ({ counter: `${index}`, amount: index }));
    const [, second] = await totals([event(1, ...increments), event(2, ...increments)]);
    expect(
      second?.map(({ value }) => value),
      increments.map(({ amount }) => 2 * amount),
    );
  },
  async 'goes on after it has been closed'({ buckets, add }) {
    await add(event(1, {}));
    await buckets.close();
    expect(await add(event(2, {})), [2]);
  },
};

/**
 * The rules that the buckets of `sharedTrailing` must keep, as checks for any test runner. They need real timers, and
 * write under random keys, which expire within ten minutes.
 *
 * @example
 * ```ts
 * for (const { name, run } of bucketsContract(() => myBuckets())) it(name, run);
 * ```
 */
export function bucketsContract(createBuckets: () => Buckets | Promise<Buckets>): StoreCheck[] {
  checkFunction('bucketsContract', 'createBuckets', createBuckets);
  return Object.entries(RULES).map(([name, rule]) => ({
    name,
    async run() {
      const buckets = await createBuckets();
      const key = `contract ${randomId()}`;
      const totals: Bench['totals'] = (events) => buckets.add(events.map((each) => ({ key, ...each })));
      const add: Bench['add'] = async (...events) => (await totals(events)).map(([total]) => total?.value);
      await rule({ buckets, key, totals, add }).finally(() => buckets.close());
    },
  }));
}
