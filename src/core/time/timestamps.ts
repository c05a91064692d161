import { DAY, offsetsOf } from '../../common/time-zone.js';

/** The range of `Date`, on either side of 1970. */
const MAX_TIME = 8.64e15;

const ISO_8601 = /^(\d{4}-\d\d-(\d\d))[T ](\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?)(Z|([+-]\d\d)(?::?(\d\d))?)?$/i;

/** Fewer digits may be a year or a date. */
const EPOCH = /^\d{10,}$/;

/**
 * Gives the instant at which a zone's clocks first show a time, which is written as if it were UTC. A time that they
 * skip is read by the offset before the jump, as in Java and Temporal.
 */
export type Zone = (reading: number) => number;

export function zoneOf(where: string, timeZone: string | undefined): Zone | undefined {
  if (timeZone === undefined) return undefined;
  const offsetAt = offsetsOf(where, timeZone);
  // Asking is slow, and the next event is most likely of the same minute.
  let minute = NaN;
  let offset = 0;
  return (reading) => {
    const itsMinute = Math.floor(reading / 60_000);
    if (itsMinute !== minute) {
      minute = itsMinute;
      // No offset is as much as a day, so this one was in force before the reading was reached.
      const before = offsetAt(reading - DAY);
      const after = offsetAt(reading - before);
      offset = offsetAt(reading - after) === after ? after : before;
    }
    return reading - offset;
  };
}

/** Whole epoch milliseconds, or `NaN` for anything that does not name one instant. */
export function toTimestamp(time: unknown, zone?: Zone): number {
  if (typeof time === 'number') return Math.abs(time) <= MAX_TIME ? Math.floor(time) : NaN;
  // A date of another realm fails `instanceof`.
  return typeof (time as Date | undefined)?.getTime === 'function'
    ? (time as Date).getTime()
    : parsed(time, zone);
}

function parsed(time: unknown, zone: Zone | undefined): number {
  const text = typeof time === 'string' ? time : '';
  if (typeof time === 'bigint' || EPOCH.test(text)) return toTimestamp(Number(time));
  const [, date = '', day, clock = '', offset, hours = '+00', minutes = '00'] = ISO_8601.exec(text) ?? [];
  // Date.parse would read 30 February as a day in March.
  if (new Date(date).getUTCDate() !== Number(day)) return NaN;
  const reading = Date.parse(`${date}T${clock.replace(',', '.')}${hours}:${minutes}`);
  return offset || Number.isNaN(reading) ? reading : (zone?.(reading) ?? NaN);
}

/** Whether it is a date and time that only lacks its offset. */
export function needsZone(time: unknown): boolean {
  return !Number.isNaN(toTimestamp(time, Number));
}
