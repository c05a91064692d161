import { type Duration, toMillis } from '../../common/duration.js';
import { checkOptions } from '../../common/options.js';
import { lastMillisecond, type TimeWindow } from '../boundaries.js';
import { checkFinite, fastPaths } from '../plan.js';
import { openTumbling } from '../slicing/tumbling-engine.js';
import type { Assigner } from './assigner.js';

export interface OffsetOptions {
  /** Shifts the windows, which are otherwise aligned to the epoch. It may be negative. */
  offset?: Duration | undefined;
}

/**
 * Windows of one size, back to back. `[0, 10)` takes the timestamps 0 to 9, and fires at the watermark 9.
 *
 * @example
 * ```ts
 * windowBy(tumbling('1h', { offset: '15m' }), count()); // 0:15 to 1:15, 1:15 to 2:15, …
 * ```
 */
export function tumbling(size: Duration, options: OffsetOptions = {}): Assigner {
  const length = toMillis('tumbling', 'size', size, 1);
  const offset = toOffset('tumbling', options, length);
  return backToBack(`tumbling(${length}${offset ? `, ${offset}` : ''})`, (timestamp) => {
    const start = alignDown(timestamp, length, offset);
    return { start, end: start + length };
  });
}

/** An assigner of windows that cover all time without overlap. They run on the sliced engine where they can. */
export function backToBack(name: string, windowAt: (timestamp: number) => TimeWindow): Assigner {
  const assigner = timeAssigner(name, (_, timestamp) => [windowAt(timestamp)]);
  fastPaths.set(
    assigner,
    (_, simple) => simple && ((context, plan) => openTumbling(context, plan, windowAt)),
  );
  return assigner;
}

/** An assigner of spans of time, of which a key has at most one for each start. */
export function timeAssigner<T>(name: string, assign: Assigner<T>['assign']): Assigner<T> {
  return {
    name,
    needsTime: true,
    assign(value, timestamp) {
      checkFinite(name, value, timestamp);
      return assign(value, timestamp);
    },
    identify: (window) => window.start,
    closesAt: lastMillisecond,
  };
}

/** The option as a number from 0 up to `period`. */
export function toOffset(where: string, options: OffsetOptions, period: number): number {
  checkOptions(where, options, ['offset']);
  const offset = toMillis(where, 'offset', options.offset ?? 0, -Infinity);
  return offset - alignDown(offset, period, 0);
}

/** The latest time, at or before `time`, that is `offset` plus a multiple of `period`. */
export function alignDown(time: number, period: number, offset: number): number {
  return Math.floor((time - offset) / period) * period + offset;
}
