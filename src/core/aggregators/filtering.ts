import { isYes } from '../../common/answer.js';
import { checkFunction } from '../../common/options.js';
import { type Aggregator, builtIn, checkAggregator, traitsOf } from './aggregator.js';

/**
 * Gives `of` only the values that pass the test, as SQL's `FILTER (WHERE …)` does. Unlike a `filter` before the
 * operator, it leaves the other values to the other parts of a `combine`, and they still get a result.
 *
 * @example
 * ```ts
 * aggregate(combine({ requests: count(), failed: filtering((request) => request.status >= 500, count()) }));
 * ```
 */
export function filtering<T, A, R>(
  test: (value: T) => unknown,
  of: Aggregator<T, A, R>,
): Aggregator<T, unknown, R>;
export function filtering<T, S extends T, A, R>(
  test: (value: T) => value is S,
  of: Aggregator<S, A, R>,
): Aggregator<T, unknown, R>;
export function filtering<T, A, R>(
  test: (value: T) => unknown,
  of: Aggregator<T, A, R>,
): Aggregator<T, unknown, R> {
  const name = 'filtering';
  checkFunction(name, 'test', test);
  checkAggregator(name, 'of', of);
  // The accumulator is that of `of`, and is stored as such. `trailing` takes a `combine` apart, so each part has the test.
  const traits = traitsOf(of);
  const parts = traits.parts?.map(
    ([field, part]) => [field, filtering<never, unknown, unknown>(test, part)] as const,
  );
  return builtIn<T, A, R>(
    { ...traits, ...(parts && { parts }), isFiltered: true },
    {
      create: () => of.create(),
      add: (accumulator, value) =>
        isYes(name, test(value), value) ? of.add(accumulator, value) : accumulator,
      ...(of.merge && { merge: of.merge.bind(of) }),
      result: (accumulator) => of.result(accumulator),
      commutative: of.commutative ?? false,
    },
  );
}
