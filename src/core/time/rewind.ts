import { VERBOSE } from '../../common/errors.js';
import { hasRunAhead } from '../runtime/channel.js';
import type { Context } from '../runtime/engine.js';

/** How far event time may be beyond the clock, unless `maxAhead` says otherwise. */
export const MAX_AHEAD = 3_600_000;

export const ranAhead = (watermark: number, now: number): string | false =>
  VERBOSE &&
  `the watermark is ${watermark - now} ms ahead of the clock, which must have been wrong. Event time starts again.`;

/** Starts event time again, early enough for any disorder, if it is too far beyond both the clock and an event. */
export function rewindIfAhead(
  context: Context<never>,
  timestamp: number,
  maxAhead: number,
  maxDelay: number,
): void {
  const now = context.now();
  if (!hasRunAhead(context.watermark, timestamp, now, maxAhead)) return;
  context.warn('rewind', ranAhead(context.watermark, now), context.watermark);
  context.rewind(Math.min(timestamp, now) - maxAhead - maxDelay - 1, maxAhead);
}
