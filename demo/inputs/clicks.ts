import { fromEvent, map } from 'rxjs';
import type { ShopEvent } from '../events.js';
import { thisVisitor } from './visitor.js';

/** Every click on the page. The shop's buttons say what they are in their `data-` attributes. */
export const click$ = fromEvent(document, 'click').pipe(
  map((click): ShopEvent => {
    const target = (click.target as Element).closest<HTMLElement>('[data-page]');
    const { type = 'view', page = 'elsewhere', ago = 0 } = target?.dataset ?? {};
    return {
      ts: Date.now() - Number(ago),
      delay: Number(ago),
      visitor: thisVisitor().name,
      page,
      latency: performance.now() - click.timeStamp,
      ...act(type),
    };
  }),
);

/** A payment is for the oldest order that has none. With nothing to pay, it is only a look at the page. */
function act(type: string): Pick<ShopEvent, 'type' | 'order' | 'amount'> {
  const visitor = thisVisitor();
  if (type !== 'order' && type !== 'payment') return { type };
  if (type === 'payment' && visitor.paid === visitor.placed) return { type: 'view' };
  const number = type === 'order' ? ++visitor.placed : ++visitor.paid;
  return { type, order: `${visitor.name} #${number}`, amount: 40 };
}
