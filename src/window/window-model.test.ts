import fc from 'fast-check';
import {
  collect,
  count,
  countTrigger,
  createJob,
  max,
  memoryStore,
  purging,
  session,
  sliding,
  sum,
  tumbling,
  windowBy,
} from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { countRows } from '../state/backend.js';
import { HeapTables } from '../state/heap/tables.js';

const between = (min, limit) => fc.integer({ min, max: limit });
const offset = between(-20, 20);
const shapes = {
  tumbling: fc.record({ size: between(1, 12), offset }),
  sliding: fc.record({ size: between(1, 16), slide: between(1, 8), offset }),
  session: fc.record({ gap: between(1, 8) }),
  'per-event session': fc.constant({ perEvent: true }),
};
const lateness = fc.oneof(fc.constant(0), between(0, 15));

/** Time drifts forward, with events on both sides of the watermark. */
const histories = (maxLength) =>
  fc
    .array(
      fc.record({
        isWatermark: between(0, 3).map((n) => n === 0),
        key: fc.constantFrom('a', 'a', '__proto__', ['a', 1]),
        jitter: between(-12, 12),
        value: between(0, 9),
      }),
      { maxLength, size: 'max' },
    )
    .map((steps) => steps.map((step, i) => ({ ...step, time: i - 15 + step.jitter })));

/** A scale of 300 spreads a history over several of the session engine's batches. */
const scaled = (scale, shape, steps) => [
  Object.fromEntries(Object.entries(shape).map(([name, n]) => [name, n * scale])),
  steps.map((step) => ({ ...step, time: step.time * scale })),
];
const scales = fc.constantFrom(1, 1, 250);

const gapOf = ({ gap, perEvent }, value) => gap ?? (Math.floor(value) + 1) * perEvent;

function assignerOf(shape) {
  if (shape.slide) return sliding(shape.size, shape.slide, { offset: shape.offset });
  if (shape.size) return tumbling(shape.size, { offset: shape.offset });
  return session(shape.gap ?? ((value) => gapOf(shape, value)));
}

function windowsOf(shape, { time, value }) {
  if (!shape.size) return [{ start: time, end: time + gapOf(shape, value) }];
  const starts = Array.from({ length: shape.size }, (_, back) => time - back);
  return starts
    .filter((start) => (start - shape.offset) % (shape.slide ?? shape.size) === 0)
    .map((start) => ({ start, end: start + shape.size }));
}

/** Keeps every event in a plain list of windows, and looks at all of them at each step. */
function model(shape, steps, { allowedLateness, every, summarise }) {
  let live = [];
  let watermark = -Infinity;
  const isExpired = ({ end }) => end - 1 + allowedLateness <= watermark;
  const resultOf = ({ key, start, end, values }, timing) => ({
    timestamp: end - 1,
    value: { key, window: { start, end }, value: summarise(values), timing },
  });

  function advance(time) {
    const closing = live.filter(({ end }) => !every && end - 1 > watermark && end - 1 <= time);
    watermark = Math.max(watermark, time);
    live = live.filter((window) => !isExpired(window));
    return closing.map((window) => resultOf(window, 'onTime'));
  }

  function add(step) {
    const results = [];
    let isAdded = false;
    for (const own of windowsOf(shape, step)) {
      const meets = ({ start, end }) =>
        shape.size ? start === own.start : start <= own.end && own.start <= end;
      const met = live.filter((window) => window.key === step.key && meets(window));
      const window = {
        key: step.key,
        start: Math.min(own.start, ...met.map(({ start }) => start)),
        end: Math.max(own.end, ...met.map(({ end }) => end)),
        values: [...met.flatMap(({ values }) => values), step.value],
      };
      if (isExpired(window)) continue;
      isAdded = true;
      live = [...live.filter((other) => !met.includes(other)), window];
      const isClosed = window.end - 1 <= watermark;
      if (every ? window.values.length < every : !isClosed) continue;
      results.push(resultOf(window, isClosed ? 'late' : 'early'));
      if (every) window.values = [];
    }
    return !isAdded && step.time + allowedLateness <= watermark ? ['late'] : results;
  }

  return [...steps.map((step) => (step.isWatermark ? advance(step.time) : add(step))), advance(Infinity)];
}

function feed(input, { isWatermark, key, value, time }) {
  if (isWatermark) input.watermark(time);
  else input.push({ key, value }, time);
}

/** What each step, and then the end, gives. */
function play(assigner, aggregator, options, steps) {
  const input = testInput();
  const onLate = () => output.events.push('late');
  const output = record(input.event$.pipe(windowBy(assigner, aggregator, { ...options, onLate })));
  const actions = [...steps.map((step) => () => feed(input, step)), () => input.end()];
  const results = actions.map((act) => {
    act();
    return output.events.splice(0);
  });
  expect(output.error).toBeUndefined();
  return results;
}

async function playWithRestores(assigner, aggregator, options, steps) {
  const store = memoryStore();
  const results = [];
  for (const step of [...steps, undefined]) {
    const job = createJob('model', { store });
    const input = testInput({ job, id: 'in' });
    const onLate = () => output.events.push('late');
    const output = record(
      input.event$.pipe(windowBy(assigner, aggregator, { ...options, onLate, id: 'windows' })),
    );
    await job.ready;
    if (step) feed(input, step);
    else input.end();
    await job.close();
    results.push(output.events);
  }
  return results;
}

/** Windows that close at the same moment may fire in any order. */
function canonical(results, steps) {
  const byTimeAndKey = (a, b) =>
    a.timestamp - b.timestamp || (String(a.value.key) < String(b.value.key) ? -1 : 1);
  return results.map((rows, i) => {
    if (steps[i] && !steps[i].isWatermark) return rows;
    return rows.toSorted(byTimeAndKey);
  });
}

const ascending = (values) => values.toSorted((a, b) => a - b);
const sorting = (aggregator) => ({ ...aggregator, result: (values) => ascending(values) });
const summaries = [
  { aggregator: count(), summarise: (values) => values.length },
  { aggregator: max((n) => n), summarise: (values) => Math.max(...values) },
  { aggregator: sorting(collect()), summarise: ascending },
  // Its accumulator is changed in place, which shows any that two windows share.
  { aggregator: { ...sorting(collect()), commutative: true }, summarise: ascending },
];

describe.each(Object.entries(shapes))('%s windows', (_, anyShape) => {
  const cases = (maxLength) =>
    fc
      .tuple(scales, anyShape, histories(maxLength))
      .map(([scale, ...rest]) => scaled(rest[0].size ? 1 : scale, ...rest));

  it('give what a naive model gives, on the fast and on the general path', () => {
    fc.assert(
      fc.property(
        cases(60),
        lateness,
        fc.constantFrom(...summaries),
        ([shape, steps], allowedLateness, { aggregator, summarise }) => {
          const expected = canonical(model(shape, steps, { allowedLateness, summarise }), steps);
          for (const assigner of [assignerOf(shape), { ...assignerOf(shape) }]) {
            const results = play(assigner, aggregator, { allowedLateness }, steps);
            expect(canonical(results, steps)).toEqual(expected);
            const onTime = results.flat().filter((row) => row.value?.timing === 'onTime');
            const times = onTime.map(({ timestamp }) => timestamp);
            expect(times).toEqual(ascending(times));
          }
        },
      ),
    );
  });

  it('give what the model gives under a purging count trigger', () => {
    fc.assert(
      fc.property(cases(40), lateness, between(1, 4), ([shape, steps], allowedLateness, every) => {
        const [{ aggregator, summarise }] = summaries;
        const options = { allowedLateness, trigger: purging(countTrigger(every)) };
        expect(play(assignerOf(shape), aggregator, options, steps)).toEqual(
          model(shape, steps, { allowedLateness, every, summarise }),
        );
      }),
      { numRuns: 40 },
    );
  });

  it('leave no row or timer from the moment that the last one expires', () => {
    const cells = vi.spyOn(HeapTables.prototype, 'cell');
    fc.assert(
      fc.property(cases(30), lateness, fc.boolean(), ([shape, steps], allowedLateness, isGeneral) => {
        cells.mockClear();
        const input = testInput();
        const assigner = isGeneral ? { ...assignerOf(shape) } : assignerOf(shape);
        record(input.event$.pipe(windowBy(assigner, count(), { allowedLateness, onLate() {} })));
        const rows = () =>
          [...new Set(cells.mock.contexts)].reduce((all, state) => all + countRows(state), 0);
        const ends = steps.flatMap((step) =>
          step.isWatermark ? [] : windowsOf(shape, step).map(({ end }) => end),
        );
        const expiry = Math.max(...ends) - 1 + allowedLateness;
        for (const step of steps) if (!step.isWatermark || step.time < expiry) feed(input, step);

        input.watermark(expiry - 1);
        expect(rows() > 0).toBe(ends.length > 0);
        input.watermark(expiry);
        expect(rows()).toBe(0);
      }),
      { numRuns: 40 },
    );
  });

  it('give the same floating-point sums, in the same order, with a restore after every step', async () => {
    const fractions = sum((n) => n / 7 + 1e6 * (n % 2));
    await fc.assert(
      fc.asyncProperty(cases(40), lateness, async ([shape, steps], allowedLateness) => {
        const parts = [assignerOf(shape), fractions, { allowedLateness }, steps];
        expect(await playWithRestores(...parts)).toEqual(play(...parts));
      }),
      { numRuns: 6 },
    );
  });
});
