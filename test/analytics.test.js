import { firstValueFrom, from, Subject } from 'rxjs';
import {
  aggregate,
  approxDistinct,
  count,
  createJob,
  distinctCount,
  keyBy,
  max,
  memoryStore,
  quantiles,
  sliding,
  sum,
  toView,
  trailing,
  windowBy,
  withWatermark,
} from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it } from 'vitest';
import { hasData, readEvents } from './support/data.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const byValue = (a, b) => b.value - a.value || (a.key < b.key ? -1 : 1);

it('keeps a ranking of running maxima right as they change', () => {
  const event$ = new Subject();
  const view = record(
    event$.pipe(
      keyBy(([key]) => key),
      aggregate(max(([, score]) => score)),
      toView({ orderBy: byValue, limit: 1, every: 0 }),
    ),
  );
  event$.next(['a', 1]);
  event$.next(['b', 2]);
  event$.next(['a', 5]);
  expect(view.values).toEqual([[{ key: 'a', value: 1 }], [{ key: 'b', value: 2 }], [{ key: 'a', value: 5 }]]);
});

it('stores no more for a week of hours after 1,000,000 events than after 10,000', async () => {
  async function stored(events) {
    const week = { span: '7d', resolution: '1h' };
    const job = createJob('test', { store: memoryStore() });
    const time$ = new Subject();
    job
      .source('times', time$)
      .pipe(
        withWatermark({ timestamp: (time) => time }),
        keyBy(() => 'a'),
        trailing(
          { n: { ...week, of: count() }, top: { ...week, of: max((time) => time) } },
          { id: 'recent' },
        ),
      )
      .subscribe();
    await job.ready;
    for (let i = 0; i < events; i++) time$.next(1e12 + (i * 500 * HOUR) / events);
    const { length } = await job.export();
    const { entries } = (await firstValueFrom(job.status$)).operators.recent;
    await job.close();
    return { length, entries };
  }
  const [few, many] = [await stored(10_000), await stored(1_000_000)];
  // 168 buckets and a timer. Only the counts have more digits.
  expect([few.entries, many.entries]).toEqual([169, 169]);
  expect(many.length).toBeLessThan(few.length + 3 * 168);
});

describe.skipIf(!hasData)('on real logs', () => {
  it.each([
    { log: 'nasa-http', key: 'path', number: 'bytes', thing: 'visitor', maxDelay: 0, span: HOUR },
    { log: 'mobile-devices', key: 'run', number: 'clockOffset', thing: 'device', maxDelay: 6000, span: 6000 },
    { log: 'wikipedia-edits', key: 'user', number: 'delta', thing: 'page', maxDelay: 24 * HOUR, span: HOUR },
  ])('trailing equals brute force on $log', ({ log, key, number, thing, maxDelay, span }) => {
    const events = readEvents(log);
    const resolution = span / 12;
    const output = record(
      from(events).pipe(
        withWatermark({ timestamp: (event) => event.ts, maxDelay }),
        keyBy((event) => event[key]),
        trailing({
          total: { span, of: sum((event) => event[number]) },
          things: { span, of: distinctCount((event) => event[thing]) },
          events: { span, resolution, of: count() },
          most: { span, resolution, of: max((event) => event[number]) },
        }),
      ),
    );

    const seen = new Map();
    const expected = events.map((event) => {
      if (!seen.has(event[key])) seen.set(event[key], []);
      seen.get(event[key]).push(event);
      const isInSpan = (time) => time > event.ts - span && time <= event.ts;
      // What came before an event this old is itself too old, as nothing is delayed by more than maxDelay.
      const earlier = seen.get(event[key]);
      const near = earlier.slice(earlier.findLastIndex(({ ts }) => ts < event.ts - span - maxDelay) + 1);
      const exact = near.filter(({ ts }) => isInSpan(ts));
      const rounded = near.filter(({ ts }) => isInSpan(ts - (ts % resolution)));
      return {
        total: exact.reduce((total, other) => total + other[number], 0),
        things: new Set(exact.map((other) => other[thing])).size,
        events: rounded.length,
        most: Math.max(...rounded.map((other) => other[number])),
      };
    });
    const lines = (values) => values.map((value) => JSON.stringify(value));
    expect(lines(output.values.map(({ value }) => value))).toEqual(lines(expected));
  });

  it("shows NASA's top 10 paths of the last hour, each minute", () => {
    const events = readEvents('nasa-http');
    const input = testInput();
    const view = record(
      input.event$.pipe(
        keyBy((event) => event.path),
        windowBy(sliding('1h', '1m'), count()),
        toView({ keep: '1m', orderBy: byValue, limit: 10, every: 0 }),
      ),
    );

    // On to the last minute whose hour has an event, and one more, in which the view must be empty.
    const last = events.at(-1).ts + HOUR + MINUTE;
    const lastHour = [];
    for (let end = events[0].ts + MINUTE, next = 0; end <= last; end += MINUTE) {
      for (; events[next]?.ts < end; next++) {
        input.push(events[next], events[next].ts);
        lastHour.push(events[next]);
      }
      input.watermark(end - 1);
      while (lastHour[0]?.ts < end - HOUR) lastHour.shift();
      const counts = new Map();
      for (const { path } of lastHour) counts.set(path, (counts.get(path) ?? 0) + 1);
      const top = [...counts].map(([key, value]) => ({ key, value })).sort(byValue);
      expect(view.values.at(-1).map(({ key, value }) => ({ key, value }))).toEqual(top.slice(0, 10));
    }
    expect(view.values.at(-1)).toEqual([]);
  });

  /** The result of adding every event to one accumulator, and of merging one for each minute. */
  function wholeAndMerged(aggregator, events) {
    let whole = aggregator.create();
    const minutes = new Map();
    for (const event of events) {
      const minute = Math.floor(event.ts / MINUTE);
      whole = aggregator.add(whole, event);
      minutes.set(minute, aggregator.add(minutes.get(minute) ?? aggregator.create(), event));
    }
    const merged = [...minutes.values()].reduce((a, b) => aggregator.merge(a, b));
    return [aggregator.result(whole), aggregator.result(merged)];
  }

  it("estimates Wikipedia's users within 2% standard error, and the same after merges", () => {
    const events = readEvents('wikipedia-edits');
    const users = new Set(events.map((event) => event.user)).size;
    // Each prefix gives the same users other hashes, and so another sample of the error.
    const errors = Array.from({ length: 30 }, (_, run) => {
      const [whole, merged] = wholeAndMerged(
        approxDistinct((event) => `${run || ''}${event.user}`),
        events,
      );
      expect(merged).toBe(whole);
      return whole / users - 1;
    });
    expect(Math.hypot(...errors) / Math.sqrt(errors.length)).toBeLessThan(0.02);
  });

  it("estimates each thousandth of NASA's byte counts within 1%, and the same after merges", () => {
    const events = readEvents('nasa-http');
    const sorted = events.map((event) => event.bytes).sort((a, b) => a - b);
    const ranks = Array.from({ length: 1001 }, (_, i) => i / 1000);
    const [whole, merged] = wholeAndMerged(
      quantiles((event) => event.bytes, ranks),
      events,
    );
    const errors = whole.map((estimate, i) => {
      const exact = sorted[Math.max(Math.ceil((i * sorted.length) / 1000) - 1, 0)];
      return estimate === exact ? 0 : Math.abs(estimate / exact - 1);
    });
    expect(merged).toEqual(whole);
    expect(Math.max(...errors)).toBeLessThan(0.01);
  });
});
