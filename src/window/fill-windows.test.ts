import fc from 'fast-check';
import { of, Subject } from 'rxjs';
import {
  calendar,
  count,
  countTrigger,
  fillWindows,
  globalWindow,
  session,
  sliding,
  tumbling,
  union,
  windowAll,
  windowBy,
  withWatermark,
} from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { expect, it, vi } from 'vitest';
import { restartable } from '../../test/support/restartable.js';
import { describeResult, observe } from '../../test/support/streams.js';
import { Host } from '../core/runtime/host.js';
import { countRows } from '../state/backend.js';

const tens = tumbling(10);
const between = (min, max) => fc.integer({ min, max });

function drive(options, windowOptions) {
  const input = testInput();
  const output = record(
    input.event$.pipe(windowBy(tens, count(), windowOptions), fillWindows(tens, 0, options)),
  );
  return { input, output, take: () => output.events.splice(0).map(({ value }) => describeResult(value)) };
}

/** Looks at every window from the first watermark to the last, or to the last with an event. */
function model({ size, slide, keep, keys }, events, [first, last]) {
  const results = [];
  const latest = new Map();
  const newest = Math.max(...events.map(({ time }) => time).filter((time) => time % slide < size));
  for (let start = -10 * slide; start + size - 1 <= last || start <= newest; start += slide) {
    const end = start + size;
    for (const key of ['a', 'b', 'c']) {
      const { length } = events.filter(
        (event) => event.key === key && event.time >= start && event.time < end,
      );
      if (length > 0) latest.set(key, end);
      const isListed = keys.includes(key) && end - 1 > first;
      if (isListed || end - latest.get(key) <= (keep ?? Infinity))
        results.push(`${key} [${start},${end}) = ${length}`);
    }
  }
  return results;
}

it('gives what a naive model gives, in order of time, through any jumps and restarts', async () => {
  const settings = fc.record({
    size: between(1, 8),
    slide: fc.option(between(1, 8), { nil: undefined }),
    keep: fc.option(between(0, 20), { nil: undefined }),
    keys: fc.subarray(['b', 'c']),
  });
  const step = fc.record({
    action: fc.constantFrom('push', 'push', 'push', 'advance', 'advance', 'restart'),
    key: fc.constantFrom('a', 'b'),
    ahead: between(1, 30),
  });
  await fc.assert(
    fc.asyncProperty(
      settings,
      fc.array(step, { maxLength: 25, size: 'max' }),
      async ({ size, slide, keep, keys }, steps) => {
        const assigner = slide ? sliding(size, slide) : tumbling(size);
        const running = await restartable((event$) =>
          event$.pipe(
            windowBy(assigner, count(), { id: 'counts' }),
            fillWindows(assigner, 0, { id: 'zeros', keep, keys }),
          ),
        );
        const events = [];
        let watermark = 0;
        running.left.watermark(watermark);
        for (const { action, key, ahead } of steps) {
          if (action === 'restart') await running.restart();
          else if (action === 'advance') running.left.watermark((watermark += ahead));
          else {
            events.push({ key, time: watermark + ahead });
            running.left.push({ key }, watermark + ahead);
          }
        }
        running.left.end();
        await running.job.close();

        const inOrder = (a, b) => a.window.end - b.window.end || a.key.localeCompare(b.key);
        expect(running.values.toSorted(inOrder).map(describeResult)).toEqual(
          model({ size, slide: slide ?? size, keep, keys }, events, [0, watermark]),
        );
        const times = running.events.map(({ timestamp }) => timestamp);
        expect(times).toEqual(running.values.toSorted(inOrder).map(({ window }) => window.end - 1));
      },
    ),
    { numRuns: 40 },
  );
});

it('goes on giving zeros while a stream with advanceAfter is silent', () => {
  vi.useFakeTimers({ now: 0 });
  const time$ = new Subject();
  const seconds = tumbling('1s');
  const seen = observe(
    time$.pipe(
      withWatermark({ timestamp: (t) => t, advanceAfter: 100 }),
      windowAll(seconds, count()),
      fillWindows(seconds, 0),
    ),
  );
  time$.next(0);
  vi.advanceTimersByTime(3500);

  expect(seen.values.map(({ value }) => value)).toEqual([1, 0, 0]);
});

it('passes an early result on at once, and does not take its window for empty', () => {
  const { input, take } = drive({}, { trigger: countTrigger(1) });
  for (const time of [1, 21]) input.push({ key: 'a' }, time);
  expect(take()).toEqual(['a [0,10) = 1', 'a [20,30) = 1']);
  input.watermark(39);
  expect(take()).toEqual(['a [10,20) = 0', 'a [30,40) = 0']);
});

it('lets a late result follow a zero, or be the first of its key', () => {
  const { input, take } = drive({ keys: ['a'] }, { allowedLateness: 50 });
  for (const time of [0, 9]) input.watermark(time);
  for (const key of ['a', 'b']) input.push({ key }, 5);
  input.watermark(19);

  expect(take()).toEqual(['a [0,10) = 0', 'a [0,10) = 1', 'b [0,10) = 1', 'a [10,20) = 0', 'b [10,20) = 0']);
});

it('waits for the slower input of a union', () => {
  const [fast, slow] = [testInput(), testInput()];
  const counts = [fast, slow].map(({ event$ }) => event$.pipe(windowBy(tens, count())));
  const output = record(union(...counts).pipe(fillWindows(tens, 0)));
  for (const time of [1, 21]) fast.push({ key: 'a' }, time);
  for (const time of [1, 11]) slow.push({ key: 'b' }, time);
  for (const input of [fast, slow]) input.watermark(29);

  expect(output.values.map(({ key, value }) => key + value)).toEqual(['a1', 'b1', 'b1', 'a0', 'a1', 'b0']);
});

it('follows local days through a change of the clocks', () => {
  const days = calendar('day', { timeZone: 'Europe/Paris' });
  const seen = observe(
    of('2024-03-30T12:00Z', '2024-04-01T12:00Z').pipe(
      withWatermark({ timestamp: Date.parse }),
      windowAll(days, count()),
      fillWindows(days, null),
    ),
  );

  expect(seen.values.map(({ window, value }) => [(window.end - window.start) / 3_600_000, value])).toEqual([
    [24, 1],
    [23, null],
    [24, 1],
  ]);
});

it('fills at most 10,000 windows in a row at one jump, warns, and goes on after it', () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const { input, take } = drive();
  input.push({ key: 'a' }, 0);
  input.watermark(100_009);
  expect(take()).toHaveLength(10_001);
  expect(warn).not.toHaveBeenCalled();

  input.push({ key: 'a' }, 1e12);
  input.watermark(1e12 + 19);
  expect(take().slice(10_000)).toEqual([`a [${1e12},${1e12 + 10}) = 1`, `a [${1e12 + 10},${1e12 + 20}) = 0`]);
  input.watermark(2e12 - 1);
  expect(take()).toHaveLength(10_000);
  input.watermark(2e12 + 9);
  expect(take()).toEqual([`a [${2e12},${2e12 + 10}) = 0`]);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('10000 empty windows')]]);
});

it('keeps nothing of a key that is forgotten, or has been silent for longer than keep', () => {
  const opened = vi.spyOn(Host.prototype, 'open');
  const { input, take } = drive({ keep: 10 }, { trigger: countTrigger(1) });
  const { context, engine } = opened.mock.contexts.findLast(({ label }) => label === 'fillWindows');
  for (const [key, time] of [
    ['a', 1],
    ['b', 1],
    ['b', 21],
    ['c', 21],
  ])
    input.push({ key }, time);
  input.watermark(9);
  take();
  expect(new Set(engine.keys())).toEqual(new Set(['a', 'b', 'c']));

  context.turn(() => ['b', 'c'].forEach((key) => engine.forget(key)));
  input.watermark(99);
  expect(take()).toEqual(['a [10,20) = 0']);
  expect(countRows(context.state)).toBe(0);
});

it('refuses the results of other windows', () => {
  const seen = observe(
    of(1).pipe(
      withWatermark({ timestamp: (t) => t }),
      windowAll(tumbling(20), count()),
      fillWindows(tens, 0),
    ),
  );

  expect(seen.error).toMatchObject({ code: 'INVALID_OPTION', message: expect.stringContaining('assigner') });
});

it.each([
  ['assigner', () => fillWindows(session(10), 0)],
  ['assigner', () => fillWindows(globalWindow(), 0)],
  ['assigner', () => fillWindows(undefined, 0)],
  ['keep', () => fillWindows(tens, 0, { keep: -1 })],
  ['keys', () => fillWindows(tens, 0, { keys: 'a' })],
  ['keys', () => fillWindows(tens, 0, { keys: [undefined] })],
])('throws at once at a bad %s', (option, build) => {
  expect(build).toThrow(`fillWindows: ${option}`);
});
