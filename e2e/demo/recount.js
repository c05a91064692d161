// The dashboard's figures by brute force, with neither the library nor the demo's pipelines.
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

const floor = (time, size) => Math.floor(time / size) * size;
const clock = (time) => new Date(time).toISOString().slice(11, 19);

function group(events, keyOf) {
  const groups = new Map();
  for (const event of events) {
    if (!groups.has(keyOf(event))) groups.set(keyOf(event), []);
    groups.get(keyOf(event)).push(event);
  }
  return groups;
}

function p95(events) {
  const latencies = events.flatMap((e) => e.latency ?? []).sort((a, b) => a - b);
  return latencies[Math.ceil((95 * latencies.length) / 100) - 1] ?? NaN;
}

/** It holds for events that are less out of order than the gap. */
function sessions(events, keyOf, gap) {
  const all = [];
  for (const [key, own] of group(events, keyOf)) {
    let open;
    for (const event of own.toSorted((a, b) => a.ts - b.ts)) {
      if (!open || event.ts > open.end) all.push((open = { key, start: event.ts, events: [] }));
      open.end = event.ts + gap;
      open.events.push(event);
    }
  }
  return all;
}

/** The event that completes each step of each visitor's funnel, which is forgotten after 30 minutes with no news. */
function stepsReached(events) {
  const steps = ['view', 'cart', 'order', 'payment'];
  const reached = steps.map(() => []);
  for (const own of group(events, (e) => e.visitor).values()) {
    let [done, depth, expiry] = [new Set(), 0, -Infinity];
    for (const event of own.filter((e) => steps.includes(e.type))) {
      if (event.ts >= expiry) [done, depth] = [new Set(), 0];
      if (!done.has(event.type)) expiry = Math.max(expiry, event.ts + 30 * MINUTE);
      done.add(event.type);
      while (done.has(steps[depth])) reached[depth++].push(event);
    }
  }
  return reached;
}

export const FEED = { slide: 10_000, history: HOUR, closesLastMinute: false };
export const FILE = { slide: MINUTE, history: 24 * HOUR, closesLastMinute: true };

/** `given` is in order of arrival. The watermark trails by 10 seconds. */
export function recount(given, { slide, history, closesLastMinute }) {
  let newest = -Infinity;
  // `passed` is the first instant that the watermark had not reached when the event came.
  const events = given.map((event) => {
    const passed = newest - 10_000;
    newest = Math.max(newest, event.ts);
    return { ...event, passed, isLate: floor(event.ts, MINUTE) + MINUTE <= passed };
  });
  const now = closesLastMinute ? floor(newest, MINUTE) + MINUTE : newest - 10_000;

  const minutes = [...group(events, (e) => floor(e.ts, MINUTE))]
    .filter(([start]) => start + MINUTE + history > now)
    .sort(([a], [b]) => b - a)
    .map(([start, own]) => ({
      minute: clock(start).slice(0, 5),
      events: own.filter((e) => !e.isLate).length,
      late: own.filter((e) => e.isLate).length,
      p95: p95(own.filter((e) => !e.isLate)),
      state: start + MINUTE > now ? 'open' : 'closed',
    }));

  const end = floor(now, slide);
  const inLastHour = (e) => e.ts >= end - HOUR && e.ts < end && e.passed < end;
  const views = events.filter((e) => e.type === 'view' && inLastHour(e));
  const visits = sessions(events, (e) => e.visitor, 5 * MINUTE).filter((visit) => visit.end > now);
  const orders = sessions(
    events.filter((e) => e.order),
    (e) => e.order,
    2 * MINUTE,
  ).flatMap(({ key, start, end, events: own }) => {
    const order = own.find((e) => e.type === 'order');
    const state = own.some((e) => e.type === 'payment') ? 'paid' : end > now ? 'waiting' : 'unpaid';
    return order && end + HOUR > now ? [{ rank: start, cells: [key, order.amount.toFixed(2), state] }] : [];
  });
  const ordersIn = (state) => orders.filter(({ cells }) => cells[2] === state).length;

  return {
    events: events.length,
    late: events.filter((e) => e.isLate).length,
    watermark: clock(now - 1),
    minutes,
    p95: minutes.find((minute) => !Number.isNaN(minute.p95))?.p95 ?? NaN,
    pageViews: new Map([...group(views, (e) => e.page)].map(([page, own]) => [page, own.length])),
    active: visits.length,
    visits: visits.map(({ key, start, end, events: own }) => ({
      rank: end,
      cells: [key, clock(start), `${own.length}`],
    })),
    funnel: stepsReached(events).map((reached) => reached.filter(inLastHour).length),
    orders: { paid: ordersIn('paid'), waiting: ordersIn('waiting'), unpaid: ordersIn('unpaid') },
    latestOrders: orders,
  };
}
