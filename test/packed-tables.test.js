// The operators that pack their state in the heap, beside the same operators on rows, which define what is stored.
import fc from 'fast-check';
import { Subject } from 'rxjs';
import {
  collect,
  count,
  distinctCount,
  keyBy,
  matchPattern,
  mean,
  memoryStore,
  sum,
  withWatermark,
} from 'tidemark';
import { expect, it, vi } from 'vitest';
import { spell } from '../src/common/keys.js';
import { ProcessEngine } from '../src/core/process/process-engine.js';
import { Host } from '../src/core/runtime/host.js';
import { Mailbox } from '../src/core/runtime/mailbox.js';
import { openIntervalJoin } from '../src/join/interval-join-engine.js';
import { buildPlan } from '../src/pattern/builder.js';
import { Matcher } from '../src/pattern/matcher.js';
import { countRows } from '../src/state/backend.js';
import { BodyWriter, readChanges, writeChanges } from '../src/state/checkpoint/changes.js';
import { Codec } from '../src/state/checkpoint/codec.js';
import { HeapState } from '../src/state/heap/state.js';
import { planLanes } from '../src/trailing/lanes.js';
import { openTrailing } from '../src/trailing/trailing-engine.js';
import { newJob, storedText } from './support/jobs.js';
import { observe } from './support/streams.js';

const codec = new Codec();
const KEYS = ['a', 'b', 1, ['a', 1]];

/** Each gives the way to open its engine, for spans of about `size`. */
const OPERATORS = {
  trailing(size) {
    const plan = planLanes('trailing', {
      total: { span: size, of: sum(({ n }) => Math.tan(n)) },
      mean: { span: size, of: mean(({ n }) => n) },
      coarse: { span: 2 * size + 5, resolution: 5, of: count() },
      kinds: { span: size + 9, resolution: 9, of: distinctCount(({ n }) => n % 7) },
      all: { span: 4, resolution: 2, of: collect() },
    });
    return (context) => openTrailing(context, plan, undefined);
  },
  intervalJoin(size) {
    const [lower, upper] = [
      [0, 2],
      [-3, 1],
      [size, size + 1],
      [-size - 1, -size],
    ][size % 4];
    const isOuter = { left: false, right: false };
    return (context) => openIntervalJoin(context, { lower, upper, isOuter, join: (a, b) => `${a.n}+${b.n}` });
  },
  matchPattern(size) {
    const plan = buildPlan((p) => {
      const pattern = p
        .begin('a', ({ n }) => n % 2 === 0)
        .times(1, 2)
        .followedBy('b', ({ n }) => n % 3 === 0)
        .followedBy('c', ({ n }) => n % 7 === 0)
        .within(size + 1);
      return size % 2 === 0 ? pattern : pattern.skipToFirst('b');
    });
    return (context) => new Matcher(context, plan, { timeouts: true });
  },
  keyedProcess: (size) => (context) =>
    new ProcessEngine(context, {
      declarations: [],
      keyOf: ({ key }) => key,
      onEvent: ({ side }, { timers, timestamp }) =>
        timers[side === 'left' ? 'set' : 'delete'](timestamp + size),
      onTimer: ({ time }, { timers }) => (time % 3 === 0 && timers.set(time + 4), [time]),
      toResult: (key, time) => [key, time],
    }),
};

/** The same tables, but not known to be the heap's. */
function asRows(tables) {
  const methods = ['all', 'table', 'drop', 'cell', 'timers', 'cache'].map((name) => [
    name,
    tables[name].bind(tables),
  ]);
  return { namespace: tables.namespace, capacity: Infinity, ...Object.fromEntries(methods) };
}

/** Its bodies are tiny, so that a pass rests often. */
class ShortWriter extends BodyWriter {
  add(...operation) {
    super.add(...operation);
    return this.count % 5 === 0;
  }
}

/** One operator on a state that it can checkpoint a slice at a time. */
class Run {
  state = new HeapState();
  outputs = [];
  #bodies = [];
  #writer = new ShortWriter();
  #pass;
  #open;

  constructor(open, isPacked) {
    this.#open = open;
    this.reopen(isPacked);
  }

  get tables() {
    return this.state.of('operator test');
  }

  reopen(isPacked) {
    const ignore = () => {};
    const out = {
      element: (...output) => this.outputs.push(output),
      error: (error) => expect.fail(error.stack),
      watermark: ignore,
      idle: ignore,
      end: ignore,
      due: () => Infinity,
    };
    const lineage = { origins: [], timed: true, maxAhead: 0 };
    const mailbox = new Mailbox({ now: () => this.host.context.watermark - 3 });
    this.host?.close();
    this.host = new Host({ name: 'test', options: {}, open: this.#open }, lineage, out, mailbox);
    this.host.open(isPacked ? this.tables : asRows(this.tables));
  }

  /** Goes on with the pass that is under way, or begins one. */
  encode(slices, isBase = false) {
    if (!this.#pass && isBase) [this.#bodies, this.#writer] = [[], new ShortWriter()];
    this.#pass ??= writeChanges(this.state, codec, this.#writer, isBase);
    for (let left = slices; left > 0 && this.#pass; left--) {
      const { done, value } = this.#pass.next();
      if (done) this.#pass = undefined;
      else this.#bodies.push(value);
    }
  }

  /** Gives what a restore would. */
  checkpoint() {
    if (this.#pass) this.encode(Infinity);
    this.encode(Infinity);
    this.#bodies.push(this.#writer.take());
    expect(this.state.hasChanges).toBe(false);
    const restored = new HeapState();
    for (const body of this.#bodies) readChanges(restored, codec, body);
    checkNumbers(restored);
    return restored;
  }

  look() {
    const { engine } = this.host;
    return {
      values: KEYS.map((key) => engine.get?.(key)),
      count: engine.countKeys(),
      keys: new Set([...engine.keys()].map(spell)),
      entries: countRows(this.tables),
      due: this.host.due(),
    };
  }
}

/** Every row, as text in a fixed order. A join's rows may have any numbers. */
function rowsOf(state) {
  const textOf = (name, { key, value }) =>
    codec.encode([name, isSide(name) ? 0 : key, key === 'counts' ? { ...value, next: 0 } : value]);
  return [...state.tables()]
    .flatMap((table) => Array.from(table.rows(), (row) => textOf(table.name, row)))
    .sort();
}

const isSide = (name) => name === 'left' || name === 'right';

/** Format 1 goes on from the number of a side's last row, and a paged backend from that in the counts. */
function checkNumbers(state) {
  for (const table of [...state.tables()].filter(({ name }) => isSide(name))) {
    const numbers = Array.from(table.rows(), ({ key }) => key);
    numbers.push(state.of(table.namespace).table('').get('counts').next);
    expect(numbers.filter((number, at) => number <= numbers[at - 1])).toEqual([]);
  }
}

const step = (kind, weight, fields = {}) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), ...fields }),
});
const event = {
  key: fc.constantFrom(...KEYS),
  side: fc.constantFrom('left', 'left', 'right'),
  ahead: fc.integer({ min: -2, max: 9 }),
};
const steps = fc.array(
  fc.oneof(
    step('events', 20, event),
    step('events', 2, { ...event, length: fc.nat(200), stride: fc.constantFrom(0, 0.25, 1, 37) }),
    step('advance', 8, { by: fc.oneof(fc.nat(3), fc.nat(40)) }),
    step('encode', 10, { slices: fc.integer({ min: 1, max: 12 }), isBase: fc.boolean() }),
    step('checkpoint', 2),
    step('restart', 2, { isPacked: fc.constantFrom(true, true, false) }),
    step('reopen', 1, { isPacked: fc.constantFrom(true, true, false) }),
    step('forget', 1, { key: event.key }),
    step('look', 1),
    step('rewind', 1),
  ),
  { minLength: 30, maxLength: 80, size: 'max' },
);

it.each(Object.keys(OPERATORS))('%s answers and stores the same, packed or in rows', (name) => {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const sizes = fc.oneof(fc.integer({ min: 1, max: 20 }), fc.integer({ min: 100, max: 200 }));
  fc.assert(
    fc.property(steps, sizes, (all, size) => {
      const open = OPERATORS[name](size);
      const [run, model] = [new Run(open, true), new Run(open, false)];
      const both = (act) => [run, model].forEach(({ host }) => act(host));
      let [watermark, n] = [0, 0];
      function reopen(isPacked) {
        run.reopen(isPacked);
        // A pattern's ids go on from the highest that is left.
        if (name === 'matchPattern') model.reopen(false);
      }
      const actions = {
        events({ key, side, ahead, length = 1, stride = 0 }) {
          for (let index = 0; index < length; index++, n++)
            both((host) =>
              host.element({ key, side, value: { n } }, watermark + ahead + ((index * stride) % 151)),
            );
        },
        advance: ({ by }) => ((watermark += by), both((host) => host.watermark(watermark))),
        rewind: () => ((watermark -= 10), both((host) => host.watermark(watermark))),
        encode: ({ slices, isBase }) => run.encode(slices, isBase),
        checkpoint: () => expect(rowsOf(run.checkpoint())).toEqual(rowsOf(model.state)),
        restart: ({ isPacked }) => ((run.state = run.checkpoint()), reopen(isPacked)),
        reopen: ({ isPacked }) => reopen(isPacked),
        forget: ({ key }) => both(({ engine }) => engine.forget(key)),
        look: () => expect(run.look()).toEqual(model.look()),
      };
      both((host) => host.watermark(watermark));
      for (const each of all) actions[each.kind](each);
      actions.look();
      expect(rowsOf(run.state)).toEqual(rowsOf(model.state));
      actions.checkpoint();
      actions.advance({ by: 2 });
      actions.advance({ by: Infinity });
      actions.checkpoint();
      expect(JSON.stringify(run.outputs)).toBe(JSON.stringify(model.outputs));
    }),
    { numRuns: 40 },
  );
});

it.each(Object.keys(OPERATORS))(
  '%s writes what has changed of a hot key, and knows its size in the store',
  (name) => {
    const run = new Run(OPERATORS[name](100_002), true);
    const push = (time) => run.host.element({ key: 'a', side: 'left', value: { n: time } }, time);
    const written = (everything) => {
      const writer = new BodyWriter();
      const text = [...writeChanges(run.state, codec, writer, everything), writer.take()].join('');
      return { rows: writer.count, bytes: text.length };
    };
    for (let time = 0; time < 4000; time += 2) push(time);
    expect(written(false).rows).toBeGreaterThan(2000);
    push(1001);
    expect(written(false).rows).toBeLessThan(8);
    run.host.watermark(103_000);
    written(false);
    expect(run.state.bytes / written(true).bytes).toBeCloseTo(1, 0.5);
  },
);

it.each(Object.keys(OPERATORS))('%s does not pile up changes while there is no checkpoint', (name) => {
  const run = new Run(OPERATORS[name](4), true);
  for (let time = 1; time < 20_000; time++) {
    run.host.element({ key: time, side: 'left', value: { n: time } }, time);
    run.host.watermark(time);
  }
  expect(run.state.changes).toBeLessThan(2000);
});

it.each(['trailing', 'intervalJoin'])(
  '%s ends a pass while keys expire faster than it clears them',
  (name) => {
    const run = new Run(OPERATORS[name](2502), true);
    let time = 0;
    function pushNewKeys() {
      for (let left = 2500; left > 0; left--, time++)
        run.host.element({ key: time, side: 'left', value: { n: time } }, time);
      run.host.watermark(time - 1);
    }
    pushNewKeys();
    pushNewKeys();
    const writer = new BodyWriter();
    const pass = writeChanges(run.state, codec, writer, false);
    for (let rests = 0; rests < 30 && !pass.next().done && writer.count === 0; rests++) pushNewKeys();
    expect(writer.count).toBeGreaterThan(0);
  },
);

it('compacts the store when large rows come and go among small ones that stay', async () => {
  const store = memoryStore();
  const job = newJob(store);
  const event$ = new Subject();
  observe(
    job.source('events', event$).pipe(
      withWatermark({ timestamp: ({ ts }) => ts, maxDelay: 5 }),
      keyBy(({ ts }) => ts),
      matchPattern((p) => p.begin('small', ({ text }) => !text).followedBy('next', () => true), {
        id: 'pairs',
      }),
    ),
  );
  let [ts, largest] = [0, 0];
  while (ts < 1000) event$.next({ ts: ts++ });
  while (ts < 1200) {
    for (let left = 5; left > 0; left--) event$.next({ ts: ts++, text: 'x'.repeat(3000) });
    await job.checkpoint();
    largest = Math.max(largest, (await storedText(store)).length);
  }
  expect(largest / (await job.export()).length).toBeLessThan(3);
});

it.each([true, false])('times out keys at a rewind by their oldest attempts (packed: %s)', (isPacked) => {
  const run = new Run(OPERATORS.matchPattern(100), isPacked);
  const push = (key, time) => run.host.element({ key, value: { n: 2 } }, time);
  push('a', 1);
  push('b', 50);
  push('a', 60);
  run.host.watermark(103);
  run.outputs.length = 0;
  run.host.watermark(0);
  expect(run.outputs.map(([{ key }, time]) => `${key}@${time}`)).toEqual(['b@151', 'a@161']);
});

it.each(['restart', 'reopen'])('lets an outer join go on from an inner one after a %s', (way) => {
  let isOuter = { left: false, right: false };
  const join = (a, b) => `${a ?? ''}+${b ?? ''}`;
  const run = new Run((context) => openIntervalJoin(context, { lower: -5, upper: 5, isOuter, join }), true);
  const push = (key, side, time) => run.host.element({ key, side, value: `${key}${time}` }, time);
  push('gone', 'left', 0);
  push('a', 'left', 6);
  push('b', 'left', 7);
  push('c', 'right', 8);
  push('d', 'right', 9);
  run.checkpoint();
  push('a', 'right', 7);
  run.host.watermark(6);
  if (way === 'restart') run.state = run.checkpoint();
  isOuter = { left: true, right: true };
  run.reopen(true);
  push('c', 'left', 9);
  expect(run.look().count).toBe(4);
  run.host.watermark(20);
  expect(run.outputs.map(([{ value }]) => value)).toEqual(['a6+a7', 'c9+c8', 'b7+', '+d9']);
  expect(countRows(run.checkpoint().of('operator test'))).toBe(0);
});
