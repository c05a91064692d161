import { repeat, retry, Subject } from 'rxjs';
import { webSocket } from 'rxjs/webSocket';
import {
  aggregate,
  combine,
  count,
  createJob,
  earlyTrigger,
  keyBy,
  type Replayed,
  sum,
  toView,
  tumbling,
  windowAll,
  withWatermark,
} from 'tidemark';

interface Order {
  product: string;
  price: number;
  placedAt: number;
}

export const connection$ = new Subject<'open' | 'reconnecting'>();

/** The job passes the offset of the last order that its state includes. */
function connect(after = 0) {
  return webSocket<Replayed<Order, number>>({
    url: `${location.origin.replace('http', 'ws')}/orders?after=${after}`,
    openObserver: { next: () => connection$.next('open') },
    closeObserver: { next: () => connection$.next('reconnecting') },
  });
}

const order$ = createJob('orders')
  .replayable('orders', connect)
  .pipe(
    // A broken connection is an error, and one that the server closes is a completion. Reconnect out here:
    // inside `connect`, these would ask for the same old offset again, and orders would count twice.
    retry({ delay: 1000 }),
    repeat({ delay: 1000 }),
    // No advanceAfter: it would take a connection that has died unnoticed for silence,
    // and the orders that we missed would be late.
    withWatermark({ timestamp: (order) => order.placedAt, maxDelay: '5s' }),
  );

const sales = combine({ orders: count<Order>(), revenue: sum((order: Order) => order.price) });

export const byProduct$ = order$.pipe(
  keyBy((order) => order.product),
  aggregate(sales, { id: 'by-product' }),
  toView({ id: 'products', orderBy: (a, b) => a.key.localeCompare(b.key) }),
);

export const byMinute$ = order$.pipe(
  windowAll(tumbling('1m'), sales, { id: 'by-minute', trigger: earlyTrigger('250ms') }),
  toView({ id: 'minutes', keep: '10m', orderBy: (a, b) => b.window.start - a.window.start }),
);
