import type { OperatorFunction } from 'rxjs';
import { type Duration, toMillisOrNever } from '../common/duration.js';
import { VERBOSE } from '../common/errors.js';
import { isKey, type Key } from '../common/keys.js';
import { check } from '../common/options.js';
import type { StateOptions } from '../core/runtime/engine.js';
import { checkStateOptions, stateful } from '../core/rxjs/stateful.js';
import type { Assigner, WindowResult } from './assigners/assigner.js';
import type { TimeWindow } from './boundaries.js';
import { FillEngine, migrateHeld } from './fill-engine.js';
import { fastPaths, slidingWindows } from './plan.js';

export interface FillOptions<K> extends StateOptions {
  /** Stops filling in for a key this long after its last result. Default: never. */
  keep?: Duration | undefined;
  /** Keys to fill in for from the first watermark on and for ever, even if they never have a result. */
  keys?: readonly K[] | undefined;
}

/**
 * Follows `windowBy` or `windowAll`, and takes the same `tumbling`, `sliding` or `calendar`. As each window closes,
 * it gives `empty` to every key that had a result in an earlier window and has none in this one.
 *
 * @example
 * ```ts
 * const tens = tumbling(10);
 * of(1, 35).pipe(withWatermark({ timestamp: (t) => t }), windowAll(tens, count()), fillWindows(tens, 0)); // 1, 0, 0, 1
 * ```
 */
export function fillWindows<K extends Key, V, E>(
  assigner: Assigner,
  empty: E,
  options: FillOptions<NoInfer<K>> = {},
): OperatorFunction<WindowResult<K, V>, WindowResult<K, V | E>> {
  const name = 'fillWindows';
  checkStateOptions(name, options, ['keep', 'keys']);
  const isRegular = fastPaths.has(assigner) && !assigner.merging;
  check(
    isRegular,
    name,
    'assigner',
    VERBOSE && 'made by tumbling, sliding or calendar',
    assigner?.name ?? assigner,
  );
  const keep = toMillisOrNever(name, 'keep', options.keep, 0);
  const { keys = [] } = options;
  check(
    Array.isArray(keys) && keys.every((key) => isKey(key)),
    name,
    'keys',
    VERBOSE && 'an array of keys',
    keys,
  );
  const firstOpenAt =
    slidingWindows.get(assigner) ??
    ((watermark: number) => assigner.assign(undefined, Math.floor(watermark) + 1)[0] as TimeWindow);

  return stateful<WindowResult<K, V>, WindowResult<K, V | E>>(({ lateness }) => ({
    name,
    options,
    kind: `${name} ${assigner.name}`,
    keyed: true,
    needsTime: true,
    comparesTimes: true,
    lateness,
    migrate: migrateHeld,
    open: (context) => new FillEngine(context, { firstOpenAt, empty, keep, keys }),
  }));
}
