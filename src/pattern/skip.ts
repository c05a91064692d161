import type { Skip, Stage } from './plan.js';
import { type Arrival, byTime, type Step, Trail } from './trail.js';

/** Tells by its first event whether a match, partial or complete, is discarded now that `match` has been emitted. */
export function skippedBy(match: Step, stages: readonly Stage[], skip: Skip): (first: Arrival) => boolean {
  if (!('stage' in skip)) {
    const lastSkipped = skip.type === 'skipToNext' ? match.start : match.event;
    return (first) => byTime(first, lastSkipped) <= 0;
  }
  const last = new Trail(stages, match).lastStep(skip.stage);
  const firstKept = skip.type === 'skipToFirst' ? last?.entry : last;
  return (first) => firstKept !== undefined && byTime(first, firstKept.event) < 0;
}
