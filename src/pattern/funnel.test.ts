import fc from 'fast-check';
import { filter, from, of } from 'rxjs';
import { count, funnel, keyBy, tumbling, windowBy, withWatermark } from 'tidemark';
import { record } from 'tidemark/testing';
import { expect, it, vi } from 'vitest';
import { hasData, isPageView, readEvents } from '../../test/support/data.js';
import { restartable } from '../../test/support/restartable.js';
import { describeResult } from '../../test/support/streams.js';

const NAMES = ['a', 'b', 'c'];
const STEPS = Object.fromEntries(NAMES.map((name) => [name, (event) => event.includes(name)]));

/** `'a1 bc2'` is an event that fits the step `a` at 1 ms and one that fits `b` and `c` at 2 ms, of one key. */
const through = (text, options) =>
  from(text.split(' ')).pipe(
    withWatermark({ timestamp: (event) => Number(/\d+/.exec(event)), maxDelay: 100 }),
    keyBy(() => 'k'),
    funnel(STEPS, options),
  );

it.each([
  ['counts a key once at each step', 'a1 a2 b3 a4 b5 c6', {}, 'a=1 b=1 c=1'],
  ['counts no step before its turn', 'c1 b2 a3 c4', {}, 'a=1'],
  ['goes by time, not by arrival', 'c3 b2 a1', {}, 'a=1 b=1 c=1'],
  ['lets one event take one step', 'abc1 abc1', {}, 'a=1 b=1'],
  ['counts a step a millisecond short of within, and none at it', 'a0 b9 c10', { within: 10 }, 'a=1 b=1'],
  ['lets a later first step start again', 'a0 a8 b12 c17', { within: 10 }, 'a=1 b=1 c=1'],
  ['keeps an attempt that is further on', 'a0 b1 a2 c3', { within: 10 }, 'a=1 b=1 c=1'],
  ['counts a key again from the end of its ttl', 'a0 a9 a19', { ttl: 10 }, 'a=1 a=2'],
])('%s', (_, events, options, expected) => {
  const { values } = record(through(events, options));
  expect(values.map(({ key, value }) => `${key}=${value}`).join(' ')).toBe(expected);
});

it('gives a window the keys that reached each step in it', () => {
  const { values } = record(through('a0 a5 b6 a11', { ttl: 5 }).pipe(windowBy(tumbling(10), count())));
  expect(values.map(describeResult)).toEqual(['a [0,10) = 2', 'b [0,10) = 1', 'a [10,20) = 1']);
});

/** The most steps that any choice of these events takes. */
function depthOf(events, within, step = 0, start?) {
  const depths = events.map(({ value, ts }, at) =>
    value.includes(NAMES[step]) && ts - (start ?? ts) < within
      ? depthOf(events.slice(at + 1), within, step + 1, start ?? ts)
      : step,
  );
  return Math.max(step, ...depths);
}

function model(events, { within, ttl }) {
  const visits = new Map();
  const results = [];
  for (const event of events.filter(({ value }) => value !== 'x').toSorted((a, b) => a.ts - b.ts)) {
    const earlier = visits.get(event.key);
    const visit = earlier && event.ts - earlier.at(-1).ts < ttl ? earlier : [];
    visits.set(event.key, [...visit, event]);
    const depth = depthOf([...visit, event], within);
    if (depth === depthOf(visit, within)) continue;
    const key = NAMES[depth - 1];
    const value = results.filter((result) => result.value.key === key).length + 1;
    results.push({ timestamp: event.ts, value: { key, value } });
  }
  return results;
}

it('agrees with a search of every choice of events, through restarts', async () => {
  const step = fc.record({
    key: fc.constantFrom(1, '1', [1]),
    value: fc.constantFrom('a', 'b', 'c', 'ab', 'bc', 'x'),
    ahead: fc.integer({ min: -1, max: 6 }),
    advance: fc.nat(2),
    restarts: fc.constantFrom(false, false, true),
  });
  const span = fc.constantFrom(3, 8, Infinity);
  await fc.assert(
    fc.asyncProperty(
      fc.array(step, { minLength: 30, maxLength: 45 }),
      fc.record({ within: span, ttl: span }),
      async (steps, options) => {
        const onLate = vi.fn();
        const running = await restartable((event$) =>
          event$.pipe(funnel(STEPS, { ...options, onLate, id: 'f' })),
        );
        const onTime = [];
        let watermark = 0;
        running.left.watermark(watermark);
        for (const { key, value, ahead, advance, restarts } of steps) {
          if (ahead > 0) onTime.push({ key, value, ts: watermark + ahead });
          running.left.push({ key, value }, watermark + ahead);
          running.left.watermark((watermark += advance));
          if (restarts) await running.restart();
        }
        running.left.watermark(watermark + 100);
        const expected = model(onTime, options);
        expect(running.events).toEqual(expected);
        for (const name of NAMES)
          expect(running.job.get('f', name)).toBe(expected.filter(({ value }) => value.key === name).length);
        if (options.ttl < Infinity) expect((await running.status()).operators.f.entries).toBe(0);
        expect(onLate).toHaveBeenCalledTimes(
          steps.filter(({ ahead, value }) => ahead <= 0 && value !== 'x').length,
        );
        await running.job.close();
      },
    ),
    { numRuns: 20 },
  );
});

it('refuses the state of other steps', async () => {
  const counting = (steps) => (event$) => event$.pipe(funnel(steps, { id: 'f' }));
  const running = await restartable(counting(STEPS));
  running.left.push({ key: 'k', value: 'a' }, 0);
  await running.restart({ pipeline: counting({ a: STEPS.a, c: STEPS.c }) });
  await running.job.close();
  expect(running.output.error).toMatchObject({ code: 'STATE_MISMATCH' });
});

it.each([[undefined], [{}], [[STEPS.a]], [{ home: STEPS.a, 404: STEPS.b }], [{ home: '/' }]])(
  'refuses the steps %o',
  (steps) => expect(() => funnel(steps)).toThrow(/funnel: steps.* must be/),
);

it('needs event time', () => {
  expect(record(of('a').pipe(keyBy(String), funnel(STEPS))).error.code).toBe('NO_TIME');
});

it.skipIf(!hasData)('counts the visitors of the NASA log who reach each step', () => {
  const { values } = record(
    from(readEvents('nasa-http')).pipe(
      withWatermark({ timestamp: (row) => row.ts }),
      filter(isPageView),
      keyBy((row) => row.visitor),
      funnel(
        {
          home: ({ path }) => path === '/' || path === '/ksc.html',
          list: ({ path }) => path === '/shuttle/missions/missions.html',
          mission: ({ path }) => /^\/shuttle\/missions\/[^/]+\/mission-/.test(path),
        },
        { within: '30m' },
      ),
    ),
  );
  const totals = Object.fromEntries(values.map(({ key, value }) => [key, value]));
  expect(totals).toEqual({ home: 1162, list: 133, mission: 89 });
});
