import { VERBOSE } from '../../common/errors.js';
import { check, hasMethods } from '../../common/options.js';
import type { Lists } from '../../state/backend.js';
import type { Adapt } from '../runtime/engine.js';

/**
 * Folds values of type `T` into an accumulator `A`, and reads a result `R` from it.
 * In a job the accumulator is stored, so it must be plain data or covered by the job's `codec`.
 */
export interface Aggregator<T, A, R> {
  create(): A;
  /** May change `accumulator`, and must return it or its replacement. */
  add(accumulator: A, value: T): A;
  /** Needed for sessions and `trailing`. May change `a`; must neither change `b` nor keep mutable parts of it. */
  merge?(a: A, b: A): A;
  /** Must not share mutable parts with the accumulator. */
  result(accumulator: A): R;
  /** Promises that the order of the values does not matter. With `merge`, sliding windows then share their work. */
  readonly commutative?: boolean;
}

/** What engines know of a built-in aggregator. A copy that a user has altered has none. */
export interface Traits {
  /** Names the form of its accumulator, so that a job can tell when it was swapped. parts.ts reads it back. */
  readonly shape: string;
  /** Whether its accumulator is an array that `add` and `merge` only append to, or which slots of it hold such. */
  readonly lists?: Lists;
  /** Its accumulator is a list of `KeyId`s without repeats, and its result is the length. */
  readonly isSet?: boolean;
  /** Its accumulator is costly to merge, and its result is the same however the values are grouped and ordered. */
  readonly isSketch?: boolean;
  /** Its `add` leaves some values out, so an accumulator may be empty after it. */
  readonly isFiltered?: boolean;
  /** The aggregators that it combines, by name, in the order of its result's fields. */
  readonly parts?: readonly (readonly [string, Aggregator<never, unknown, unknown>])[];
  /** For the definition of an operator that offers its accumulators to `migrate`. */
  readonly adapt?: Adapt;
}

const traits = new WeakMap<object, Traits>();

/** Registers a built-in aggregator, and hides the type of its accumulator. */
export function builtIn<T, A, R>(known: Traits, aggregator: Aggregator<T, A, R>): Aggregator<T, unknown, R> {
  traits.set(aggregator, known);
  return aggregator;
}

export function traitsOf(aggregator: object): Traits {
  return traits.get(aggregator) ?? { shape: 'custom' };
}

export function checkAggregator(where: string, name: string, value: unknown): void {
  check(
    hasMethods(value, 'create', 'add', 'result'),
    where,
    name,
    VERBOSE && 'an aggregator such as count(), or an object with create, add and result',
    value,
  );
}
