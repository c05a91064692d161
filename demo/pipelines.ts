// Everything that the dashboard computes. Each pipeline ends in a view, which is back at once after a reload
// and shows in every tab.
import { filter, map, type Observable, type ObservedValueOf } from 'rxjs';
import { aggregate, alertWhen, combine, count, funnel, keyBy, quantiles, sum } from 'tidemark';
import { earlyTrigger, fillWindows, session, tumbling, windowAll, windowBy } from 'tidemark';
import { groupRows, joinRows, topRows, toTable, toView } from 'tidemark';
import { lateEvents, processEvents, toWatermarks, union, valueState } from 'tidemark';
import { type ShopEvent, startOf } from './events.js';

type Events = Observable<ShopEvent>;

export interface Scale {
  /** How many milliseconds a bar or a point of a chart stands for. */
  step: number;
  /** How far back from the watermark the charts, the pages and the orders go. Without it, all the way. */
  span?: number;
}

export interface DashboardOptions extends Scale {
  /** Which orders to list. */
  orderState$: Observable<string>;
  /** The same events under a watermark that waits for all of them, since the funnel must take them in order. */
  settled$?: Events;
}

/** A p95 above this many milliseconds, twice in a row, raises the alert. */
export const SLOW = 200;

/** Shows a window while it fills. Late events are counted by `traffic`, so they need no warning. */
const LIVE = { trigger: earlyTrigger('200ms'), onLate() {} };

export function dashboard(event$: Events, options: DashboardOptions) {
  return {
    ...traffic(event$, options),
    ...eventTime(event$, options),
    ...latency(event$, options),
    ...orders(event$, options),
    pages: topPages(event$, options),
    visits: activeVisits(event$),
    funnel: conversion(options.settled$ ?? event$),
  };
}

type Views = ReturnType<typeof dashboard>;

/** The rows of every view at one moment. */
export type Figures = { [Name in keyof Views]: ObservedValueOf<Views[Name]> };

/** How many events each window has counted, and how many came after it had closed. */
function traffic(event$: Events, { step, span }: Scale) {
  const windows = tumbling(step);
  const late$ = event$.pipe(lateEvents({ windows }));
  return {
    counts: event$.pipe(
      windowAll(windows, count(), { id: 'counts', ...LIVE }),
      fillWindows(windows, 0, { id: 'quiet', keep: span }),
      toView({ id: 'counts-view', keep: span }),
    ),
    missed: late$.pipe(
      keyBy((e) => startOf(e.ts, step)),
      aggregate(count(), { id: 'missed', ttl: span }),
      toView({ id: 'missed-view', keep: span }),
    ),
    late: late$.pipe(
      keyBy(() => null),
      aggregate(count(), { id: 'late' }),
      toView({ id: 'late-view' }),
    ),
  };
}

/** Where the watermark is, and how each of the latest events stood to it. */
function eventTime(event$: Events, { step }: Scale) {
  return {
    watermark: event$.pipe(
      toWatermarks(),
      keyBy(() => null),
      toView({ id: 'watermark-view' }),
    ),
    arrivals: event$.pipe(
      processEvents(
        {
          state: { seen: valueState(0) },
          *onEvent({ ts, delay }, { state, watermark }) {
            state.seen.set(state.seen.get() + 1);
            yield { number: state.seen.get(), ts, delay, isLate: startOf(ts, step) + step - 1 <= watermark };
          },
        },
        { id: 'arrivals' },
      ),
      keyBy(({ number }) => number % 600), // A view keeps one row a key, so this is the latest 600.
      toView({ id: 'arrivals-view', orderBy: (a, b) => b.value.number - a.value.number }),
    ),
  };
}

function latency(event$: Events, { step, span }: Scale) {
  const windows = tumbling(step);
  const quantile$ = event$.pipe(
    filter((e) => e.latency !== undefined),
    windowAll(
      windows,
      quantiles((e) => e.latency ?? 0, [0.5, 0.95]),
      { id: 'latency', ...LIVE },
    ),
  );
  return {
    latency: quantile$.pipe(
      toView({ id: 'latency-view', keep: span, orderBy: (a, b) => a.window.start - b.window.start }),
    ),
    alert: quantile$.pipe(
      filter(({ timing }) => timing === 'onTime'),
      fillWindows(windows, [0, 0], { id: 'no-latency', keep: 2 * step }), // Silence is not slow.
      alertWhen(([, p95 = 0]) => p95 > SLOW, { id: 'slow', for: step }),
      toView({ id: 'slow-view' }),
    ),
  };
}

/** A live table. A payment changes its order's row whenever it comes, and the totals and the list follow. */
function orders(event$: Events, { span, orderState$ }: DashboardOptions) {
  const tableOf = (type: string, keep: number | undefined) =>
    event$.pipe(
      filter((e) => e.type === type && e.order !== undefined),
      keyBy((e) => e.order ?? null),
      toTable({ id: `${type}s`, keep }),
    );
  const order$ = tableOf('order', span).pipe(
    joinRows(
      tableOf('payment', span && 2 * span), // It must outlast its order, even if it is stamped earlier.
      { left: (order) => order.order, right: (payment) => payment.order },
      ({ order, ts, amount }, payment) => ({ order, ts, amount, state: payment ? 'paid' : 'unpaid' }),
      { id: 'order-states', kind: 'left' },
    ),
  );
  return {
    totals: order$.pipe(
      groupRows((o) => o.state, combine({ orders: count(), amount: sum((o) => o.amount ?? 0) }), {
        id: 'totals',
      }),
      toView({ id: 'totals-view' }),
    ),
    orders: order$.pipe(
      topRows(5, (a, b) => b.ts - a.ts, { id: 'latest-orders', per: (o) => o.state }),
      toView({
        id: 'orders-view',
        where: orderState$.pipe(
          map((state) => (row: { value: { state: string } }) => state === 'all' || row.value.state === state),
        ),
        limit: 5,
      }),
    ),
  };
}

function topPages(event$: Events, { span }: Scale) {
  return event$.pipe(
    filter((e) => e.page !== undefined),
    // With a span, each instant has a row of its own, which leaves the table when it is that old.
    keyBy((e) => [e.page ?? '', span ? e.ts : 0] as const),
    aggregate(count(), { id: 'hits', ttl: span }),
    toTable({ id: 'recent-hits', keep: span }),
    groupRows(
      (_, [page]) => page,
      sum((hits) => hits),
      { id: 'pages' },
    ),
    topRows(7, (a, b) => b - a, { id: 'top-pages' }),
    toView({ id: 'pages-view' }),
  );
}

function activeVisits(event$: Events) {
  return event$.pipe(
    keyBy((e) => e.visitor),
    windowBy(session('5m'), count(), { id: 'visits', ...LIVE }),
    // A row goes as its session ends, so those that are left are the active ones.
    toView({ id: 'visits-view', keep: 0, orderBy: (a, b) => b.window.end - a.window.end }),
  );
}

/** Counts each visitor once. Any event makes one, and that event may be the first step as well. */
function conversion(event$: Events) {
  const visitor$ = event$.pipe(keyBy((e) => e.visitor));
  const is = (type: string) => (e: ShopEvent) => e.type === type;
  const steps = { cart: is('cart'), order: is('order'), payment: is('payment') };
  return union(
    visitor$.pipe(funnel({ visit: () => true }, { id: 'visitors', onLate() {} })),
    visitor$.pipe(funnel(steps, { id: 'funnel', onLate() {} })),
  ).pipe(toView({ id: 'funnel-view' }));
}
