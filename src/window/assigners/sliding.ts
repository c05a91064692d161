import { type Duration, toMillis } from '../../common/duration.js';
import type { TimeWindow } from '../boundaries.js';
import { checkWindowCount, fastPaths, slidingWindows } from '../plan.js';
import { firstWindowAfter, SlidingEngine } from '../slicing/sliding-engine.js';
import { openOnSlices } from '../slicing/to-panes.js';
import type { Assigner } from './assigner.js';
import { alignDown, type OffsetOptions, timeAssigner, toOffset } from './tumbling.js';

/**
 * Windows of one `size`, of which one starts every `slide`. With the default trigger and a `commutative` aggregator
 * that merges, an event costs one update however many windows it is in. Otherwise it may be in at most 10,000.
 *
 * @example
 * ```ts
 * windowBy(sliding(10, 5), count()); // an event at 7 is in [0, 10) and [5, 15)
 * ```
 */
export function sliding(size: Duration, slide: Duration, options: OffsetOptions = {}): Assigner {
  const length = toMillis('sliding', 'size', size, 1);
  const step = toMillis('sliding', 'slide', slide, 1);
  const offset = toOffset('sliding', options, step);

  const assigner = timeAssigner(
    `sliding(${length}, ${step}${offset ? `, ${offset}` : ''})`,
    (_, timestamp) => {
      const windows: TimeWindow[] = [];
      for (let start = alignDown(timestamp, step, offset); start + length > timestamp; start -= step)
        windows.push({ start, end: start + length });
      return windows;
    },
  );
  const grid = { size: length, slide: step, offset };
  slidingWindows.set(assigner, (watermark) => {
    const start = firstWindowAfter(watermark, grid);
    return { start, end: start + length };
  });
  fastPaths.set(assigner, (where, simple, isNamed) => {
    if (!isNamed && simple?.fold.commutative && simple.fold.merge)
      return (context, plan) => new SlidingEngine(context, plan, grid);
    checkWindowCount(where, Math.ceil(length / step));
    return simple && openOnSlices;
  });
  return assigner;
}
