import type { Observable, OperatorFunction } from 'rxjs';
import { VERBOSE } from '../../common/errors.js';
import type { Keyed } from '../../common/keys.js';
import { check } from '../../common/options.js';
import { unionOfSides } from '../operators/union.js';

/** An event of an operator with two keyed inputs. */
export type Sided<K, Left, Right> =
  (Keyed<K, Left> & { side: 'left' }) | (Keyed<K, Right> & { side: 'right' });

/** Feeds an operator the union of the stream that it is piped onto, as the left side, and `right$`. */
export function withRightSide<K, Left, Right, R>(
  where: string,
  right$: Observable<Keyed<K, Right>>,
  operator: OperatorFunction<Sided<K, Left, Right>, R>,
): OperatorFunction<Keyed<K, Left>, R> {
  check(
    typeof right$?.subscribe === 'function',
    where,
    'right$',
    VERBOSE && 'an Observable of keyed events',
    right$,
  );
  return (left$) =>
    unionOfSides<Keyed<K, Left>, Keyed<K, Right>, Sided<K, Left, Right>>(
      where,
      left$,
      right$,
      (event) => sided(event, 'left'),
      (event) => sided(event, 'right'),
    ).pipe(operator);
}

/** What is not keyed at all goes on as it is, for the operator to report. */
function sided<K, V, Side extends string>(event: Keyed<K, V>, side: Side): Keyed<K, V> & { side: Side } {
  return event?.key === undefined ? (event as never) : { key: event.key, value: event.value, side };
}
