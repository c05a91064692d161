// Everything that the dashboard computes. Each pipeline ends in a view, which is back at once after a reload
// and shows in every tab.
import { filter, type Observable, type ObservedValueOf } from 'rxjs';
import { aggregate, coGroupWindow, count, type Duration, earlyTrigger, keyBy, keyedProcess } from 'tidemark';
import { processEvents, quantiles, session, sliding, toView, tumbling } from 'tidemark';
import { valueState, windowAll, windowBy } from 'tidemark';
import { closeOfMinute, type ShopEvent, startOfMinute, STEPS } from './events.js';

/** `slide` is how often the figures of the last hour move on, and `history` how far back the charts go. */
export function dashboard(event$: Observable<ShopEvent>, slide: Duration, history: Duration) {
  const lastHour = sliding('1h', slide);
  // Shows a window while it fills. Late events are drawn by `eventTime`, so they need no warning.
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
    // A row goes as its session ends, so those that are left are the active ones.
    toView({ id: 'visits-view', keep: 0, orderBy: (a, b) => b.window.end - a.window.end }),
  );

  // A step is reached once it and all before it are done, in whatever order their events arrive.
  const reached = (done: string[]) =>
    STEPS.filter((_, i) => STEPS.slice(0, i + 1).every((s) => done.includes(s)));
  const funnel = event$.pipe(
    filter((e) => STEPS.some((step) => step === e.type)),
    keyBy((e) => e.visitor),
    keyedProcess(
      {
        state: { done: valueState<string[]>([], { ttl: '30m' }) },
        onEvent({ type }, { state }) {
          const done = state.done.get();
          if (done.includes(type)) return [];
          state.done.set([...done, type]);
          return reached([...done, type]).slice(reached(done).length);
        },
      },
      { id: 'steps' },
    ),
    keyBy((step) => step.value),
    windowBy(lastHour, count(), { id: 'funnel', onLate() {} }),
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

  const nextSecond = (time: number) => Math.floor(Math.max(time, 0) / 1000) * 1000 + 1000;
  const watermark = event$.pipe(
    keyBy(() => null),
    keyedProcess(
      {
        onEvent: (_, { timers, watermark }) => timers.set(nextSecond(watermark)),
        *onTimer(_, { timers, watermark }) {
          timers.set(nextSecond(watermark));
          yield watermark;
        },
      },
      { id: 'watermark' },
    ),
    toView({ id: 'watermark-view' }),
  );

  return { arrivals, late, watermark };
}

type Views = ReturnType<typeof dashboard>;

/** The rows of every view at one moment. */
export type Figures = { [Name in keyof Views]: ObservedValueOf<Views[Name]> };
