import type { OperatorFunction } from 'rxjs';
import type { Key, Keyed } from '../common/keys.js';
import { checkCallbacks } from '../common/options.js';
import type { Given } from '../common/types.js';
import type { StateOptions } from '../core/runtime/engine.js';
import { checkStateOptions, stateful } from '../core/rxjs/stateful.js';
import { adaptLanes, describeLanes, migrateLanes } from './adapt.js';
import { planLanes, type TrailingMetric } from './lanes.js';
import { openTrailing, type TrailingResult } from './trailing-engine.js';

export type { TrailingMetric, TrailingResult };

export interface TrailingOptions<K, T> extends StateOptions {
  /** Takes the events so far behind the watermark that no metric has their bucket any more. */
  onLate?: ((event: Keyed<K, T>) => void) | undefined;
}

/**
 * Answers each event at once with metrics over its key's recent past: for an event at `t`, over the events in
 * `(t - span, t]` that have arrived so far, itself included.
 *
 * It keeps one accumulator for each `resolution`, and an event counts as if it had happened at its bucket's start.
 * A bucket is freed when the watermark is a span past that start, and a key with its last bucket.
 *
 * @example
 * ```ts
 * payment$.pipe(
 *   withWatermark({ timestamp: (p) => p.ts, maxDelay: '1m' }),
 *   keyBy((p) => p.card),
 *   trailing({
 *     tries: { span: '10m', of: count() },
 *     spend: { span: '7d', resolution: '1h', of: sum((p) => p.amount) },
 *   }),
 * ); // { key, event, value: { tries: 2, spend: 310 } }
 * ```
 */
export function trailing<K extends Key, T, V extends object, A = unknown>(
  metrics: { [Name in keyof A]: { of: { create(): A[Name] } } } & {
    [Name in keyof V]: TrailingMetric<Given<T>, V[Name], Name extends keyof A ? A[Name] : unknown>;
  },
  options: TrailingOptions<NoInfer<K>, NoInfer<T>> = {},
): OperatorFunction<Keyed<K, T>, TrailingResult<K, T, V>> {
  const name = 'trailing';
  checkStateOptions(name, options, ['onLate']);
  const { onLate } = options;
  checkCallbacks(name, { onLate });
  const plan = planLanes<T>(name, metrics);
  const { lanes } = plan;

  return stateful<Keyed<K, T>, TrailingResult<K, T, V>>({
    name,
    options,
    ...describeLanes(lanes),
    keyed: true,
    needsTime: true,
    migrate: migrateLanes(lanes),
    adapt: adaptLanes(lanes),
    open: (context) => openTrailing(context, plan, onLate),
  });
}
