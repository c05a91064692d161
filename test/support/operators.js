// Every way of keeping state, for the tests that must cover them all. Each step takes a keyed stream of
// `{ ts, n }` and options with an id. The stored fixture holds their state: add steps, and leave these as they are.
import { filter } from 'rxjs';
import * as t from 'tidemark';

const nOf = (event) => event.n;
const distance = (a, b) => Math.abs(a.n - b.n);
const odd = (keyed$) => keyed$.pipe(filter(({ value }) => value.n % 2 === 1));
const pair = (left, right) => [left?.n, right?.n];

const numbers = { count: t.count(), sum: t.sum(nOf), mean: t.mean(nOf), min: t.min(nOf), max: t.max(nOf) };
const AGGREGATORS = {
  ...numbers,
  minBy: t.minBy(nOf),
  maxBy: t.maxBy(nOf),
  reducing: t.reducing((a, b) => ({ n: a.n + b.n })),
  collect: t.collect(),
  distinctCount: t.distinctCount(nOf),
  approxDistinct: t.approxDistinct(nOf),
  'dense approxDistinct': t.approxDistinct(({ ts }) => ts, { error: 0.1 }),
  quantiles: t.quantiles(nOf, [0.1, 0.5]),
  topN: t.topN(3, nOf),
  combine: t.combine(numbers),
  'combined lists': t.combine({ ...numbers, all: t.collect(), kinds: t.distinctCount(nOf) }),
};

/** Spans of `n` that merge when they touch, and close only at the end. */
const neighbors = {
  assign: ({ n }) => [{ low: n, high: n + 1 }],
  identify: ({ low, high }) => [low, high],
  closesAt: () => Infinity,
  merging: t.mergeNeighbors({
    compare: (a, b) => a.low - b.low,
    merge: (a, b) =>
      a.low <= b.high && b.low <= a.high
        ? { low: Math.min(a.low, b.low), high: Math.max(a.high, b.high) }
        : undefined,
  }),
};

const rolling = (aggregator, more) => (keyed$, options) =>
  keyed$.pipe(t.aggregate(aggregator, { ...more, ...options }));
const windows =
  (assigner, more, aggregator = numbers.sum) =>
  (keyed$, options) =>
    keyed$.pipe(t.windowBy(assigner, aggregator, { ...more, ...options }));

const processing = (ttl) => (keyed$, options) =>
  keyed$.pipe(
    t.keyedProcess(
      {
        state: { total: t.valueState(0, { ttl }), list: t.listState({ ttl }), map: t.mapState({ ttl }) },
        *onEvent({ n }, { state: { total, list, map }, timestamp, timers }) {
          total.set(total.get() + n);
          list.add(n);
          map.set(n % 4, (map.get(n % 4) ?? 0) + 1);
          timers.set(timestamp + 15);
          yield [total.get(), list.get(), [...map]];
        },
        *onTimer({ time }, { state }) {
          state.map.delete(time % 4);
          yield time;
        },
      },
      options,
    ),
  );

/** Their results have event time, so another step can follow. */
export const TIMED_STEPS = {
  ...Object.fromEntries(Object.entries(AGGREGATORS).map(([name, aggregator]) => [name, rolling(aggregator)])),
  ttl: rolling(numbers.sum, { ttl: 30 }),
  reduce: (keyed$, options) => keyed$.pipe(t.reduce((a, b) => ({ n: a.n + b.n }), options)),
  tumbling: windows(t.tumbling(25)),
  lateness: windows(t.tumbling(25, { offset: 3 }), { allowedLateness: 30 }, AGGREGATORS.collect),
  sliding: windows(t.sliding(40, 10)),
  'merging lists': windows(t.session(8), { allowedLateness: 30 }, AGGREGATORS['combined lists']),
  'sliding in order': windows(t.sliding(40, 10), {}, AGGREGATORS.collect),
  session: windows(t.session(12)),
  'session with lateness': windows(t.session(12), { allowedLateness: 20 }, AGGREGATORS.collect),
  calendar: windows(t.calendar('day', { timeZone: 'Europe/Berlin' })),
  eventTimeTrigger: windows(t.tumbling(25), { trigger: t.eventTimeTrigger() }),
  countTrigger: windows(t.session(12), { trigger: t.countTrigger(3) }),
  continuousTrigger: windows(t.tumbling(50), { trigger: t.continuousTrigger(10) }),
  deltaTrigger: windows(t.tumbling(50), { trigger: t.deltaTrigger(2, distance) }),
  purging: windows(t.tumbling(50), { trigger: t.purging(t.countTrigger(3)) }),
  countEvictor: windows(t.tumbling(25), { evictor: t.countEvictor(4) }),
  timeEvictor: windows(t.session(12), { evictor: t.timeEvictor(40) }),
  deltaEvictor: windows(t.sliding(40, 20), { evictor: t.deltaEvictor(5, distance, { when: 'after' }) }),
  windowAll: (keyed$, options) => keyed$.pipe(t.windowAll(t.tumbling(25), t.count(), options)),
  coGroupWindow: (keyed$, options) =>
    keyed$.pipe(
      t.coGroupWindow(
        odd(keyed$),
        t.session(12),
        (left, right) => [[left.map(nOf), right.map(nOf)]],
        options,
      ),
    ),
  joinWindow: (keyed$, options) =>
    keyed$.pipe(t.joinWindow(odd(keyed$), t.tumbling(25), pair, { kind: 'left', ...options })),
  intervalJoin: (keyed$, options) =>
    keyed$.pipe(t.intervalJoin(odd(keyed$), { lower: -10, upper: 10 }, pair, { kind: 'full', ...options })),
  trailing: (keyed$, options) =>
    keyed$.pipe(
      t.trailing(
        {
          exact: { span: 20, of: numbers.sum },
          things: { span: 40, resolution: 10, of: AGGREGATORS.distinctCount },
          sketch: { span: 40, resolution: 10, of: AGGREGATORS.quantiles },
        },
        options,
      ),
    ),
  keyedProcess: processing(undefined),
  'keyedProcess with ttl': processing(30),
  coProcess: (keyed$, options) =>
    keyed$.pipe(
      t.coProcess(
        odd(keyed$),
        {
          state: { sum: t.valueState(0) },
          onLeft: (_, { state }) => [state.sum.get()],
          onRight: ({ n }, { state }) => state.sum.set(state.sum.get() + n),
        },
        options,
      ),
    ),
  processEvents: (keyed$, options) =>
    keyed$.pipe(
      t.processEvents(
        {
          state: { seen: t.valueState(0) },
          *onEvent({ key }, { state }) {
            state.seen.set(state.seen.get() + 1);
            yield { key, value: state.seen.get() };
          },
        },
        options,
      ),
    ),
  dedupe: (keyed$, options) => keyed$.pipe(t.dedupe(({ value }) => value.n, { within: 30, ...options })),
  sortByTime: (keyed$, options) => keyed$.pipe(t.sortByTime(options)),
};

const matching = (finish, more) => (keyed$, options) =>
  keyed$.pipe(
    t.matchPattern(
      (p) =>
        finish(
          p
            .begin('low', ({ n }) => n < 5)
            .followedBy('odd', ({ n }) => n % 2 === 1)
            .times(1, 2),
        ).within(30),
      { ...more, ...options },
    ),
  );

/** Some of their results have no finite time. */
export const LAST_STEPS = {
  globalWindow: windows(t.globalWindow(), { trigger: t.countTrigger(4) }),
  countWindow: windows(t.countWindow(4)),
  'sliding countWindow': windows(t.countWindow(5, 2)),
  mergeNeighbors: windows(neighbors),
  matchPattern: matching((p) => p.followedByAny('high', ({ n }) => n >= 5), { timeouts: true }),
  'matchPattern with a skip': matching((p) => p.notFollowedBy(({ n }) => n === 8).skipPastLastEvent()),
};

/** Their results depend on wall time. Each waits for an hour. */
export const WALL_STEPS = {
  earlyTrigger: windows(t.tumbling(1000), { trigger: t.earlyTrigger('1h') }),
  withProcessingTime: (keyed$, { id }) =>
    keyed$.pipe(t.withProcessingTime({ id: `${id} clock` }), t.windowBy(t.tumbling('1h'), t.count(), { id })),
  'wall timers': (keyed$, options) =>
    keyed$.pipe(
      t.keyedProcess(
        {
          onEvent: ({ ts }, { timers, now }) => timers.set(now + 3_600_000 - ts, 'wall'),
          onTimer: ({ time }) => [time],
        },
        options,
      ),
    ),
};
