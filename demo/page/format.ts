import { DAY, HOUR, MINUTE } from '../events.js';

const formatter = (options: Intl.DateTimeFormatOptions) => {
  const format = new Intl.DateTimeFormat('en-GB', options);
  return (time: number): string => format.format(time);
};

export const toDate = formatter({ dateStyle: 'medium' });
export const toMinute = formatter({ timeStyle: 'short' });
export const toSecond = formatter({ timeStyle: 'medium' });
export const toDateAndMinute = (time: number): string => `${toDate(time)}, ${toMinute(time)}`;
export const toDateAndSecond = (time: number): string => `${toDate(time)}, ${toSecond(time)}`;

export const TIME_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const cents = new Intl.NumberFormat('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const toFigure = (number: number): string => whole.format(number);
export const toAmount = (number: number): string => cents.format(number);
export const toCount = (number: number, noun: string): string =>
  `${toFigure(number)} ${noun}${number === 1 ? '' : 's'}`;

const UNITS = [
  [DAY, 'day', 'd'],
  [HOUR, 'hour', 'h'],
  [MINUTE, 'minute', 'min'],
] as const;

/** The largest that divides it. */
const unitOf = (millis: number) =>
  UNITS.find(([size]) => millis > 0 && millis % size === 0) ?? ([1000, 'second', 's'] as const);

/** As in "20 s" or "2 h". */
export function toSpan(millis: number): string {
  const [size, , symbol] = unitOf(millis);
  return `${toFigure(millis / size)} ${symbol}`;
}

/** What follows "per", as in "minute" or "2 hours". */
export function toPeriod(millis: number): string {
  const [size, name] = unitOf(millis);
  return millis === size ? name : toCount(millis / size, name);
}
