import { VERBOSE } from '../../common/errors.js';
import { check, checkOptions } from '../../common/options.js';

/** The `error` option of a sketch. The bounds keep it from being useless, or huge. */
export function errorOption(
  where: string,
  options: { error?: number | undefined },
  fallback: number,
): number {
  checkOptions(where, options, ['error']);
  const { error = fallback } = options;
  const ok = typeof error === 'number' && error >= 0.001 && error <= 0.1;
  check(ok, where, 'error', VERBOSE && 'a fraction from 0.001 to 0.1', error);
  return error;
}

/** The numbers of two sorted lists, in order and without repeats. */
export function unite(a: readonly number[], b: readonly number[]): number[] {
  const all: number[] = [];
  let next = 0;
  for (const number of b) {
    while (next < a.length && (a[next] as number) < number) all.push(a[next++] as number);
    if (a[next] !== number) all.push(number);
  }
  while (next < a.length) all.push(a[next++] as number);
  return all;
}

/** Whether it is a list of whole numbers from `least` to `most`, in order and without repeats. */
export function isRising(list: unknown, least: number, most: number): list is number[] {
  if (!Array.isArray(list)) return false;
  let last = least - 1;
  for (const number of list as number[]) {
    if (!Number.isInteger(number) || number <= last) return false;
    last = number;
  }
  return last <= most;
}
