import { errorOf, show, VERBOSE } from '../common/errors.js';
import type { Keyed } from '../common/keys.js';
import type { Context } from '../core/runtime/engine.js';
import { hasClosed } from '../window/boundaries.js';
import { bucketOf, isExpired, type Lane } from './lanes.js';

const BEHIND =
  'answered an event behind the watermark, though the oldest buckets of its span may be gone. ' +
  'Raise maxDelay to keep them longer; that does not delay these results.';

/** Gives the test of whether an event gets an answer. It passes one that is late for every lane to `onLate`. */
export function admission<K, T>(
  context: Context<never>,
  lanes: readonly Lane<T>[],
  onLate: ((event: Keyed<K, T>) => void) | undefined,
): (event: Keyed<K, T>, timestamp: number) => boolean {
  const isLate = (timestamp: number): boolean =>
    lanes.every((lane) => isExpired(lane, bucketOf(lane, timestamp), context.watermark));

  return (event, timestamp) => {
    if (timestamp === Infinity) {
      const problem = `the event ${show(event.value)} is stamped with the end of time, as a global window's results are.`;
      const cure = 'Give it a time with withWatermark or withProcessingTime.';
      throw errorOf(
        'INVALID_TIMESTAMP',
        VERBOSE && `${context.label}: ${problem} ${cure}`,
        context.label,
        event.value,
      );
    }
    if (!hasClosed(timestamp, context.watermark)) return true;
    if (isLate(timestamp)) {
      context.late(event, onLate);
      return false;
    }
    context.warn('behind', BEHIND);
    return true;
  };
}
