import { VERBOSE } from './errors.js';
import { check } from './options.js';

export const DAY = 86_400_000;

/** How far a zone's clocks are ahead of UTC at an instant, in milliseconds. */
export type OffsetAt = (time: number) => number;

/** Each call of the result asks `Intl`, which takes microseconds. */
export function offsetsOf(where: string, timeZone: string): OffsetAt {
  let format: Intl.DateTimeFormat | undefined;
  try {
    format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    // Reported below.
  }
  const expected = VERBOSE && "a time zone that Intl knows, such as 'Europe/Paris' or 'UTC'";
  check(typeof timeZone === 'string' && !!format, where, 'timeZone', expected, timeZone);
  return (time) => {
    const [, sign, clock = '00:00'] = /GMT([+−-])(.+)/.exec(format.format(time)) ?? [];
    return (sign === '+' ? 1 : -1) * Date.parse(`1970-01-01T${clock}Z`);
  };
}

/**
 * The first instant at which a zone's clocks show `reading` or later, where `reading` is written as if it were UTC.
 * So a reading that is repeated gives its first time, and one that is skipped gives the moment of the jump.
 */
export function firstInstant(offsetAt: OffsetAt, reading: number): number {
  // No offset is as much as a day, so this one was in force before the reading was reached.
  const before = offsetAt(reading - DAY);
  let reached = reading - before;
  const after = offsetAt(reached);
  if (after === before) return reached;
  let notYet = reading - after;
  if (offsetAt(notYet) === after) return notYet;
  while (reached - notYet > 1) {
    const middle = notYet + Math.floor((reached - notYet) / 2);
    if (offsetAt(middle) === after) reached = middle;
    else notYet = middle;
  }
  return reached;
}
