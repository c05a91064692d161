import type { OperatorFunction } from 'rxjs';
import { type Duration, toMillis } from '../../common/duration.js';
import { type Key, type Keyed, spell } from '../../common/keys.js';
import { check, checkCallbacks, checkFunction } from '../../common/options.js';
import type { Given } from '../../common/types.js';
import { checkStateOptions, stateful } from '../../core/rxjs/stateful.js';
import { planLanes, type TrailingMetric } from '../lanes.js';
import type { TrailingOptions, TrailingResult } from '../trailing.js';
import type { Buckets } from './buckets.js';
import { Counters } from './counters.js';
import { migrateArrivals, SharedEngine } from './shared-engine.js';

export interface SharedTrailingOptions<K, T> extends TrailingOptions<K, T> {
  /** Names the counters, so it is allowed outside a job too. Without it the metrics themselves name them. */
  id?: string | undefined;
  /** Names an event within its key, so that it counts once, whoever sends it again. Required in a job. */
  identify?: ((event: T) => Key) | undefined;
  /** How much longer than its span the server keeps a bucket. By default a second span, but from 10 s to 1 h. */
  grace?: Duration | undefined;
}

/**
 * `trailing` over counters that many processes share, for `count`, `sum`, `mean`, `min` and `max`. Results come once the
 * server has answered, in the events' order. While it is down, events wait and are tried again.
 *
 * @example
 * ```ts
 * payment$.pipe(
 *   withWatermark({ timestamp: (p) => p.ts, maxDelay: '1m' }),
 *   keyBy((p) => p.card),
 *   sharedTrailing(
 *     redisBuckets({ url: 'redis://localhost' }),
 *     { tries: { span: '10m', resolution: '10s', of: count() } },
 *     { id: 'payments', identify: (p) => p.id },
 *   ),
 * );
 * ```
 */
export function sharedTrailing<K extends Key, T, V extends object>(
  buckets: Buckets,
  metrics: { [Name in keyof V]: TrailingMetric<Given<T>, V[Name]> },
  options: SharedTrailingOptions<NoInfer<K>, NoInfer<T>> = {},
): OperatorFunction<Keyed<K, T>, TrailingResult<K, T, V>> {
  const name = 'sharedTrailing';
  check(typeof buckets?.add === 'function', name, 'buckets', 'such as redisBuckets({ url })', buckets);
  checkStateOptions(name, options, ['identify', 'grace', 'onLate']);
  const { id, identify, onLate } = options;
  checkCallbacks(name, { identify, onLate });
  const grace = options.grace === undefined ? undefined : toMillis(name, 'grace', options.grace);
  const plan = planLanes<T>(name, metrics);
  const counters = new Counters(name, plan, grace);
  const settings = {
    buckets,
    counters,
    lanes: plan.lanes,
    prefix: spell(id ?? counters.names),
    identify,
    onLate,
  };

  return stateful<Keyed<K, T>, TrailingResult<K, T, V>>(({ job }) => {
    if (job) checkFunction(name, 'identify, in a job, which may replay an event,', identify);
    return {
      name,
      options: job ? options : {},
      keyed: true,
      needsTime: true,
      migrate: migrateArrivals,
      open: (context) => new SharedEngine(context, job, settings),
    };
  });
}
