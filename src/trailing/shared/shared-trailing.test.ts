import { from, lastValueFrom, of, toArray } from 'rxjs';
import {
  collect,
  combine,
  count,
  createJob,
  keyBy,
  memoryStore,
  sharedTrailing,
  sum,
  TidemarkError,
  withWatermark,
} from 'tidemark';
import { bucketsContract, checkRecovery, memoryBuckets, record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { restartable } from '../../../test/support/restartable.js';
import { expectResultsOfTrailing } from '../../../test/support/shared-trailing.js';

const TRIES = { tries: { span: '10m', resolution: '1m', of: count() } };
const identify = (event) => event.id;
const events = (...ids) => ids.map((id, ts) => ({ id, ts, amount: 10 }));

const keyed = (event$) =>
  event$.pipe(
    withWatermark({ timestamp: (event) => event.ts }),
    keyBy((event) => event.key ?? 'a'),
  );

async function answers(list, ...parameters) {
  const results = await lastValueFrom(keyed(from(list)).pipe(sharedTrailing(...parameters), toArray()));
  return results.map(({ value }) => value);
}

const tries = async (...parameters) => (await answers(...parameters)).map((value) => value.tries);

/** While `failure` is set, a call is lost on its way there, or with `isCounted` on its way back. */
function unreliable(inner = memoryBuckets()) {
  const buckets = {
    ...inner,
    failure: new Error('down'),
    isCounted: false,
    add: vi.fn(async (...call) => {
      if (!buckets.failure) return inner.add(...call);
      if (buckets.isCounted) await inner.add(...call);
      throw buckets.failure;
    }),
  };
  return buckets;
}

describe('the contract', () => {
  async function inFakeTime(run) {
    vi.useFakeTimers();
    await Promise.all([run(), vi.advanceTimersByTimeAsync(10_000)]);
  }
  for (const { name, run } of bucketsContract(memoryBuckets))
    it(`memoryBuckets ${name}`, () => inFakeTime(run));

  const changing = (change) => (add) => (list) => add(list.map(change));
  const changingIncrements = (change) =>
    changing((event) => ({
      ...event,
      increments: event.increments.map((each) => ({ ...each, ...change(each) })),
    }));

  it.each([
    ['totals the buckets', changingIncrements((each) => ({ from: each.from - 1 }))],
    ['answers each event', (add) => async (list) => (await add(list.toReversed())).toReversed()],
    ['keeps every digit', changingIncrements(({ amount }) => ({ amount: Number(amount.toPrecision(14)) }))],
    [
      'counts an id once',
      changing((event) => ({ ...event, id: `${event.id} ${event.increments[0].start}` })),
    ],
    ['counts each event once', changing((event) => ({ ...event, id: crypto.randomUUID() }))],
    ['keeps all keys', changing((event) => ({ ...event, key: event.key.toLowerCase() }))],
    ['lets each bucket', changingIncrements(() => ({ ttl: Infinity }))],
  ])('finds buckets that break the rule "%s…"', async (title, spoil) => {
    const { run } = bucketsContract(() => {
      const sound = memoryBuckets();
      return { ...sound, add: spoil((list) => sound.add(list)) };
    }).find(({ name }) => name.startsWith(title));
    await expect(inFakeTime(run)).rejects.toThrow('The buckets gave');
  });
});

it('gives the results of trailing, under any disorder and watermarks', () =>
  expectResultsOfTrailing(memoryBuckets(), 100));

describe('sharing', () => {
  it('counts an event once, whoever sends it, and gives it its first answer', async () => {
    const buckets = memoryBuckets();
    expect(await tries(events(1, 2, 1), buckets, TRIES, { identify })).toEqual([1, 2, 1]);
    expect(await tries(events(2, '2', [2]), buckets, TRIES, { identify })).toEqual([2, 3, 4]);
  });

  it('counts every event without identify', async () => {
    const buckets = memoryBuckets();
    expect(await tries(events(1, 1), buckets, TRIES)).toEqual([1, 2]);
    expect(await tries(events(1), buckets, TRIES)).toEqual([3]);
  });

  it('keeps operators apart by their id, or else by their metrics', async () => {
    const buckets = memoryBuckets();
    await answers(events(1, 2), buckets, TRIES, { id: 'logins', identify });
    expect(await tries(events(2), buckets, TRIES, { id: 'payments', identify })).toEqual([1]);
    await answers(events(1, 2), buckets, { other: TRIES.tries }, { identify });
    expect(await tries(events(1, 2), buckets, TRIES, { identify })).toEqual([1, 2]);
  });

  it('starts a new or changed metric empty, and goes on with the others', async () => {
    const [buckets, options] = [memoryBuckets(), { id: 'payments', identify }];
    const spend = { span: '1h', of: sum((event) => event.amount) };
    await answers(events(1, 2), buckets, { ...TRIES, changed: TRIES.tries }, options);
    expect(await answers(events(2, 3), buckets, { ...TRIES, changed: spend, spend }, options)).toEqual([
      { tries: 2, changed: 10, spend: 10 },
      { tries: 3, changed: 10, spend: 10 },
    ]);
  });

  it.each([
    ['1s', undefined, 11_000],
    ['10m', undefined, 1_200_000],
    ['1d', undefined, 90_000_000],
    ['1s', 0, 1000],
  ])('keeps a bucket for the span %s and the grace %s', async (span, grace, ttl) => {
    vi.useFakeTimers({ now: 0, toFake: ['Date'] });
    const buckets = memoryBuckets();
    const seen = [];
    for (const now of [0, ttl - 1, ttl]) {
      vi.setSystemTime(now);
      seen.push(...(await tries(events(1), buckets, { tries: { span, of: count() } }, { grace })));
    }
    expect(seen).toEqual([1, 2, 1]);
  });
});

describe('a server that fails', () => {
  it.each([false, true])(
    'is asked again, less and less often, and counts once (counted: %s)',
    async (isCounted) => {
      vi.useFakeTimers();
      const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
      const buckets = Object.assign(unreliable(), { isCounted });
      const input = testInput();
      const output = record(input.event$.pipe(sharedTrailing(buckets, TRIES)));
      for (const [time, key] of ['a', 'b', 'a', 'a'].entries()) {
        input.push({ key, value: time }, time);
        await vi.advanceTimersByTimeAsync(5000);
      }
      expect(output.values).toEqual([]);
      expect(buckets.add.mock.calls.length).toBeLessThan(20);
      expect(warn).toHaveBeenCalledExactlyOnceWith(
        expect.stringContaining('could not count in memory buckets'),
      );

      buckets.failure = undefined;
      await vi.advanceTimersByTimeAsync(2000);
      expect(output.values.map(({ key, value }) => key + value.tries)).toEqual(['a1', 'b1', 'a2', 'a3']);
    },
  );

  it('is left alone once nobody listens', async () => {
    vi.useFakeTimers();
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const buckets = unreliable();
    const subscription = keyed(from(events(1)))
      .pipe(sharedTrailing(buckets, TRIES))
      .subscribe();
    await vi.advanceTimersByTimeAsync(10);
    subscription.unsubscribe();
    expect([vi.getTimerCount(), buckets.add.mock.calls.length]).toEqual([0, 1]);
  });

  it('fails the stream where no retry could help', async () => {
    const buckets = Object.assign(unreliable(), {
      failure: new TidemarkError('MISSING_DRIVER', 'no driver'),
    });
    await expect(answers(events(1), buckets, TRIES)).rejects.toBe(buckets.failure);
  });

  it("shows on a job's status, and its events wait through a restart and a migration", async () => {
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const buckets = unreliable();
    const metrics = { spend: { span: '1h', of: sum((event) => event.amount) } };
    const running = await restartable((event$) =>
      event$.pipe(sharedTrailing(buckets, metrics, { id: 's', identify })),
    );
    running.left.push({ key: 'a', value: { id: 1, amount: 2 } }, 5);
    await vi.waitFor(() =>
      expect(running.job.status).toMatchObject({ health: 'degraded', errors: [{ code: 'STORE_FAILED' }] }),
    );
    await running.restart({ version: 2, migrate: (event) => ({ ...event, amount: 100 * event.amount }) });
    buckets.failure = undefined;
    await running.job.drain();
    expect(running.events).toMatchObject([{ value: { key: 'a', value: { spend: 200 } }, timestamp: 5 }]);
    expect(running.job.status).toMatchObject({ health: 'ok', errors: [] });
    await running.job.close();
  });
});

it('gives the same results wherever its job is restarted', async () => {
  const buckets = memoryBuckets();
  const pipeline = (event$) => keyed(event$).pipe(sharedTrailing(buckets, TRIES, { id: 'shared', identify }));
  expect(await checkRecovery(events(1, 2, 3, 4), pipeline)).toBeUndefined();
});

it('gives no answer for a key that is forgotten during a call, and none of its answers to another', async () => {
  const inner = memoryBuckets();
  let answer;
  const isAnswered = new Promise((resolve) => (answer = resolve));
  const buckets = { ...inner, add: vi.fn((list) => isAnswered.then(() => inner.add(list))) };
  const running = await restartable((event$) =>
    event$.pipe(sharedTrailing(buckets, TRIES, { id: 's', identify })),
  );
  for (const [id, key] of ['bo', 'ada', 'ada', 'ada'].entries())
    running.left.push({ key, value: { id } }, id);
  await vi.waitUntil(() => buckets.add.mock.calls.length > 0);
  await running.job.forget('ada');
  running.left.watermark(3);
  running.left.push({ key: 'cy', value: { id: 0 } }, 4);
  answer();
  await running.job.drain();
  expect(running.values.map(({ key, value }) => key + value.tries)).toEqual(['bo1', 'cy1']);
  await running.job.close();
});

it('counts an event that comes during a call, into the place of signals that have been merged', async () => {
  const inner = memoryBuckets();
  const calls = [];
  const add = (list) => new Promise((resolve) => calls.push(() => resolve(inner.add(list))));
  const running = await restartable((event$) =>
    event$.pipe(sharedTrailing({ ...inner, add }, TRIES, { id: 's', identify })),
  );
  for (const [id, key] of ['bo', 'ada', 'ada', 'ada'].entries())
    running.left.push({ key, value: { id } }, id);
  await vi.waitUntil(() => calls[0]);
  await running.job.forget('ada');
  calls[0]();
  await vi.waitUntil(() => calls[1]);
  running.left.watermark(3);
  running.left.push({ key: 'bo', value: { id: 4 } }, 4);
  await vi.waitFor(() => {
    calls.splice(1).forEach((answer) => answer());
    expect(running.values.map(({ value }) => value.tries)).toEqual([1, 2]);
  });
  await running.job.close();
});

it('fails rather than guess, if the buckets leave an event unanswered', async () => {
  const buckets = { ...memoryBuckets(), add: async () => [[]] };
  await expect(answers(events(1, 2), buckets, TRIES)).rejects.toThrow('one answer for each event');
});

describe('mistakes', () => {
  const buckets = memoryBuckets();

  it.each([
    [[TRIES, {}], 'buckets must be such as redisBuckets'],
    [[buckets, {}], 'sharedTrailing: metrics must be'],
    [[buckets, { a: { span: 5, of: combine({ b: collect() }) } }], 'metric "a.b": of must be count, sum'],
    [[buckets, { a: { span: 5, of: { ...count() } } }], 'of must be count, sum'],
    [[buckets, TRIES, { identify: 'id' }], 'identify must be a function'],
    [[buckets, TRIES, { grace: -1 }], 'grace must be'],
  ])('are refused when it is built (%#)', (parameters, message) => {
    expect(() => sharedTrailing(...parameters)).toThrow(message);
  });

  it('include a job without identify', () => {
    const event$ = keyed(createJob('test', { store: memoryStore() }).source('events', of()));
    expect(() => event$.pipe(sharedTrailing(buckets, TRIES, { id: 'shared' }))).toThrow('identify, in a job');
  });

  it.each([
    ['INVALID_KEY', TRIES, { identify: (event) => event.missing }],
    ['INVALID_NUMBER', { a: { span: 5, of: sum(() => NaN) } }, {}],
    ['INVALID_NUMBER', { a: { span: 5, of: sum(() => 1n) } }, {}],
  ])('in an event are %s, in its own turn', (code, metrics, options) => {
    expect(record(keyed(from(events(1))).pipe(sharedTrailing(buckets, metrics, options))).error.code).toBe(
      code,
    );
  });
});
