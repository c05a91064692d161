import { fromEvent, map } from 'rxjs';
import type { ShopEvent } from '../events.js';

/** Every click on the page. The shop's buttons say what they are in their `data-` attributes. */
export const click$ = fromEvent(document, 'click').pipe(
  map((click): ShopEvent => {
    const target = click.target as Element;
    const {
      type = 'view',
      page = 'elsewhere',
      ago = 0,
    } = target.closest<HTMLElement>('[data-page]')?.dataset ?? {};
    // Each tab is a visitor, and stays the same one over a reload.
    const visitor = (sessionStorage.visitor ??= `tab ${Math.random().toString(36).slice(2, 6)}`) as string;
    if (type === 'order') sessionStorage.orders = Number(sessionStorage.orders ?? 0) + 1;
    return {
      ts: Date.now() - Number(ago),
      visitor,
      type,
      page,
      latency: performance.now() - click.timeStamp,
      ...((type === 'order' || type === 'payment') && {
        order: `${visitor} #${sessionStorage.getItem('orders')}`,
        amount: 40,
      }),
    };
  }),
);
