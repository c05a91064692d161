import type { Observable, OperatorFunction } from 'rxjs';
import type { Keyed } from '../../common/keys.js';
import { check } from '../../common/options.js';
import { unionOfSides } from '../union.js';

/** An event of an operator with two keyed inputs. */
export type Sided<K, Left, Right> =
  (Keyed<K, Left> & { side: 'left' }) | (Keyed<K, Right> & { side: 'right' });

/** Feeds an operator the union of the stream that it is piped onto, as the left side, and `right$`. */
export function withRightSide<K, Left, Right, R>(
  where: string,
  right$: Observable<Keyed<K, Right>>,
  operator: OperatorFunction<Sided<K, Left, Right>, R>,
): OperatorFunction<Keyed<K, Left>, R> {
  check(typeof right$?.subscribe === 'function', where, 'right$', 'an Observable of keyed events', right$);
  return (left$) =>
    unionOfSides<Keyed<K, Left>, Keyed<K, Right>, Sided<K, Left, Right>>(
      where,
      left$,
      right$,
      // What is not keyed at all must get as far as the operator, which reports it.
      (event) => ({ key: event?.key, value: event?.value, side: 'left' }),
      (event) => ({ key: event?.key, value: event?.value, side: 'right' }),
    ).pipe(operator);
}
