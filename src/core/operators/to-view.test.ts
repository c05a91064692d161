import fc from 'fast-check';
import { BehaviorSubject, map, of, scan, Subject } from 'rxjs';
import {
  count,
  countTrigger,
  createJob,
  keyBy,
  mapAsync,
  memoryStore,
  session,
  toTable,
  toView,
  tumbling,
  windowAll,
  windowBy,
  withWatermark,
} from 'tidemark';
import { expect, it, vi } from 'vitest';
import { restartable } from '../../../test/support/restartable.js';
import { at, describeResult, observe } from '../../../test/support/streams.js';

const windowed = (source) =>
  source.pipe(
    withWatermark({ timestamp: (e) => e.ts }),
    keyBy((e) => e.key),
    windowBy(tumbling(10), count()),
  );

it('shows the latest row of each key, ranked and cut as a full sort would', () => {
  const rows = fc.array(fc.record({ key: fc.nat(20), value: fc.nat(5) }), { size: 'medium' });
  fc.assert(
    fc.property(
      rows,
      fc.option(fc.integer({ min: 1, max: 4 }), { nil: undefined }),
      fc.boolean(),
      (all, limit, isRanked) => {
        const orderBy = isRanked ? (a, b) => b.value - a.value : undefined;
        const model = new Map();
        const expected = all.map((row) =>
          [...model.set(row.key, row).values()].sort(orderBy ?? (() => 0)).slice(0, limit),
        );
        expect(observe(of(...all).pipe(toView({ every: 0, orderBy, limit }))).values).toEqual(expected);
      },
    ),
  );
});

it('shows the windows of one watermark together, and drops each once keep has passed since its end', () => {
  const event$ = new Subject();
  const seen = observe(event$.pipe(windowed, toView({ every: 0, keep: 15 })));
  const after = (...events) => (
    events.forEach((event) => event$.next(at(event))),
    seen.values.splice(0).map((rows) => rows.map(describeResult))
  );
  expect(after('a@1', 'b@2', 'a@10')).toEqual([['a [0,10) = 1', 'b [0,10) = 1']]);
  expect(after('a@24')).toEqual([['a [0,10) = 1', 'b [0,10) = 1', 'a [10,20) = 1']]);
  expect(after('a@25')).toEqual([['a [10,20) = 1']]);
  event$.complete();
  expect(after()).toEqual([['a [10,20) = 1', 'a [20,30) = 2']]);
});

it('shows only the open windows with a keep of 0', () => {
  const event$ = new Subject();
  const seen = observe(
    event$.pipe(
      withWatermark({ timestamp: (e) => e.ts }),
      keyBy((e) => e.key),
      windowBy(tumbling(10), count(), { trigger: countTrigger(1) }),
      toView({ every: 0, keep: 0 }),
    ),
  );
  for (const event of ['a@1', 'a@9', 'b@10']) event$.next(at(event));
  expect(seen.values.map((rows) => rows.map(describeResult))).toEqual([
    ['a [0,10) = 1'],
    ['a [0,10) = 2'],
    ['b [10,20) = 1'],
  ]);
});

it('emits at once, then at most once per every, and before completing', () => {
  vi.useFakeTimers({ now: 0 });
  const row$ = new Subject();
  const shown = [];
  row$.pipe(toView({ every: 100 })).subscribe(([{ value }]) => shown.push([Date.now(), value]));
  for (let value = 0; value < 6; value++) {
    row$.next({ key: 'a', value });
    vi.advanceTimersByTime(30);
  }
  row$.complete();
  expect([shown, vi.getTimerCount()]).toEqual([
    [
      [0, 0],
      [100, 3],
      [180, 5],
    ],
    0,
  ]);
});

it('expires rows on wall time where there is no event time', () => {
  vi.useFakeTimers({ now: 0 });
  const row$ = new Subject();
  const seen = observe(row$.pipe(toView({ keep: '1s' })));
  row$.next({ key: 'a', value: 1 });
  vi.advanceTimersByTime(1000);
  expect(seen.values).toEqual([[{ key: 'a', value: 1 }], []]);
});

it('tells windows of any type apart by value', () => {
  const rows = [{ low: 1, high: 2 }, { high: 2, low: 1 }, { low: 2, high: 1 }, 5, '5'].map(
    (window, value) => ({ key: 'a', window, value }),
  );
  expect(
    observe(of(...rows).pipe(toView()))
      .values.at(-1)
      .map(({ value }) => value),
  ).toEqual([1, 2, 3, 4]);
});

it.each([{ keep: -1 }, { every: -1 }, { limit: 0 }, { orderBy: 'value' }, { orderBy: (row) => row.value }])(
  'throws when built with %o',
  (options) => {
    expect(() => toView(options)).toThrow(Object.keys(options)[0]);
  },
);

it('counts its interval from the end of an emission, however long that takes', () => {
  vi.useFakeTimers({ now: 0 });
  const row$ = new Subject();
  const shown = [];
  row$.pipe(toView({ every: 16 })).subscribe(([{ value }]) => {
    shown.push(value);
    vi.setSystemTime(Date.now() + 20);
  });
  for (let value = 1; value <= 200; value++) row$.next({ key: 'a', value });
  vi.advanceTimersByTime(16);
  expect(shown).toEqual([1, 200]);
});

it('does not emit for each of the events that have had to wait their turn', async () => {
  vi.useFakeTimers({ now: 0 });
  const job = createJob('test', { store: memoryStore(), checkpointEvery: Infinity });
  await job.ready;
  const row$ = new Subject();
  const seen = observe(job.source('rows', row$).pipe(toView({ id: 'view' })));
  for (let value = 1; value <= 200; value++) row$.next({ key: 'a', value });
  vi.setSystemTime(5);
  await job.checkpoint();
  expect(seen.values).toEqual([[], [{ key: 'a', value: 200 }]]);
});

it.each([
  ['map', [map((result) => structuredClone(result))]],
  ['mapAsync', [mapAsync(async (result) => structuredClone(result))]],
  ['map and then mapAsync', [map((result) => structuredClone(result)), mapAsync(async (result) => result)]],
])('drops a session that merged away, though %s has copied its successor deeply', async (_, copying) => {
  const seen = observe(
    of(0, 20, 40, 10).pipe(
      withWatermark({ timestamp: (time) => time, maxDelay: 100 }),
      windowAll(session(10), count(), { trigger: countTrigger(1) }),
      ...copying,
      toView({ every: 0 }),
    ),
  );
  await vi.waitUntil(() => seen.completed);
  expect(seen.values.at(-1).map(describeResult)).toEqual(['null [40,50) = 1', 'null [0,30) = 3']);
});

it('shows a value that is changed in place, also if it stems from the changes of a table', () => {
  const lengths = [];
  of({ key: 'a', value: 1 }, { key: 'b', value: 2 })
    .pipe(
      toTable(),
      scan((log, change) => (log.push(change), log), []),
      map((value) => ({ key: 'log', value })),
      toView({ every: 0 }),
    )
    .subscribe(([{ value }]) => lengths.push(value.length));
  expect(lengths).toEqual([1, 2]);
});

it('drops a session that merged away while its successor was in mapAsync at a restart', async () => {
  let isAnswering = true;
  const running = await restartable((event$) =>
    event$.pipe(
      windowAll(session(10), count(), { id: 'sessions', trigger: countTrigger(1) }),
      mapAsync((result) => (isAnswering ? { ...result } : new Promise(() => {})), { id: 'calls' }),
      toView({ id: 'view' }),
    ),
  );
  running.left.push('a', 0);
  await running.job.drain();
  isAnswering = false;
  running.left.push('b', 5);
  isAnswering = true;
  await running.restart();
  await running.job.drain();
  expect(running.values.at(-1).map(describeResult)).toEqual(['null [0,15) = 2']);
});

it('shows the rows of changes, and takes a row that merely has a field named after as a row', () => {
  const events = [
    { key: 'a', before: undefined, after: 1 },
    { key: 'b', after: null },
    { key: 'a', before: 1 },
    { key: 'c', value: 1, after: 2 },
  ];
  expect(observe(of(...events).pipe(toView())).values.at(-1)).toEqual([{ key: 'b', value: null }, events[3]]);
});

it('arranges its rows anew whenever an option changes, and ends with its input', () => {
  const [row$, orderBy, where, limit] = [new Subject(), new Subject(), new Subject(), new BehaviorSubject(2)];
  const seen = observe(row$.pipe(toView({ every: 0, orderBy, where, limit })));
  for (const value of [2, 3, 1]) row$.next({ key: value, value });
  seen.values.length = 0;
  orderBy.next((a, b) => a.value - b.value);
  where.next(({ value }) => value !== 2);
  limit.next(1);
  limit.next(undefined);
  row$.complete();
  expect(seen.values.map((rows) => rows.map(({ value }) => value))).toEqual([[1, 2], [1, 3], [1], [1, 3]]);
  expect([seen.completed, limit.observed]).toEqual([true, false]);
});

it('applies changing options to a synchronous input, and reports a bad value', () => {
  const row$ = of({ key: 'a', value: 1 }, { key: 'b', value: 2 });
  const where = ({ value }) => value > 1;
  expect(observe(row$.pipe(toView({ where, limit: of(5) }))).values.at(-1)).toEqual([{ key: 'b', value: 2 }]);
  expect(observe(row$.pipe(toView({ limit: of(0) }))).error.code).toBe('INVALID_OPTION');
});
