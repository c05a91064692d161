import type { OperatorFunction } from 'rxjs';
import type { Key, Keyed } from '../common/keys.js';
import { type Aggregator, checkAggregator, traitsOf } from '../core/aggregators/aggregator.js';
import { keyBy } from '../core/operators/key-by.js';
import { checkStateOptions } from '../core/rxjs/stateful.js';
import type { Assigner, WindowResult } from './assigners/assigner.js';
import { keepElements, WINDOW_OPTIONS, windowOperator, type WindowOptions } from './operator.js';
import type { Fold } from './plan.js';

/**
 * Groups each key's events into windows, and emits a window's result when the watermark reaches its last
 * millisecond. An event is late only once all its windows have expired. Empty windows emit nothing.
 *
 * @example
 * ```ts
 * of({ page: '/', ts: 1 }, { page: '/', ts: 9 }).pipe(
 *   withWatermark({ timestamp: (e) => e.ts }),
 *   keyBy((e) => e.page),
 *   windowBy(tumbling(10), count()),
 * ); // { key: '/', window: { start: 0, end: 10 }, value: 2, timing: 'onTime' }
 * ```
 */
export function windowBy<K extends Key, T, W, A, R>(
  assigner: Assigner<NoInfer<T>, W>,
  aggregator: Aggregator<T, A, R>,
  options: WindowOptions<NoInfer<K>, NoInfer<T>, NoInfer<W>> = {},
): OperatorFunction<Keyed<K, T>, WindowResult<K, R, W>> {
  return aggregating('windowBy', assigner, aggregator, options);
}

/**
 * `windowBy` over all events together, with no `keyBy` before it. Results and late events have the key `null`.
 *
 * @example
 * ```ts
 * of(1, 2, 3, 4).pipe(windowAll(countWindow(2), sum((n) => n))); // 3, then 7
 * ```
 */
export function windowAll<T, W, A, R>(
  assigner: Assigner<NoInfer<T>, W>,
  aggregator: Aggregator<T, A, R>,
  options: WindowOptions<null, NoInfer<T>, NoInfer<W>> = {},
): OperatorFunction<T, WindowResult<null, R, W>> {
  const windows = aggregating('windowAll', assigner, aggregator, options);
  return (source) => windows(keyBy<T, null>(() => null)(source));
}

function aggregating<K extends Key, T, W, A, R>(
  name: string,
  assigner: Assigner<T, W>,
  aggregator: Aggregator<T, A, R>,
  options: WindowOptions<K, T, W>,
): OperatorFunction<Keyed<K, T>, WindowResult<K, R, W>> {
  checkStateOptions(name, options, WINDOW_OPTIONS);
  checkAggregator(name, 'aggregator', aggregator);
  const evicts = options.evictor ?? assigner?.evictor;
  const traits = evicts ? undefined : traitsOf(aggregator);
  return windowOperator(name, assigner, options, {
    fold: (evicts ? atEachFiring(aggregator) : incrementally(aggregator)) as Fold,
    shape: traits?.shape,
    adapt: traits?.adapt,
    emit: (context, result, timestamp) => context.out.element(result, timestamp),
  });
}

function incrementally<T, A>(aggregator: Aggregator<T, A, unknown>): Fold<A> {
  return {
    create: () => aggregator.create(),
    add: (accumulator, event) => aggregator.add(accumulator, event.value as T),
    merge: aggregator.merge?.bind(aggregator),
    result: (accumulator) => aggregator.result(accumulator),
    commutative: aggregator.commutative,
    lists: traitsOf(aggregator).lists ?? false,
  };
}

function atEachFiring<T, A>(aggregator: Aggregator<T, A, unknown>): Fold<{ value: T; timestamp: number }[]> {
  return keepElements(
    ({ value }, timestamp) => ({ value: value as T, timestamp }),
    (elements) =>
      aggregator.result(
        elements.reduce((accumulator, { value }) => aggregator.add(accumulator, value), aggregator.create()),
      ),
  );
}
