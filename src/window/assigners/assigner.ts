import type { Key, Keyed } from '../../common/keys.js';
import type { TimeWindow } from '../boundaries.js';
import type { Evictor } from '../triggers/evictor.js';
import type { Trigger } from '../triggers/trigger.js';

/** One firing of one key's window. Its timestamp is the window's last millisecond, whenever it fires. */
export interface WindowResult<K, V, W = TimeWindow> extends Keyed<K, V> {
  window: W;
  /** Whether it fired before the watermark closed the window, as it did so, or afterwards. */
  timing: 'early' | 'onTime' | 'late';
}

/**
 * Says which windows an event belongs to. In a job windows are stored, so they must be plain data.
 *
 * @example
 * ```ts
 * const byTens: Assigner<number, { from: number }> = {
 *   assign: (n) => [{ from: Math.floor(n / 10) * 10 }],
 *   identify: (window) => window.from,
 *   closesAt: () => Infinity,
 * };
 * ```
 */
export interface Assigner<T = unknown, W = TimeWindow> {
  /** The event's windows: one, several or none. On a stream without time, `timestamp` is not finite. */
  assign(value: T, timestamp: number): readonly W[];
  /** Tells a key's windows apart: two with equal keys are the same window. */
  identify(window: W): Key;
  /** The watermark that closes the window, which is `end - 1` for a span of time. `Infinity` waits for a flush. */
  closesAt(window: W): number;
  /** Lets a key's windows grow together, as sessions do. Make it with `mergeNeighbors`. */
  readonly merging?: Merging<W> | undefined;
  /** The trigger to use if the operator is given none. Default: `eventTimeTrigger()`. */
  readonly trigger?: Trigger<T, W> | undefined;
  /** The evictor to use if the operator is given none. */
  readonly evictor?: Evictor<unknown, W> | undefined;
  /** Makes an event without a timestamp a `NO_TIME` error. */
  readonly needsTime?: boolean | undefined;
  /** Says what the windows mean, as `'tumbling(60000)'`. A job refuses state that was stored under another name. */
  readonly name?: string | undefined;
}

/** Says which windows of one key become one. */
export interface MergeRule<W> {
  /** Orders windows, as for `Array.prototype.sort`. Two that compare equal always become one. */
  compare(this: void, a: W, b: W): number;
  /**
   * The window that replaces two neighbours, or `undefined` to leave them apart. It must sort with one of them or
   * between them. Change neither; return `earlier` itself if it already covers `later`.
   */
  merge(this: void, earlier: W, later: W): W | undefined;
}

/** What `mergeNeighbors` makes of a rule. */
export interface Merging<W> extends MergeRule<W> {
  /** Not part of the API. It travels with the rule, so that a bundle without merging windows leaves it out. */
  readonly machinery: object;
}
