import { map, of, Subject } from 'rxjs';
import { count, keyBy, tumbling, union, windowBy, withProcessingTime, withWatermark } from 'tidemark';
import { record } from 'tidemark/testing';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { describeResult, observe } from '../../../test/support/streams.js';

const timed = (options = {}) => withWatermark({ timestamp: (ts) => ts, ...options });
const counted =
  (size = 10, options = {}) =>
  (source) =>
    source.pipe(
      keyBy(() => 'a'),
      windowBy(tumbling(size), count(), options),
      map(describeResult),
    );

let warn;
beforeEach(() => {
  vi.useFakeTimers({ now: 0 });
  warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
});

it('trails the newest timestamp by maxDelay and one more millisecond', () => {
  expect(record(of(10, 8, 11).pipe(timed({ maxDelay: 2 }))).watermarks).toEqual([7, 8, Infinity]);
});

describe('timestamps', () => {
  it.each([
    [-1.5, -2],
    [new Date(7), 7],
    ['1970-01-01T00:00:01Z', 1000],
    ['1970-01-01 01:00:00.123456+01:00', 123],
    ['1969-12-31t18:30-0530', 0],
    ['1970-01-01T01:00:00,5+01', 500],
    [5n, 5],
  ])('may be %s', (given, timestamp) => {
    expect(record(of(given).pipe(timed())).events).toEqual([{ value: given, timestamp }]);
  });

  it.each([
    undefined,
    null,
    NaN,
    Infinity,
    1e18,
    2n ** 64n,
    '20260301',
    '',
    '1970-01-01',
    '1970-02-30T00:00Z',
    '1970-01-01T25:00Z',
    new Date(NaN),
  ])('may not be %s', (given) => {
    expect(observe(of(given).pipe(timed())).error).toMatchObject({
      code: 'INVALID_TIMESTAMP',
      message: expect.stringContaining('onInvalid'),
    });
    const onInvalid = vi.fn();
    expect(observe(of(given, 1).pipe(timed({ onInvalid }))).values).toEqual([1]);
    expect(onInvalid.mock.calls).toEqual([[given, expect.objectContaining({ code: 'INVALID_TIMESTAMP' })]]);
  });

  describe('as databases write them', () => {
    const TEN = Date.parse('2026-03-01T10:00Z');
    const read = (given, options) => record(of(...given).pipe(timed({ maxAhead: Infinity, ...options })));
    const timesOf = ({ events }) => events.map(({ timestamp }) => timestamp);

    it('are read', () => {
      const given = [
        '2026-03-01 10:00:00+00',
        '2026-03-01T10:00:00.123456+0100',
        '1772359200000',
        1772359200000n,
      ];
      expect(timesOf(read(given))).toEqual([TEN, TEN - 3_600_000 + 123, TEN, TEN]);
    });

    it('need a timeZone if they have no offset', () => {
      expect(read(['2026-03-01 10:00:00']).error).toMatchObject({
        code: 'INVALID_TIMESTAMP',
        message: expect.stringContaining('has no offset. Pass timeZone'),
      });
      const given = ['2026-03-01 11:00:01.5', '2026-03-01 10:00Z', '2026-07-01 12:00', '2026-10-25 02:30'];
      expect(timesOf(read(given, { timeZone: 'Europe/Paris' }))).toEqual([
        TEN + 1500,
        TEN,
        Date.parse('2026-07-01T10:00Z'),
        Date.parse('2026-10-25T00:30Z'),
      ]);
      expect(timesOf(read(['2026-03-29 02:30', '2026-03-29 03:45'], { timeZone: 'Europe/Paris' }))).toEqual([
        Date.parse('2026-03-29T01:30Z'),
        Date.parse('2026-03-29T01:45Z'),
      ]);
      expect(read(['2026-03-01 25:00'], { timeZone: 'UTC' }).error.message).toContain('unusable');
    });
  });

  it('count at their arrival with clampToClock, however far ahead', () => {
    vi.setSystemTime(1000);
    const { events, watermarks } = record(of(999, 1001, 9e9).pipe(timed({ clampToClock: true })));
    expect(events.map(({ timestamp }) => timestamp)).toEqual([999, 1000, 1000]);
    expect(watermarks).toEqual([998, 999, Infinity]);
  });

  it('may be maxAhead beyond the clock or the newest, and no further', () => {
    const onInvalid = vi.fn();
    const output = record(of(101, 100, 201, 200).pipe(timed({ maxAhead: 100, onInvalid })));
    expect([output.values, output.watermarks]).toEqual([
      [100, 200],
      [99, 199, Infinity],
    ]);
    expect(onInvalid.mock.calls.map(([event, { code }]) => [event, code])).toEqual([
      [101, 'TIMESTAMP_AHEAD'],
      [201, 'TIMESTAMP_AHEAD'],
    ]);
    expect(warn).toHaveBeenCalledOnce();
  });

  it('that look like seconds are taken as given, with one warning (case 15)', () => {
    vi.setSystemTime(1738108900_000);
    expect(observe(of(1738108813, 1738108899).pipe(timed(), counted())).values).toEqual([
      'a [1738108810,1738108820) = 1',
      'a [1738108890,1738108900) = 1',
    ]);
    observe(of(1738108813_000).pipe(timed()));
    expect(warn.mock.calls).toEqual([[expect.stringContaining('seconds')]]);
  });
});

describe('silence', () => {
  it.each([
    [100, ['a [0,10) = 2']],
    [undefined, []],
  ])('closes the last window with advanceAfter %s (case 1)', (advanceAfter, expected) => {
    const event$ = new Subject();
    const seen = observe(event$.pipe(timed({ advanceAfter }), counted()));
    for (const ts of [1, 2]) event$.next(ts);
    vi.advanceTimersByTime(99);
    expect(seen.values).toEqual([]);
    vi.advanceTimersByTime(901);
    expect([seen.values, vi.getTimerCount()]).toEqual([expected, 0]);
  });

  it('lets time run at the pace of the clock, still maxDelay behind, until the next event', () => {
    const event$ = new Subject();
    const seen = observe(event$.pipe(timed({ advanceAfter: 100, maxDelay: 50 }), counted(1000)));
    event$.next(400);
    vi.advanceTimersByTime(500);
    event$.next(900);
    vi.advanceTimersByTime(149);
    expect(seen.values).toEqual([]);
    vi.advanceTimersByTime(1);
    expect(seen.values).toEqual(['a [0,1000) = 2']);
  });

  it('moves time on even while nothing is due', () => {
    const event$ = new Subject();
    const onLate = vi.fn();
    observe(event$.pipe(timed({ advanceAfter: 100 }), counted(10, { onLate })));
    event$.next(1);
    vi.advanceTimersByTime(1000);
    for (const ts of [500, 1000]) event$.next(ts);
    expect(onLate.mock.calls).toEqual([[{ key: 'a', value: 500 }]]);
  });

  it('wakes a sleeping input for a window that another input has opened', () => {
    const [quiet$, busy$] = [new Subject(), new Subject()];
    const seen = observe(
      union(quiet$.pipe(timed({ advanceAfter: 10 })), busy$.pipe(timed())).pipe(counted()),
    );
    quiet$.next(1);
    busy$.next(10);
    vi.advanceTimersByTime(100);
    for (const ts of [205, 300]) busy$.next(ts);
    vi.advanceTimersByTime(109);
    expect(seen.values).toEqual(['a [0,10) = 1', 'a [10,20) = 1', 'a [200,210) = 1']);
  });

  it('releases a union after idleAfter, also for an input that has never spoken', () => {
    const [quiet$, busy$] = [new Subject(), new Subject()];
    const seen = observe(union(quiet$.pipe(timed({ idleAfter: 100 })), busy$.pipe(timed())).pipe(counted()));
    for (const ts of [1, 10]) busy$.next(ts);
    vi.advanceTimersByTime(99);
    expect(seen.values).toEqual([]);
    vi.advanceTimersByTime(1);
    quiet$.next(11);
    busy$.next(30);
    expect(seen.values).toEqual(['a [0,10) = 1']);
  });

  it('leaves no timer after unsubscribing', () => {
    const event$ = new Subject();
    const seen = observe(
      event$.pipe(timed({ advanceAfter: 10, generator: { onTick: () => undefined } }), counted(1000)),
    );
    event$.next(1);
    vi.advanceTimersByTime(50);
    seen.subscription.unsubscribe();
    expect(vi.getTimerCount()).toBe(0);
  });
});

describe('generators', () => {
  it('take watermarks from the data, or from the clock', () => {
    const onEvent = (ts) => (ts % 10 === 0 ? ts : undefined);
    expect(record(of(5, 10, 25, 0).pipe(timed({ generator: { onEvent } }))).watermarks).toEqual([
      10,
      Infinity,
    ]);
    const output = record(
      new Subject().pipe(timed({ generator: { every: 100, onTick: ({ now }) => now - 30 } })),
    );
    vi.advanceTimersByTime(250);
    expect(output.watermarks).toEqual([70, 170]);
  });

  it('must give numbers', () => {
    expect(observe(of(1).pipe(timed({ generator: { onEvent: () => NaN } }))).error).toMatchObject({
      code: 'INVALID_TIMESTAMP',
    });
  });
});

it('closes processing-time windows on the clock, with nothing late when that is set back', () => {
  const event$ = new Subject();
  const seen = observe(event$.pipe(withProcessingTime(), counted()));
  event$.next('x');
  vi.advanceTimersByTime(9);
  expect(seen.values).toEqual([]);
  vi.advanceTimersByTime(1);
  expect([seen.values, vi.getTimerCount()]).toEqual([['a [0,10) = 1'], 0]);
  vi.setSystemTime(3);
  event$.next('y');
  event$.complete();
  expect(seen.values.at(-1)).toBe('a [10,20) = 1');
});

it.each([
  [undefined, /options/],
  [{ timestamp: 'ts' }, /timestamp/],
  ...[
    { maxDelay: -1 },
    { advanceAfter: 0 },
    { idleAfter: '1x' },
    { maxAhead: NaN },
    { onInvalid: true },
    { generator: {} },
    { maxdelay: 1 },
    { timeZone: 'Paris' },
    { clampToClock: 1 },
    { partition: 'p' },
  ].map((bad) => [{ timestamp: Number, ...bad }, Object.keys(bad)[0]]),
  [{ timestamp: Number, partitions: 2 }, /partition must be a function/],
  ...[0, 1.5, 'ab', [{}]].map((partitions) => [
    { timestamp: Number, partition: Number, partitions },
    /partitions/,
  ]),
  [{ timestamp: Number, partition: Number, generator: { onEvent: Number } }, /partition must be left out/],
  [{ timestamp: Number, maxDelay: 1, generator: { onEvent: Number } }, /maxDelay/],
])('throws when built with %o', (options, name) => {
  expect(() => withWatermark(options)).toThrow(name);
});
