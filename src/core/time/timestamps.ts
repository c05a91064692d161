/** The range of `Date`, on either side of 1970. */
const MAX_TIME = 8.64e15;

const ISO_8601 = /^(\d{4}-\d\d-(\d\d))[T ](\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?)(?:Z|([+-]\d\d)(?::?(\d\d))?)$/i;

/** Whole epoch milliseconds, or `NaN` for anything that does not name one instant. */
export function toTimestamp(time: unknown): number {
  if (typeof time === 'number') return Math.abs(time) <= MAX_TIME ? Math.floor(time) : NaN;
  if (time instanceof Date) return time.getTime();
  const match = typeof time === 'string' && ISO_8601.exec(time);
  if (!match) return NaN;
  const [, date = '', day, clock = '', hours = '+00', minutes = '00'] = match;
  // Date.parse would read 30 February as a day in March.
  if (new Date(date).getUTCDate() !== Number(day)) return NaN;
  return Date.parse(`${date}T${clock.replace(',', '.')}${hours}:${minutes}`);
}

/** As milliseconds, these are days in early 1970. As seconds, they are the years 1985 to 2128. */
export function looksLikeSeconds(timestamp: number): boolean {
  return timestamp >= 5e8 && timestamp < 5e9;
}
