import type { Observable, OperatorFunction } from 'rxjs';
import { errorOf, show, VERBOSE } from '../common/errors.js';
import type { Key, Keyed } from '../common/keys.js';
import { checkCallbacks, checkChoice, checkFunction } from '../common/options.js';
import { withRightSide } from '../core/process/sides.js';
import { checkStateOptions } from '../core/rxjs/stateful.js';
import type { Assigner, WindowResult } from '../window/assigners/assigner.js';
import type { TimeWindow } from '../window/boundaries.js';
import { keepElements, WINDOW_OPTIONS, windowOperator, type WindowOptions } from '../window/operator.js';
import type { Fold } from '../window/plan.js';
import type { Timestamped } from '../window/triggers/evictor.js';

type Side = 'left' | 'right';
type Sided<T> = T & { readonly side: Side };
export type JoinKind = 'inner' | 'left' | 'right' | 'full';

/** The key and window that a function of `coGroupWindow` or `joinWindow` is called for. */
interface Place<K, W> {
  key: K;
  window: W;
}

export interface CoGroupOptions<K, T, W = TimeWindow> extends Omit<WindowOptions<K, T, W>, 'onLate'> {
  /** Takes each event, of either side, whose windows have all expired. Without it they are dropped, with one warning. */
  onLate?: ((event: Keyed<K, T>, side: Side) => void) | undefined;
}

export interface JoinWindowOptions<
  K,
  T,
  W = TimeWindow,
  J extends JoinKind = JoinKind,
> extends CoGroupOptions<K, T, W> {
  /** Which side's events also give a result where the other side has none. Default: `'inner'`, neither. */
  kind?: J | undefined;
}

/**
 * Puts two keyed streams into the same windows. At each firing, `group` gets the events of both sides in order of
 * arrival, and each item that it returns becomes a result. Either array may be empty. `right$` may be the source.
 * The assigner, trigger, evictor and `onLate` see the events of both sides.
 *
 * @example
 * ```ts
 * order$.pipe(coGroupWindow(payment$, tumbling('1h'), (orders, payments) => (payments.length > 0 ? [] : orders)));
 * ```
 */
export function coGroupWindow<K extends Key, L, R, W, O>(
  right$: Observable<Keyed<K, R>>,
  assigner: Assigner<NoInfer<L | R>, W>,
  group: (left: L[], right: R[], place: Place<K, W>) => Iterable<O>,
  options: CoGroupOptions<NoInfer<K>, NoInfer<L | R>, NoInfer<W>> = {},
): OperatorFunction<Keyed<K, L>, WindowResult<K, O, W>> {
  checkStateOptions('coGroupWindow', options, WINDOW_OPTIONS);
  checkFunction('coGroupWindow', 'group', group);
  return coGroup('coGroupWindow', right$, assigner, group, options);
}

/**
 * At each firing of a window, gives a result for each pair of a left and a right event that share it and a key.
 * In an outer join, an event whose window has none of the other side is paired with `undefined`.
 *
 * @example
 * ```ts
 * order$.pipe(joinWindow(payment$, tumbling('1h'), (order, payment) => payment?.amount ?? 0, { kind: 'left' }));
 * ```
 */
export function joinWindow<K extends Key, L, R, W, O, J extends JoinKind = 'inner'>(
  right$: Observable<Keyed<K, R>>,
  assigner: Assigner<NoInfer<L | R>, W>,
  join: (
    left: J extends 'right' | 'full' ? L | undefined : L,
    right: J extends 'left' | 'full' ? R | undefined : R,
    place: Place<K, W>,
  ) => O,
  options: JoinWindowOptions<NoInfer<K>, NoInfer<L | R>, NoInfer<W>, J> = {},
): OperatorFunction<Keyed<K, L>, WindowResult<K, O, W>> {
  const name = 'joinWindow';
  checkStateOptions(name, options, [...WINDOW_OPTIONS, 'kind']);
  checkFunction(name, 'join', join);
  checkChoice(name, 'kind', options.kind, ['inner', 'left', 'right', 'full']);
  const kind: JoinKind = options.kind ?? 'inner';
  const pair = join as (left: L | undefined, right: R | undefined, place: Place<K, W>) => O;

  function* pairs(left: L[], right: R[], place: Place<K, W>): Iterable<O> {
    const lefts = left.length === 0 && (kind === 'right' || kind === 'full') ? [undefined] : left;
    const rights = right.length === 0 && (kind === 'left' || kind === 'full') ? [undefined] : right;
    // An evictor can leave both sides empty.
    if (left.length + right.length > 0)
      for (const a of lefts) for (const b of rights) yield pair(a, b, place);
  }
  return coGroup(name, right$, assigner, pairs, options);
}

function coGroup<K extends Key, L, R, W, O>(
  name: string,
  right$: Observable<Keyed<K, R>>,
  assigner: Assigner<L | R, W>,
  group: (left: L[], right: R[], place: Place<K, W>) => Iterable<O>,
  options: CoGroupOptions<K, L | R, W>,
): OperatorFunction<Keyed<K, L>, WindowResult<K, O, W>> {
  const { onLate } = options;
  checkCallbacks(name, { onLate });
  const withSide = (event: Keyed<K, L | R>): void =>
    onLate?.({ key: event.key, value: event.value }, (event as Sided<typeof event>).side);

  const windows = windowOperator<K, L | R, W, WindowResult<K, O, W>>(
    name,
    assigner,
    { ...options, onLate: onLate && withSide },
    {
      shape: undefined,
      fold: keepElements(
        (event, timestamp) => ({ value: event.value, timestamp, side: (event as Sided<typeof event>).side }),
        (elements) => bySide(name, elements),
      ) as Fold,
      emit({ out, label }, { key, window, value: sides, timing }, timestamp) {
        const { left, right } = sides as { left: L[]; right: R[] };
        const items = group(left, right, { key: key as K, window });
        // A string is iterable, but one result for each of its characters is never what was meant.
        if (typeof items !== 'object' || typeof items?.[Symbol.iterator] !== 'function') {
          const problem = `the function gave ${show(items)} for the key ${show(key)}`;
          throw errorOf(
            'INVALID_RESULT',
            VERBOSE && `${label}: ${problem}. Return an array of results, or yield them.`,
            label,
            items,
            key,
          );
        }
        for (const value of items) out.element({ key, window, value, timing }, timestamp);
      },
    },
  );
  return withRightSide<K, L, R, WindowResult<K, O, W>>(name, right$, windows);
}

function bySide(where: string, elements: Sided<Timestamped<unknown>>[]): Record<Side, unknown[]> {
  const sides: Record<Side, unknown[]> = { left: [], right: [] };
  for (const element of elements) {
    if (element.side === undefined) {
      const problem = `the evictor made a new element, ${show(element)}, which is of neither side`;
      throw errorOf(
        'INVALID_RESULT',
        VERBOSE && `${where}: ${problem}. Return some of those that it was given.`,
        where,
        element,
      );
    }
    sides[element.side].push(element.value);
  }
  return sides;
}
