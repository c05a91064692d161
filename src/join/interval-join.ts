import type { Observable, OperatorFunction } from 'rxjs';
import { type Duration, toMillis } from '../common/duration.js';
import { VERBOSE } from '../common/errors.js';
import type { Key, Keyed } from '../common/keys.js';
import { check, checkCallbacks, checkChoice, checkFunction, checkOptions } from '../common/options.js';
import { type Sided, withRightSide } from '../core/process/sides.js';
import type { StateOptions } from '../core/runtime/engine.js';
import { checkStateOptions, stateful } from '../core/rxjs/stateful.js';
import type { JoinKind } from './co-group.js';
import { type JoinPlan, openIntervalJoin } from './interval-join-engine.js';
import { migrateSides } from './stored-sides.js';

/** How far the right event may be after the left one. Either bound may be negative. */
export interface IntervalBounds {
  lower: Duration;
  upper: Duration;
  lowerExclusive?: boolean | undefined;
  upperExclusive?: boolean | undefined;
}

export interface IntervalJoinOptions<K, T, Kind = JoinKind> extends StateOptions {
  /** Which side's events are emitted even if they find no partner. Default: `'inner'`, neither. */
  kind?: Kind | undefined;
  /** Takes the events of either side that are behind the watermark. Without it they are dropped, with one warning. */
  onLate?: ((event: Keyed<K, T>, side: 'left' | 'right') => void) | undefined;
}

/**
 * Joins each left event with every right event of its key where `left + lower <= right <= left + upper`. A pair is
 * emitted as its second event arrives, with the later timestamp. In an outer join, an event without a partner is
 * emitted once the watermark reaches the end of its interval. An event behind the watermark is late; one on it is not.
 *
 * @example
 * ```ts
 * order$.pipe(
 *   intervalJoin(payment$, { lower: 0, upper: '1h' }, (order, payment) => payment?.amount ?? 0, { kind: 'left' }),
 * );
 * ```
 */
export function intervalJoin<K extends Key, Left, Right, R, Kind extends JoinKind = 'inner'>(
  right$: Observable<Keyed<K, Right>>,
  bounds: IntervalBounds,
  join: (
    left: Kind extends 'right' | 'full' ? Left | undefined : Left,
    right: Kind extends 'left' | 'full' ? Right | undefined : Right,
  ) => R,
  options: IntervalJoinOptions<NoInfer<K>, NoInfer<Left | Right>, Kind> = {},
): OperatorFunction<Keyed<K, Left>, Keyed<K, R>> {
  const name = 'intervalJoin';
  const { lower, upper } = inclusive(name, bounds);
  checkFunction(name, 'join', join);
  checkStateOptions(name, options, ['kind', 'onLate']);
  const { kind, onLate } = options;
  checkChoice(name, 'kind', kind, ['inner', 'left', 'right', 'full']);
  checkCallbacks(name, { onLate });
  const isOuter = { left: kind === 'left' || kind === 'full', right: kind === 'right' || kind === 'full' };
  const plan = { lower, upper, isOuter, join, onLate } as JoinPlan<K, R>;

  const operator = stateful<Sided<K, Left, Right>, Keyed<K, R>>({
    name,
    options,
    kind: `${name}(${lower}, ${upper})`,
    plan,
    keyed: true,
    needsTime: true,
    comparesTimes: true,
    migrate: migrateSides,
    open: (context) => openIntervalJoin(context, plan),
  });
  return withRightSide(name, right$, operator);
}

function inclusive(where: string, bounds: IntervalBounds): { lower: number; upper: number } {
  checkOptions(`${where}: bounds`, bounds, ['lower', 'upper', 'lowerExclusive', 'upperExclusive']);
  const lower = toMillis(where, 'lower', bounds.lower, -Infinity);
  const upper = toMillis(where, 'upper', bounds.upper, -Infinity);
  check(lower <= upper, where, 'lower', VERBOSE && `at most upper, which is ${upper} ms`, bounds.lower);
  checkChoice(where, 'lowerExclusive', bounds.lowerExclusive, [true, false]);
  checkChoice(where, 'upperExclusive', bounds.upperExclusive, [true, false]);
  return {
    lower: bounds.lowerExclusive ? lower + 1 : lower,
    upper: bounds.upperExclusive ? upper - 1 : upper,
  };
}
