import { errorOf, show, VERBOSE } from '../../common/errors.js';
import { check, checkChoice, checkOptions } from '../../common/options.js';
import { DAY, firstInstant, offsetsOf } from '../../common/time-zone.js';
import type { Assigner } from './assigner.js';
import { backToBack } from './tumbling.js';

export interface CalendarOptions {
  /** An IANA name, such as `'Europe/Paris'`. Default: the zone of the machine that runs it. */
  timeZone?: string | undefined;
  /** For weeks alone. Default: `'monday'`. */
  weekStartsOn?:
    'monday' | 'tuesday' | 'wednesday' | 'thursday' | 'friday' | 'saturday' | 'sunday' | undefined;
}

/** Numbers the days, weeks or months. Its times are readings of the local clock, written as if they were UTC. */
interface Periods {
  indexAt(reading: number): number;
  startOf(index: number): number;
}

const UNITS = ['day', 'week', 'month'];
const WEEKDAYS = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'];

/** Some months short of where `Date` ends, so that a whole window fits. */
const MAX_TIME = 8.63999e15;

/** How many boundaries an assigner remembers before it starts afresh: 270 years of days. */
const MAX_BOUNDARIES = 100_000;

/**
 * Windows of one local day, week or month. Each starts at the first instant of its first date, so a day may last
 * 23 or 25 hours, or start at 01:00 where midnight is skipped. Its `start` and `end` are epoch milliseconds.
 *
 * @example
 * ```ts
 * windowBy(calendar('week', { timeZone: 'America/New_York', weekStartsOn: 'sunday' }), count());
 * ```
 */
export function calendar(unit: 'day' | 'week' | 'month', options: CalendarOptions = {}): Assigner {
  check(UNITS.includes(unit), 'calendar', 'unit', VERBOSE && "'day', 'week' or 'month'", unit);
  checkOptions('calendar', options, unit === 'week' ? ['timeZone', 'weekStartsOn'] : ['timeZone']);
  const { timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone, weekStartsOn = 'monday' } = options;
  checkChoice('calendar', 'weekStartsOn', weekStartsOn, WEEKDAYS);
  const offsetAt = offsetsOf('calendar', timeZone);
  const periods = periodsOf(unit, WEEKDAYS.indexOf(weekStartsOn));
  const name = `calendar(${unit}, ${timeZone}${unit === 'week' ? `, ${weekStartsOn}` : ''})`;
  const boundaries = new Map<number, number>();

  function boundary(index: number): number {
    let time = boundaries.get(index);
    if (time !== undefined) return time;
    if (boundaries.size === MAX_BOUNDARIES) boundaries.clear();
    boundaries.set(index, (time = firstInstant(offsetAt, periods.startOf(index))));
    return time;
  }

  return backToBack(name, (timestamp) => {
    if (Math.abs(timestamp) > MAX_TIME) {
      const problem = `the timestamp ${show(timestamp)} is beyond the calendar. Give epoch milliseconds.`;
      throw errorOf('INVALID_TIMESTAMP', VERBOSE && `${name}: ${problem}`, name, timestamp);
    }
    // The period in UTC is at most one off, or two where a day was skipped.
    let index = periods.indexAt(timestamp);
    while (boundary(index) > timestamp) index--;
    while (boundary(index + 1) <= timestamp) index++;
    return { start: boundary(index), end: boundary(index + 1) };
  });
}

function periodsOf(unit: string, weekday: number): Periods {
  if (unit === 'month') {
    return {
      indexAt(reading) {
        const date = new Date(reading);
        return (date.getUTCFullYear() - 1970) * 12 + date.getUTCMonth();
      },
      startOf: (index) => Date.UTC(1970, index),
    };
  }
  const length = unit === 'week' ? 7 * DAY : DAY;
  // The epoch was three days after a Monday.
  const origin = (weekday - 3) * DAY;
  return {
    indexAt: (reading) => Math.floor((reading - origin) / length),
    startOf: (index) => origin + index * length,
  };
}
