// Where a span of time ends, and what the watermark has to reach for each thing to happen. All are Flink's rules.

/** The span `[start, end)`, in epoch milliseconds. */
export interface TimeWindow {
  start: number;
  end: number;
}

/** The time at which a span closes, and which its results have. */
export const lastMillisecond = (window: TimeWindow): number => window.end - 1;

/** A watermark rules out its own instant too. */
export const hasClosed = (closesAt: number, watermark: number): boolean => closesAt <= watermark;

/** When the state of what closes at this time is dropped. */
export const expiryOf = (closesAt: number, lateness: number): number => closesAt + lateness;

/** Whether a window, or an event that belongs to none and so closes at its own timestamp, comes too late. */
export const hasExpired = (closesAt: number, lateness: number, watermark: number): boolean =>
  expiryOf(closesAt, lateness) <= watermark;
