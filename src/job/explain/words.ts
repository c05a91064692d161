import { show } from '../../common/errors.js';
import type { TimeWindow } from '../../window/boundaries.js';

/** From 1973 to the end of `Date`. Anything else is more likely a test's number than a date. */
const isDate = (time: number): boolean => time >= 1e11 && time <= 8.64e15;

export const dated = (time: number): string =>
  isDate(time) ? new Date(time).toISOString().replace('.000Z', 'Z') : String(time);

/** In UTC, and without the date if that is today's. */
export function instant(time: number): string {
  if (time === Infinity) return 'the end of the input';
  return dated(time).replace(new Date().toISOString().slice(0, 11), '');
}

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

export function span(millis: number): string {
  const [unit, size] = UNITS.find(([, length]) => millis >= length) ?? ['ms', 1];
  return `${Number((millis / size).toFixed(1))} ${unit}`;
}

export function windowName(window: unknown): string {
  const { start, end } = (window ?? {}) as Partial<TimeWindow>;
  if (typeof start !== 'number' || typeof end !== 'number') return `window ${show(window)}`;
  return end === Infinity ? 'global window' : `window [${instant(start)}, ${instant(end)})`;
}

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** The first few, as a message would show them. */
export function listed(values: readonly unknown[], most = 5): string {
  const rest = values.length > most ? ` and ${values.length - most} more` : '';
  return `${values
    .slice(0, most)
    .map((value) => show(value))
    .join(', ')}${rest}`;
}
