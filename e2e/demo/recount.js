// The dashboard's figures by brute force, with neither the library nor the demo's pipelines.
const MINUTE = 60_000;

export const FEED = { step: MINUTE, span: 60 * MINUTE, maxDelay: 10_000, funnelDelay: 2 * MINUTE };

const floor = (time, size) => Math.floor(time / size) * size;
const byTime = (events) => events.toSorted((a, b) => a.ts - b.ts);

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
  return latencies[Math.ceil((95 * latencies.length) / 100) - 1];
}

/** It holds for events that are less out of order than the gap. */
function sessions(events, gap) {
  const all = [];
  for (const [key, own] of group(byTime(events), (e) => e.visitor)) {
    let open;
    for (const { ts } of own) {
      if (!open || ts > open.end) all.push((open = { key, start: ts, events: 0 }));
      open.end = ts + gap;
      open.events++;
    }
  }
  return all;
}

function funnel(events) {
  const steps = ['cart', 'order', 'payment'];
  const depths = [...group(byTime(events), (e) => e.visitor).values()].map((own) =>
    own.reduce((depth, { type }) => depth + Number(depth < 3 && type === steps[depth]), 0),
  );
  return [0, 1, 2, 3].map((least) => depths.filter((depth) => depth >= least).length);
}

/** The last run of two or more slow windows. */
function alert(closed) {
  const isSlow = (index) => closed[index]?.p95 > 200;
  const last = closed.findLastIndex((_, index) => isSlow(index) && isSlow(index - 1));
  let first = last;
  while (isSlow(first - 1)) first--;
  return last < 0 ? undefined : { firing: last === closed.length - 1, since: closed[first].start };
}

/** `given` is in order of arrival. Without a `span` it is a whole file, whose end closes every window. */
export function recount(given, { step, span, maxDelay = 0, funnelDelay }) {
  let newest = -Infinity;
  const events = (span ? given : byTime(given)).map((event) => {
    const isLate = floor(event.ts, step) + step <= newest - maxDelay;
    newest = Math.max(newest, event.ts);
    return { ...event, isLate };
  });
  // The first instant that the watermark has not reached.
  const now = newest - maxDelay;
  const isRecent = (time) => !span || time + span > now;

  const byStart = group(events, (e) => floor(e.ts, step));
  const windows = [];
  for (let start = Math.min(...byStart.keys()); start <= newest; start += step) {
    const counted = byStart.get(start)?.filter((e) => !e.isLate) ?? [];
    const late = (byStart.get(start)?.length ?? 0) - counted.length;
    const isOpen = !!span && start + step > now;
    if (!isOpen || counted.length > 0)
      windows.push({ start, events: counted.length, late, p95: p95(counted), isOpen });
  }

  const recent = events.filter((e) => isRecent(e.ts));
  const paid = new Set(events.filter((e) => e.type === 'payment').map((e) => e.order));
  const orders = recent
    .filter((e) => e.type === 'order')
    .map(({ order, ts, amount }) => ({ order, ts, amount, state: paid.has(order) ? 'paid' : 'unpaid' }));
  const pages = group(
    recent.filter((e) => e.page !== undefined),
    (e) => e.page,
  );

  return {
    events: events.length,
    late: events.filter((e) => e.isLate).length,
    watermark: span ? now - 1 : Infinity,
    windows: windows.filter(({ start }) => isRecent(start + step)),
    alert: alert(windows.filter(({ isOpen }) => !isOpen)),
    // Rows that tie go in the order of their keys.
    pages: [...pages]
      .map(([page, own]) => [page, own.length])
      .sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1))
      .slice(0, 7),
    orders: orders.sort((a, b) => b.ts - a.ts || (a.order < b.order ? -1 : 1)),
    funnel: funnel(events.filter((e) => !span || e.ts < newest - funnelDelay)),
    visits: sessions(events, 5 * MINUTE).filter(({ end }) => end > now),
  };
}
