// Random histories for `trailing`, and what it should answer to them.
import fc from 'fast-check';
import {
  approxDistinct,
  collect,
  combine,
  count,
  distinctCount,
  max,
  maxBy,
  quantiles,
  sum,
  topN,
} from 'tidemark';

const size = fc
  .tuple(fc.integer({ min: 1, max: 40 }), fc.constantFrom(1, 1, 2, 7, 10, 40))
  .map(([span, resolution]) => ({ span, resolution: Math.min(span, resolution) }));

const move = fc.record({
  key: fc.constantFrom('a', 'a', 1, ['a', 1]),
  n: fc.integer({ min: -4, max: 4 }),
  wait: fc.nat(4),
  delay: fc.oneof(fc.constant(0), fc.nat(50)),
  watermarkLag: fc.option(fc.integer({ min: -20, max: 50 }), { freq: 2 }),
});

const unscaled = fc.record({
  sizes: fc.tuple(size, size),
  steps: fc
    .tuple(fc.constantFrom(-60, 1.7e12), fc.array(move, { maxLength: 60, size: 'max' }))
    .map(([now, moves]) =>
      moves.flatMap(({ key, n, wait, delay, watermarkLag }) => {
        const event = { key, n, time: (now += wait) - delay };
        return watermarkLag === null ? [event] : [event, { watermark: now - watermarkLag }];
      }),
    ),
});

/**
 * Steps are `{ key, n, time }` or `{ watermark }`, from either side of 1970. Half the histories are stretched,
 * all but their resolutions, so that a span has hundreds of buckets.
 */
export const histories = fc.tuple(unscaled, fc.constantFrom(1, 100)).map(([{ sizes, steps }, scale]) => ({
  sizes: sizes.map((unit) => ({ ...unit, span: unit.span * scale })),
  steps: steps.map((step) =>
    'watermark' in step
      ? { watermark: step.watermark * scale }
      : { ...step, time: step.time * scale + (scale > 1 ? step.n : 0) },
  ),
}));

const n = (event) => event.n;

export const METRICS = ([first, second]) => ({
  events: { ...first, of: collect() },
  total: { ...first, of: sum(n) },
  best: { ...first, of: maxBy(n) },
  kinds: { ...first, of: distinctCount(n) },
  about: { ...first, of: approxDistinct(n) },
  count: { ...second, of: count() },
  median: { ...second, of: quantiles(n, [0.5]) },
  nested: {
    ...second,
    of: combine({ top: topN(2, n), inner: combine({ kinds: distinctCount(n), max: max(n) }) }),
  },
});

export function play(input, step) {
  if ('watermark' in step) input.watermark(step.watermark);
  else input.push(step, step.time);
}

/** Keeps every event, and adds up those that count anew for each answer. */
export function model(metrics, steps) {
  const seen = [];
  const answers = [];
  let watermark = -Infinity;
  for (const event of steps) {
    watermark = Math.max(watermark, event.watermark ?? -Infinity);
    if ('watermark' in event) continue;
    seen.push(event);
    let isLate = true;
    const values = Object.entries(metrics).map(([name, { span, resolution, of }]) => {
      const start = ({ time }) => Math.floor(time / resolution) * resolution;
      const oldEdge = Math.max(event.time, watermark + 1) - span;
      if (start(event) > oldEdge) isLate = false;
      const counted = seen
        .filter((other) => other.key === event.key)
        .filter((other) => other === event || (start(other) > oldEdge && start(other) <= event.time))
        .sort((a, b) => start(a) - start(b));
      return [name, of.result(counted.reduce((all, other) => of.add(all, other), of.create()))];
    });
    if (!isLate) answers.push({ key: event.key, event, value: Object.fromEntries(values) });
  }
  return answers;
}
