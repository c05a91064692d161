import { checkCount } from '../../common/options.js';
import { countEvictor } from '../triggers/evictor.js';
import { countTrigger, purging } from '../triggers/triggers.js';
import type { Assigner } from './assigner.js';

/**
 * One window for each key, `[-Infinity, Infinity)`. It needs no timestamps, and fires only if given a trigger.
 *
 * @example
 * ```ts
 * windowBy(globalWindow(), count(), { trigger: countTrigger(2) }); // 2, 4, 6, …
 * ```
 */
export function globalWindow(): Assigner {
  return {
    name: 'globalWindow',
    assign: () => [{ start: -Infinity, end: Infinity }],
    identify: () => null,
    closesAt: () => Infinity,
    trigger: { name: 'never', onElement: () => 'continue' },
  };
}

/**
 * Every `size` events of a key or, given `slide`, its last `size` events after every `slide`. As in Flink, an
 * incomplete window does not fire when the input ends.
 *
 * @example
 * ```ts
 * of(1, 2, 3, 4, 5).pipe(windowAll(countWindow(3, 2), collect())); // [1, 2], then [2, 3, 4]
 * ```
 */
export function countWindow(size: number, slide?: number): Assigner {
  checkCount('countWindow', 'size', size);
  if (slide === undefined)
    return { ...globalWindow(), name: `countWindow(${size})`, trigger: purging(countTrigger(size)) };
  checkCount('countWindow', 'slide', slide);
  const name = `countWindow(${size}, ${slide})`;
  return { ...globalWindow(), name, trigger: countTrigger(slide), evictor: countEvictor(size) };
}
