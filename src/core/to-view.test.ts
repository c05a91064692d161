import fc from 'fast-check';
import { of, Subject } from 'rxjs';
import { count, countTrigger, keyBy, toView, tumbling, windowBy, withWatermark } from 'tidemark';
import { expect, it, vi } from 'vitest';
import { at, describeResult, observe } from '../../test/support/streams.js';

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
