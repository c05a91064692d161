import { VERBOSE } from './errors.js';
import { check } from './options.js';

export const DAY = 86_400_000;

/** How far a zone's clocks are ahead of UTC at an instant, in milliseconds. */
export type OffsetAt = (time: number) => number;

/** Each call of the result asks `Intl`, which takes microseconds. */
export function offsetsOf(where: string, timeZone: string): OffsetAt {
  const format = formatFor(timeZone);
  const expected = VERBOSE && "a time zone that Intl knows, such as 'Europe/Paris' or 'UTC'";
  check(format !== undefined, where, 'timeZone', expected, timeZone);
  return (time) => {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+−-])(\d+):(\d+)(?::(\d+))?/.exec(format.format(time)) ?? [];
    return (sign === '+' ? 1000 : -1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  };
}

function formatFor(timeZone: string): Intl.DateTimeFormat | undefined {
  if (typeof timeZone !== 'string') return undefined;
  try {
    return new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    return undefined;
  }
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
