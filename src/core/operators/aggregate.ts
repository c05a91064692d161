import type { OperatorFunction } from 'rxjs';
import { type Duration, toMillisOrNever } from '../../common/duration.js';
import type { Key, Keyed } from '../../common/keys.js';
import { checkFunction } from '../../common/options.js';
import { type Aggregator, checkAggregator, traitsOf } from '../aggregators/aggregator.js';
import { reducing } from '../aggregators/aggregators.js';
import type { StateOptions } from '../runtime/engine.js';
import { checkStateOptions, stateful } from '../rxjs/stateful.js';
import { Expiry } from '../time/expiry.js';

export interface AggregateOptions extends StateOptions {
  /** Forgets a key this long after its latest event: in event time where there is one, else in wall time. */
  ttl?: Duration | undefined;
}

/**
 * Emits the running result of an event's key, once for each event.
 *
 * @example
 * ```ts
 * of('a', 'b', 'a').pipe(keyBy((word) => word), aggregate(count())); // a: 1, b: 1, a: 2
 * ```
 */
export function aggregate<K extends Key, T, A, R>(
  aggregator: Aggregator<T, A, R>,
  options: AggregateOptions = {},
): OperatorFunction<Keyed<K, T>, Keyed<K, R>> {
  checkAggregator('aggregate', 'aggregator', aggregator);
  return rolling('aggregate', aggregator, options);
}

/**
 * Emits the running result of an event's key, once for each event. A key's first event passes unchanged.
 * The reducer must not change its arguments.
 *
 * @example
 * ```ts
 * of(1, 2, 3).pipe(keyBy((n) => n % 2), reduce((a, b) => a + b)); // 1: 1, 0: 2, 1: 4
 * ```
 */
export function reduce<K extends Key, T>(
  reducer: (previous: T, next: T) => NoInfer<T>,
  options: AggregateOptions = {},
): OperatorFunction<Keyed<K, T>, Keyed<K, T>> {
  checkFunction('reduce', 'reducer', reducer);
  return rolling('reduce', reducing(reducer), options);
}

function rolling<K extends Key, T, A, R>(
  name: string,
  aggregator: Aggregator<T, A, R>,
  options: AggregateOptions,
): OperatorFunction<Keyed<K, T>, Keyed<K, R>> {
  checkStateOptions(name, options, ['ttl']);
  const ttl = toMillisOrNever(name, 'ttl', options.ttl);
  const { shape, adapt, lists = false } = traitsOf(aggregator);

  return stateful(({ timed }) => ({
    name,
    options,
    kind: 'aggregate',
    shape,
    adapt,
    keyed: true,
    needsTime: timed && ttl < Infinity,
    migrate: (state, upgrade) =>
      state.table('values').map((value, key) => upgrade(value, 'accumulator', key)),
    open(context) {
      const { state, out } = context;
      const values = state.table<K, A>('values', lists);
      // A flush ends time without making anything old, so the final values can still be read.
      const expire = (key: K): void => (context.watermark < Infinity ? values.delete(key) : undefined);
      const expiry = ttl < Infinity ? new Expiry(context, 'expiry', ttl, expire) : undefined;
      if (expiry) expiry.adopt(values);
      else state.drop('expiry');

      return {
        element({ key, value }, timestamp) {
          if (expiry) {
            const time = expiry.timeOf(timestamp);
            if (expiry.isOver(key, time)) values.delete(key);
            expiry.renew(key, time);
          }
          const row = values.row(key) ?? values.insert(key, aggregator.create());
          const accumulator = aggregator.add(row.value, value);
          values.update(row, accumulator);
          out.element({ key, value: aggregator.result(accumulator) }, timestamp);
        },
        get(key) {
          const row = values.row(key as K);
          return row && !expiry?.hasLapsed(key as K) ? aggregator.result(row.value) : undefined;
        },
        countKeys: () => values.size,
        *keys() {
          for (const { key } of values.rows()) yield key;
        },
        forget(key) {
          values.delete(key as K);
          expiry?.forget(key as K);
        },
      };
    },
  }));
}
