import { errorOf, show, type TidemarkError, VERBOSE } from '../../common/errors.js';
import { check, checkChoice, checkFunction, checkOptions } from '../../common/options.js';
import { type Aggregator, builtIn, checkAggregator, traitsOf } from './aggregator.js';
import { adaptParts } from './parts.js';

/** Wraps a selector so that nothing but a finite number reaches an accumulator. */
export function numeric<T>(where: string, selector: (value: T) => number): (value: T) => number {
  checkFunction(where, 'selector', selector);
  return (value) => {
    const number = selector(value);
    if (Number.isFinite(number)) return number;
    throw invalidNumber(where, number, value);
  };
}

function invalidNumber(where: string, number: unknown, value: unknown): TidemarkError {
  return errorOf(
    'INVALID_NUMBER',
    VERBOSE &&
      `${where}: the selector gave ${show(number)} for ${show(value)}, not a finite number. ` +
        'Convert it, filter such events out, or give a fallback with `??`.',
    where,
    number,
    value,
  );
}

type Amount = number | bigint;

const plus = (a: number, b: number): number => a + b;
const itself = <T>(value: T): T => value;

/** The number of values. */
export function count<T>(): Aggregator<T, unknown, number> {
  return builtIn<T, number, number>(
    { shape: 'count' },
    { create: () => 0, add: (total) => total + 1, merge: plus, result: itself, commutative: true },
  );
}

/**
 * The sum of a number or a `bigint` of each value. It is a `bigint` once one of them is, and the others must then be
 * whole. Of no values, the number 0.
 */
export function sum<T>(selector: (value: T) => number): Aggregator<T, unknown, number>;
export function sum<T>(selector: (value: T) => bigint): Aggregator<T, unknown, bigint>;
export function sum<T>(selector: (value: T) => number | bigint): Aggregator<T, unknown, number | bigint>;
export function sum<T>(selector: (value: T) => Amount): Aggregator<T, unknown, Amount> {
  checkFunction('sum', 'selector', selector);
  return builtIn<T, Amount, Amount>(
    { shape: 'sum' },
    {
      create: () => 0,
      add(total, value) {
        const amount = selector(value);
        if (Number.isFinite(amount) || typeof amount === 'bigint') return addAmounts(total, amount);
        throw invalidNumber('sum', amount, value);
      },
      merge: addAmounts,
      result: itself,
      commutative: true,
    },
  );
}

function addAmounts(a: Amount, b: Amount): Amount {
  return typeof a === 'number' && typeof b === 'number' ? a + b : exact(a) + exact(b);
}

function exact(amount: Amount): bigint {
  if (typeof amount === 'bigint' || Number.isSafeInteger(amount)) return BigInt(amount);
  const problem = `${amount} cannot be added to a bigint exactly`;
  throw errorOf(
    'INVALID_NUMBER',
    VERBOSE && `sum: ${problem}. Give a bigint for every event.`,
    'sum',
    amount,
  );
}

/** The arithmetic mean of a number of each value. Of no values, `NaN`. */
export function mean<T>(selector: (value: T) => number): Aggregator<T, unknown, number> {
  const select = numeric('mean', selector);
  type Sum = { total: number; count: number };
  const grow = (to: Sum, total: number, added: number): Sum => {
    to.total += total;
    to.count += added;
    return to;
  };
  return builtIn<T, Sum, number>(
    { shape: 'mean' },
    {
      create: () => ({ total: 0, count: 0 }),
      add: (to, value) => grow(to, select(value), 1),
      merge: (a, b) => grow(a, b.total, b.count),
      result: (of) => of.total / of.count,
      commutative: true,
    },
  );
}

/** The least number. Of no values, `Infinity`. */
export function min<T>(selector: (value: T) => number): Aggregator<T, unknown, number> {
  return extreme('min', selector, Math.min);
}

/** The greatest number. Of no values, `-Infinity`. */
export function max<T>(selector: (value: T) => number): Aggregator<T, unknown, number> {
  return extreme('max', selector, Math.max);
}

function extreme<T>(
  shape: string,
  selector: (value: T) => number,
  pick: (...numbers: number[]) => number,
): Aggregator<T, unknown, number> {
  const select = numeric(shape, selector);
  return builtIn<T, number, number>(
    { shape },
    {
      create: pick,
      add: (best, value) => pick(best, select(value)),
      merge: pick,
      result: itself,
      commutative: true,
    },
  );
}

/** The whole value with the least number. Of equals, the first to arrive, unless `tie` is `'last'`. */
export function minBy<T>(
  selector: (value: T) => number,
  options: { tie?: 'first' | 'last' } = {},
): Aggregator<T, unknown, T> {
  return extremeBy('minBy', -1, selector, options);
}

/** The whole value with the greatest number. Of equals, the first to arrive, unless `tie` is `'last'`. */
export function maxBy<T>(
  selector: (value: T) => number,
  options: { tie?: 'first' | 'last' } = {},
): Aggregator<T, unknown, T> {
  return extremeBy('maxBy', 1, selector, options);
}

function extremeBy<T>(
  shape: string,
  sign: number,
  selector: (value: T) => number,
  options: { tie?: 'first' | 'last' },
): Aggregator<T, unknown, T> {
  const select = numeric(shape, selector);
  checkOptions(shape, options, ['tie']);
  checkChoice(shape, 'tie', options.tie, ['first', 'last']);
  const lastWins = options.tie === 'last';
  type Best = { score: number; value: T } | undefined;
  const better = (a: Best, b: Best): Best =>
    !a || (b && (sign * b.score > sign * a.score || (lastWins && b.score === a.score))) ? b : a;
  return builtIn<T, Best, T>(
    { shape },
    {
      create: () => undefined,
      add: (best, value) => better(best, { score: select(value), value }),
      merge: better,
      result: (best) => best?.value as T,
    },
  );
}

/** Folds the values with a reducer, starting from the first. It must not change its arguments. */
export function reducing<T>(reducer: (previous: T, next: T) => T): Aggregator<T, unknown, T> {
  checkFunction('reducing', 'reducer', reducer);
  const add = (previous: T | undefined, next: T): T => {
    if (previous === undefined) return next;
    const result = reducer(previous, next);
    if (result !== undefined) return result;
    const problem = `the reducer returned undefined for ${show(previous)} and ${show(next)}`;
    throw errorOf(
      'INVALID_RESULT',
      VERBOSE && `reduce: ${problem}. Return the combined value.`,
      'reduce',
      previous,
      next,
    );
  };
  return builtIn<T, T | undefined, T>(
    { shape: 'reducing' },
    {
      create: () => undefined,
      add,
      merge: (a, b) => (b === undefined ? a : add(a, b)),
      result: (last) => last as T,
    },
  );
}

/** All the values, in order of arrival. */
export function collect<T>(): Aggregator<T, unknown, T[]> {
  const add = (values: T[], value: T): T[] => {
    values.push(value);
    return values;
  };
  return builtIn<T, T[], T[]>(
    { shape: 'collect', lists: true },
    { create: () => [], add, merge: (a, b) => b.reduce(add, a), result: (values) => [...values] },
  );
}

/**
 * Several aggregators at once, with their results by name. It can merge if all of them can.
 *
 * @example
 * ```ts
 * aggregate(combine({ orders: count(), revenue: sum((order) => order.price) })); // { orders: 2, revenue: 30 }
 * ```
 */
export function combine<T, R extends object, A = unknown>(
  // A mapped type infers one thing for each name, so the accumulators and the results have one each.
  aggregators: { [Name in keyof A]: { create(): A[Name] } } & {
    [Name in keyof R]: Aggregator<T, Name extends keyof A ? A[Name] : unknown, R[Name]>;
  },
): Aggregator<T, unknown, { [Name in keyof R]: R[Name] }> {
  const named = Object.entries<Aggregator<T, unknown, unknown>>(aggregators ?? {});
  check(
    named.length > 0,
    'combine',
    'aggregators',
    VERBOSE && 'an object with at least one aggregator',
    aggregators,
  );
  for (const [name, part] of named) checkAggregator('combine', name, part);
  // Accumulators go in order of name, so that reordering the fields does not mix up stored state.
  const names = named.map(([name]) => name).sort();
  const parts = named.map(([name, part]) => ({ name, part, slot: names.indexOf(name) }));
  const bySlot = parts.toSorted((a, b) => a.slot - b.slot);
  const listSlots = parts.filter(({ part }) => traitsOf(part).lists === true).map(({ slot }) => slot);
  // A copy of this takes even `__proto__` by plain assignment.
  const blank = Object.fromEntries<unknown>(named.map(([name]) => [name, undefined]));
  const merge = (a: unknown[], b: unknown[]): unknown[] => {
    for (const { part, slot } of parts) a[slot] = part.merge?.(a[slot], b[slot]);
    return a;
  };
  const combined: Aggregator<T, unknown, R> = builtIn<T, unknown[], R>(
    {
      shape: `combine(${bySlot.map(({ name, part }) => `${name}: ${traitsOf(part).shape}`).join(', ')})`,
      parts: named,
      adapt: (stored, definition) => adaptParts(combined, stored, definition),
      lists: listSlots.length > 0 && listSlots,
    },
    {
      create: () => bySlot.map(({ part }) => part.create()),
      add(all, value) {
        for (const { part, slot } of parts) all[slot] = part.add(all[slot], value);
        return all;
      },
      ...(parts.every(({ part }) => part.merge !== undefined) && { merge }),
      result(all) {
        const result = { ...blank };
        for (const { name, part, slot } of parts) result[name] = part.result(all[slot]);
        return result as R;
      },
      commutative: parts.every(({ part }) => part.commutative),
    },
  );
  return combined;
}
