// Everything that the dashboard computes. Each pipeline ends in a view, which is back at once after a reload
// and shows in every tab.
import { filter, type Observable, type ObservedValueOf } from 'rxjs';
import { aggregate, coGroupWindow, count, type Duration, earlyTrigger, keyBy, keyedProcess } from 'tidemark';
import { processEvents, quantiles, session, sliding, sortByTime, toView, tumbling } from 'tidemark';
import { valueState, windowAll, windowBy } from 'tidemark';
import { closeOfMinute, type ShopEvent, startOfMinute, STEPS } from './events.js';

/** `slide` is how often the figures of the last hour move on, and `history` how far back the charts go. */
export function dashboard(event$: Observable<ShopEvent>, slide: Duration, history: Duration) {
  const lastHour = sliding('1h', slide);
  // Shows a window while it fills. Late events are drawn by the pipelines at the end, so they need no warning.
  const live = { trigger: earlyTrigger('200ms'), onLate() {} };
  const byOrder = (type: string) =>
    event$.pipe(
      filter((e) => e.type === type && e.order !== undefined),
      keyBy((e) => e.order ?? null),
    );

  const minutes = event$.pipe(
    windowAll(tumbling('1m'), count(), { id: 'minutes', ...live }),
    toView({ id: 'minutes-view', keep: history, orderBy: (a, b) => a.window.start - b.window.start }),
  );

  const latency = event$.pipe(
    filter((e) => e.latency !== undefined),
    windowAll(
      tumbling('1m'),
      quantiles((e) => e.latency ?? 0, [0.5, 0.95]),
      { id: 'latency', ...live },
    ),
    toView({ id: 'latency-view', keep: history, orderBy: (a, b) => a.window.start - b.window.start }),
  );

  const pages = event$.pipe(
    filter((e) => e.type === 'view'),
    keyBy((e) => e.page),
    windowBy(lastHour, count(), { id: 'pages', onLate() {} }),
    toView({ id: 'pages-view', keep: slide, orderBy: (a, b) => b.value - a.value, limit: 6 }),
  );

  const visits = event$.pipe(
    keyBy((e) => e.visitor),
    windowBy(session('5m'), count(), { id: 'visits', ...live }),
    toView({ id: 'visits-view', keep: 1, orderBy: (a, b) => b.window.end - a.window.end }),
  );

  const funnel = event$.pipe(
    sortByTime({ id: 'in-order', onLate() {} }),
    keyBy((e) => e.visitor),
    keyedProcess(
      {
        state: { next: valueState(0, { ttl: '30m' }) },
        *onEvent({ type }, { state }) {
          if (type !== STEPS[state.next.get()]) return;
          state.next.set((state.next.get() + 1) % STEPS.length);
          yield type;
        },
      },
      { id: 'steps' },
    ),
    keyBy((step) => step.value),
    windowBy(lastHour, count(), { id: 'funnel' }),
    toView({ id: 'funnel-view', keep: slide }),
  );

  const orders = byOrder('order').pipe(
    coGroupWindow(
      byOrder('payment'),
      session('2m'),
      ([order], payments) => (order ? [{ amount: order.amount, isPaid: payments.length > 0 }] : []),
      { id: 'orders', ...live },
    ),
    toView({ id: 'orders-view', keep: '1h', orderBy: (a, b) => b.window.start - a.window.start }),
  );

  return { minutes, latency, pages, visits, funnel, orders, ...eventTime(event$, history) };
}

/** What the windows do not show: how each event stood to the watermark as it came, and where that is now. */
function eventTime(event$: Observable<ShopEvent>, history: Duration) {
  const arrival$ = event$.pipe(
    processEvents(
      {
        state: { seen: valueState({ events: 0, late: 0, newest: -Infinity }) },
        *onEvent({ ts }, { state, watermark }) {
          const { events, late, newest } = state.seen.get();
          const isLate = closeOfMinute(ts) <= watermark;
          state.seen.set({ events: events + 1, late: late + Number(isLate), newest: Math.max(newest, ts) });
          yield { ...state.seen.get(), ts, isLate };
        },
      },
      { id: 'arrivals' },
    ),
  );

  const arrivals = arrival$.pipe(
    keyBy(({ events }) => events % 600), // A view keeps one row a key, so this is the latest 600.
    toView({ id: 'arrivals-view', orderBy: (a, b) => b.value.events - a.value.events }),
  );

  const late = arrival$.pipe(
    filter(({ isLate }) => isLate),
    keyBy(({ ts }) => startOfMinute(ts)),
    aggregate(count(), { id: 'late', ttl: history }),
    toView({ id: 'late-view', keep: history }),
  );

  const endOfSecond = (time: number) => Math.floor(Math.max(time, 0) / 1000) * 1000 + 999;
  const watermark = event$.pipe(
    keyBy(() => null),
    keyedProcess(
      {
        onEvent: (_, { timers, watermark }) => timers.set(endOfSecond(watermark + 1)),
        *onTimer(_, { timers, watermark }) {
          timers.set(endOfSecond(watermark + 1));
          yield watermark;
        },
      },
      { id: 'watermark' },
    ),
    toView({ id: 'watermark-view' }),
  );

  return { arrivals, late, watermark };
}

export type Views = ReturnType<typeof dashboard>;

/** The rows of every view at one moment. */
export type Figures = { [Name in keyof Views]: ObservedValueOf<Views[Name]> };
