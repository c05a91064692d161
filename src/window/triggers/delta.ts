import { errorOf, show, VERBOSE } from '../../common/errors.js';
import { check, checkFunction } from '../../common/options.js';

/** Checks the arguments of a delta trigger or evictor. A `NaN` would compare as false, and so go unnoticed. */
export function checkedDelta<T>(
  where: string,
  threshold: number,
  delta: (a: T, b: T) => number,
): (a: T, b: T) => number {
  check(Number.isFinite(threshold), where, 'threshold', VERBOSE && 'a finite number', threshold);
  checkFunction(where, 'delta', delta);
  return (a, b) => {
    const distance = delta(a, b);
    if (typeof distance === 'number' && !Number.isNaN(distance)) return distance;
    const problem = `delta gave ${show(distance)} for ${show(a)} and ${show(b)}`;
    throw errorOf(
      'INVALID_NUMBER',
      VERBOSE && `${where}: ${problem}. Return a number.`,
      where,
      distance,
      a,
      b,
    );
  };
}
