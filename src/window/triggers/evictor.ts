import { type Duration, toMillis } from '../../common/duration.js';
import { checkChoice, checkCount, checkOptions } from '../../common/options.js';
import type { TimeWindow } from '../boundaries.js';
import { checkedDelta } from './delta.js';

/** An event with its time. On a stream without time, `timestamp` is not finite. */
export interface Timestamped<T> {
  readonly value: T;
  readonly timestamp: number;
}

/**
 * Removes events from a window for good, each time that it fires. Each function gets the elements in order of
 * arrival, changes none of them, and returns those to keep.
 *
 * @example
 * ```ts
 * const dropOdd: Evictor<number> = { before: (elements) => elements.filter(({ value }) => value % 2 === 0) };
 * ```
 */
export interface Evictor<T = unknown, W = TimeWindow> {
  /** Runs before the result is computed. */
  before?(elements: readonly Timestamped<T>[], window: W): readonly Timestamped<T>[];
  /** Runs after the result is computed. */
  after?(elements: readonly Timestamped<T>[], window: W): readonly Timestamped<T>[];
  /** Makes an event without a timestamp a `NO_TIME` error. */
  readonly needsTime?: boolean | undefined;
}

export interface EvictorOptions {
  /** Whether to evict before the result is computed, or after. Default: `'before'`. */
  when?: 'before' | 'after' | undefined;
}

/**
 * Keeps the last `count` events to arrive.
 *
 * @example
 * ```ts
 * windowBy(tumbling('1m'), mean((e) => e.ms), { evictor: countEvictor(100) });
 * ```
 */
export function countEvictor<T = never>(count: number, options: EvictorOptions = {}): Evictor<T, unknown> {
  checkCount('countEvictor', 'count', count);
  return evictor('countEvictor', options, (elements) =>
    elements.length > count ? elements.slice(-count) : elements,
  );
}

/**
 * Keeps the events that are less than `span` older than the window's newest.
 *
 * @example
 * ```ts
 * windowBy(globalWindow(), count(), { trigger: countTrigger(1), evictor: timeEvictor('10s') });
 * ```
 */
export function timeEvictor<T = never>(span: Duration, options: EvictorOptions = {}): Evictor<T, unknown> {
  const millis = toMillis('timeEvictor', 'span', span, 1);
  const recent = evictor<T>('timeEvictor', options, (elements) => {
    const newest = elements.reduce((time, { timestamp }) => Math.max(time, timestamp), -Infinity);
    return elements.filter(({ timestamp }) => timestamp > newest - millis);
  });
  return { ...recent, needsTime: true };
}

/**
 * Keeps the events whose `delta` from the last to arrive is less than `threshold`.
 *
 * @example
 * ```ts
 * windowBy(tumbling('1m'), collect(), { evictor: deltaEvictor(5, (e, last) => Math.abs(e.price - last.price)) });
 * ```
 */
export function deltaEvictor<T>(
  threshold: number,
  delta: (value: T, last: T) => number,
  options: EvictorOptions = {},
): Evictor<T, unknown> {
  const measure = checkedDelta('deltaEvictor', threshold, delta);
  return evictor('deltaEvictor', options, (elements) => {
    const last = elements.at(-1);
    return last ? elements.filter(({ value }) => measure(value, last.value) < threshold) : elements;
  });
}

function evictor<T>(
  where: string,
  options: EvictorOptions,
  keep: (elements: readonly Timestamped<T>[]) => readonly Timestamped<T>[],
): Evictor<T, unknown> {
  checkOptions(where, options, ['when']);
  checkChoice(where, 'when', options.when, ['before', 'after']);
  return { [options.when ?? 'before']: keep };
}
