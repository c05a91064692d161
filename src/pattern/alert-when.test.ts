import fc from 'fast-check';
import { of, Subject } from 'rxjs';
import {
  alertWhen,
  count,
  fillWindows,
  keyBy,
  tumbling,
  windowBy,
  withProcessingTime,
  withWatermark,
} from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { expect, it, vi } from 'vitest';
import { restartable } from '../../test/support/restartable.js';

const isHigh = (n) => n > 1;

/** `'2@5'` is the reading 2 at 5 ms, of one key. The results read as `'fires@15'`. */
function alertsOf(text, duration) {
  const { events } = record(
    of(...text.split(' ').map((each) => each.split('@').map(Number))).pipe(
      withWatermark({ timestamp: ([, ts]) => ts, maxDelay: 100 }),
      keyBy(() => 'k'),
      alertWhen(([n]) => isHigh(n), { for: duration }),
    ),
  );
  return events
    .map(({ value, timestamp }) => `${value.value.firing ? 'fires' : 'clears'}@${timestamp}`)
    .join(' ');
}

it.each([
  ['fires once and clears once', '2@0 2@5 2@20 2@30 0@31 0@40', 10, 'fires@10 clears@31'],
  ['fires if the condition ends a millisecond after the duration', '2@0 0@11', 10, 'fires@10 clears@11'],
  ['does not fire if it ends with the duration', '2@0 0@10 0@50', 10, ''],
  ['starts again after a break that arrives out of order', '2@0 2@6 0@30 0@5', 10, 'fires@16 clears@30'],
  ['fires at once for a duration of 0', '2@3 0@4', 0, 'fires@3 clears@4'],
  ['fires in a flush if the input went on for long enough', '2@0 2@10', 10, 'fires@10'],
  ['does not take a flush for the passing of time', '2@0 2@9', 10, ''],
])('%s', (_, readings, duration, expected) => expect(alertsOf(readings, duration)).toBe(expected));

/** Looks at every millisecond up to `end`. */
function model(readings, duration, end) {
  const alerts = [];
  for (const key of new Set(readings.map((reading) => reading.key))) {
    let alert;
    for (let time = 0; time <= end; time++) {
      for (const { value: event } of readings.filter((each) => each.key === key && each.ts === time)) {
        if (alert?.firing && !isHigh(event))
          alerts.push({ timestamp: time, value: { key, value: { ...alert, firing: false, event } } });
        alert = isHigh(event) ? { firing: false, since: time, ...alert, event } : undefined;
      }
      if (alert?.since + duration !== time) continue;
      alert.firing = true;
      alerts.push({ timestamp: time, value: { key, value: { ...alert } } });
    }
  }
  return alerts;
}

it('agrees with a naive model through restarts, and tells job.get what is firing', async () => {
  const keys = ['a', ['a']];
  const step = fc.record({
    key: fc.constantFrom(...keys),
    value: fc.nat(5),
    ahead: fc.integer({ min: -1, max: 6 }),
    advance: fc.nat(3),
    restarts: fc.constantFrom(false, false, true),
  });
  const of = (key, events) => events.filter(({ value }) => JSON.stringify(value.key) === JSON.stringify(key));
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 25, maxLength: 40 }), fc.nat(6), async (steps, duration) => {
      const onLate = vi.fn();
      const running = await restartable((event$) =>
        event$.pipe(alertWhen(isHigh, { for: duration, id: 'a', onLate })),
      );
      const readings = [];
      let watermark = 0;
      running.left.watermark(watermark);
      for (const { key, value, ahead, advance, restarts } of steps) {
        if (ahead > 0) readings.push({ key, value, ts: watermark + ahead });
        running.left.push({ key, value }, watermark + ahead);
        running.left.watermark((watermark += advance));
        if (restarts) await running.restart();
        const expected = of(key, model(readings, duration, watermark));
        expect(of(key, running.events)).toEqual(expected);
        const last = expected.at(-1)?.value.value;
        expect(running.job.get('a', key)?.since).toBe(last?.firing ? last.since : undefined);
      }
      running.left.end();
      await running.job.close();
      const expected = model(readings, duration, Math.max(watermark, ...readings.map(({ ts }) => ts)));
      for (const key of keys) expect(of(key, running.events)).toEqual(of(key, expected));
      expect(onLate).toHaveBeenCalledTimes(steps.length - readings.length);
    }),
    { numRuns: 15 },
  );
});

it('fires on silence, given windows that are filled in', () => {
  const input = testInput();
  const output = record(
    input.event$.pipe(
      keyBy(String),
      windowBy(tumbling(10), count()),
      fillWindows(tumbling(10), 0),
      alertWhen((events) => events === 0, { for: 10 }),
    ),
  );
  for (const time of [1, 41]) input.push('k', time);
  input.watermark(49);
  expect(output.events.map(({ value, timestamp }) => [value.value, timestamp])).toEqual([
    [{ firing: true, since: 19, event: 0 }, 29],
    [{ firing: false, since: 19, event: 1 }, 49],
  ]);
});

it('fires on the clock, with no further event, after withProcessingTime', () => {
  vi.useFakeTimers({ now: 0 });
  const reading$ = new Subject();
  const output = record(reading$.pipe(withProcessingTime(), keyBy(String), alertWhen(isHigh, { for: '1s' })));
  reading$.next(2);
  vi.advanceTimersByTime(999);
  expect(output.values).toEqual([]);
  vi.advanceTimersByTime(2);
  expect(output.values).toEqual([{ key: '2', value: { firing: true, since: 0, event: 2 } }]);
});

it('migrates the events that it holds', async () => {
  const running = await restartable((event$) => event$.pipe(alertWhen(isHigh, { for: 5, id: 'a' })), {
    version: 1,
  });
  running.left.push({ key: 'k', value: 2 }, 0);
  running.left.push({ key: 'k', value: 1 }, 9);
  running.left.watermark(0);
  await running.restart({ version: 2, migrate: (n) => n * 10 });
  running.left.watermark(9);
  await running.job.close();
  expect(running.values.map(({ value }) => value.event)).toEqual([20, 10]);
});

it('needs a duration, event time, and a condition that answers at once', () => {
  expect(() => alertWhen(isHigh)).toThrow(/alertWhen: for must be a duration/);
  const errorOf = (event$, condition) =>
    record(event$.pipe(keyBy(String), alertWhen(condition, { for: 1 }))).error;
  expect(errorOf(of(1), isHigh).code).toBe('NO_TIME');
  expect(errorOf(of(1).pipe(withWatermark({ timestamp: Number })), async () => false).code).toBe(
    'INVALID_RESULT',
  );
});
