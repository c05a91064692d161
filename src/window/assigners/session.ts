import { type Duration, toMillis } from '../../common/duration.js';
import type { TimeWindow } from '../boundaries.js';
import { mergeNeighbors } from '../general/merging.js';
import { fastPaths } from '../plan.js';
import { SessionEngine } from '../slicing/session-engine.js';
import { openOnSessions } from '../slicing/to-panes.js';
import type { Assigner } from './assigner.js';
import { timeAssigner } from './tumbling.js';

/**
 * Bursts of activity. Each event opens `[timestamp, timestamp + gap)`, and a key's windows that overlap or touch
 * become one, so events exactly `gap` apart share a session. The gap may depend on the event.
 *
 * @example
 * ```ts
 * windowBy(session(10), count()); // events at 0, 10 and 21 give [0, 20) = 2 and [21, 31) = 1
 * ```
 */
export function session<T>(gap: Duration | ((event: T) => Duration)): Assigner<T> {
  const fixed = typeof gap === 'function' ? undefined : toMillis('session', 'gap', gap, 1);
  const gapOf = (event: T): number =>
    fixed ?? toMillis('session', "each event's gap", (gap as (event: T) => Duration)(event), 1);
  const name = `session(${fixed ?? 'per event'})`;
  const assigner = {
    ...timeAssigner<T>(name, (event, start) => [{ start, end: start + gapOf(event) }]),
    merging: mergeNeighbors<TimeWindow>({ compare: (a, b) => a.start - b.start, merge: cover }),
  };
  fastPaths.set(assigner, (_, simple, isNamed) => {
    if (isNamed || simple?.lateness !== 0 || simple.fold.lists === true) return simple && openOnSessions;
    return (context, plan) => new SessionEngine(context, plan, gapOf as (event: unknown) => number);
  });
  return assigner;
}

function cover(earlier: TimeWindow, later: TimeWindow): TimeWindow | undefined {
  if (later.start > earlier.end) return undefined;
  return later.end > earlier.end ? { start: earlier.start, end: later.end } : earlier;
}
