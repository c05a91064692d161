import type { OperatorFunction } from 'rxjs';
import { VERBOSE } from '../common/errors.js';
import type { Key, Keyed } from '../common/keys.js';
import { check, checkCallbacks, checkChoice } from '../common/options.js';
import type { Context, StateOptions } from '../core/runtime/engine.js';
import { checkStateOptions, stateful } from '../core/rxjs/stateful.js';
import { buildPlan } from './builder.js';
import { eventsOf } from './match-rows.js';
import { Matcher, type Settings } from './matcher.js';
import type { Pattern, PatternStart } from './pattern.js';
import { describePlan } from './plan.js';

export interface PatternOptions<K, T, Timeouts extends boolean = boolean> extends StateOptions {
  /** Also emits each partial match that `within` cuts off. Every result then has `timedOut`. Default: `false`. */
  timeouts?: Timeouts | undefined;
  /** Takes the events at or behind the watermark, which are otherwise dropped with a warning. */
  onLate?: ((event: Keyed<K, T>) => void) | undefined;
}

/** A match or, with `timeouts`, a partial match that ran out of time and has only the stages that it reached. */
export type PatternResult<K, M, Timeouts extends boolean = false> = Timeouts extends true
  ? (Keyed<K, M> & { timedOut: false }) | (Keyed<K, Partial<M>> & { timedOut: true })
  : Keyed<K, M>;

/**
 * Finds sequences among each key's events, as FlinkCEP does. Events wait for the watermark and are then matched in
 * order of time; one at or behind the watermark is late. A result's value has the events of each stage, by name.
 *
 * @throws `INVALID_OPTION` when called, if the pattern cannot work.
 * @example
 * ```ts
 * event$.pipe(
 *   withWatermark({ timestamp: (e) => e.ts }),
 *   keyBy((e) => e.user),
 *   matchPattern((p) =>
 *     p.begin('added', (e) => e.type === 'add').notFollowedBy((e) => e.type === 'pay').within('1h'),
 *   ),
 * ); // { key: 'ada', value: { added: [event] } }, an hour after an add with no payment
 * ```
 */
export function matchPattern<K extends Key, T, M, Last extends string, Timeouts extends boolean = false>(
  pattern: (p: PatternStart<T>) => Pattern<T, M, Last>,
  options: PatternOptions<NoInfer<K>, NoInfer<T>, Timeouts> = {},
): OperatorFunction<Keyed<K, T>, PatternResult<K, M, NoInfer<Timeouts>>> {
  const name = 'matchPattern';
  checkStateOptions(name, options, ['timeouts', 'onLate']);
  const { timeouts = false, onLate } = options;
  checkChoice(name, 'timeouts', timeouts, [true, false]);
  checkCallbacks(name, { onLate });
  const plan = buildPlan(pattern);
  const canTimeOut = plan.within !== undefined;
  check(
    canTimeOut || !timeouts,
    name,
    'timeouts',
    VERBOSE && 'left out when the pattern has no within()',
    timeouts,
  );
  const settings = { timeouts, onLate } as Settings;

  return stateful<Keyed<K, T>, PatternResult<K, M, Timeouts>>({
    name,
    options,
    kind: `${name} ${describePlan(plan)}`,
    plan,
    keyed: true,
    needsTime: true,
    comparesTimes: true,
    migrate: (state, upgrade) =>
      eventsOf(state).map((event) => ({ ...event, value: upgrade(event.value, 'event', event.key) })),
    // The engine knows nothing of the names and types that the builder keeps track of.
    open: (context) => new Matcher(context as Context<unknown>, plan, settings),
  });
}
