import { VERBOSE } from './errors.js';
import { check } from './options.js';

/** Milliseconds, or a number with a unit: `'250ms'`, `'5s'`, `'1.5m'`, `'1h'`, `'7d'`. A day is 24 hours. */
export type Duration = number | `${number}${'ms' | 's' | 'm' | 'h' | 'd'}`;

const UNITS: Record<string, number> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };

/** Converts an option to whole milliseconds, `least` or more. `-Infinity` allows either sign. */
export function toMillis(where: string, name: string, duration: Duration, least = 0): number {
  let millis = duration;
  if (typeof duration === 'string') {
    const [, amount, unit = ''] = /^(-?[\d.]+(?:e[+-]?\d+)?)(ms|s|m|h|d)$/.exec(duration) ?? [];
    // Rounding to 15 digits makes '1.1s' 1100 rather than 1100.0000000000002.
    millis = Number((Number(amount) * (UNITS[unit] ?? NaN)).toPrecision(15));
  }
  const bound = VERBOSE && least > -Infinity ? `, ${least} or more` : '';
  const expected =
    VERBOSE && `a duration in whole milliseconds${bound}, such as 500, '5s', '2m', '1h' or '7d'`;
  check(Number.isSafeInteger(millis) && (millis as number) >= least, where, name, expected, duration);
  return millis as number;
}

/** The same for a span that may be endless: absent or `Infinity` gives `Infinity`. */
export function toMillisOrNever(
  where: string,
  name: string,
  duration: Duration | undefined,
  least = 1,
): number {
  return duration === undefined || duration === Infinity ? Infinity : toMillis(where, name, duration, least);
}
