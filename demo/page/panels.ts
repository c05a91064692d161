// The figures and tables of the page.
import type { JobStatus } from 'tidemark';
import { STEPS } from '../events.js';
import type { Figures } from '../pipelines.js';
import { minutesOf } from './charts.js';
import { byId, element, setRows, setText, toDate, toFigure, toMinute, toSecond } from './dom.js';

const STEP_NAMES = { view: 'Viewed a page', cart: 'Added to cart', order: 'Ordered', payment: 'Paid' };

const PHASES: Record<JobStatus['phase'], string> = {
  idle: 'Starting',
  restoring: 'Restoring',
  running: 'Running',
  following: 'Following another tab',
  suspended: 'Suspended',
  closed: 'Closed',
  failed: 'Failed',
};

export function drawStatus({ phase, lastCheckpoint, errors }: JobStatus): void {
  const saved = lastCheckpoint
    ? `Checkpoint at ${toSecond(lastCheckpoint.time)}, ${(lastCheckpoint.bytes / 1000).toFixed(1)} kB`
    : 'No new checkpoint yet';
  byId('phase').dataset.phase = phase;
  setText('phase', PHASES[phase]);
  setText('checkpoint', phase === 'following' ? 'That tab takes the checkpoints' : saved);
  setText('errors', errors.map(String).join('\n'));
}

export function drawPanels(figures: Figures): void {
  drawTotals(figures);
  drawPages(figures);
  drawVisits(figures);
  drawFunnel(figures);
  drawOrders(figures);
  // The long table is filled only while it is open.
  const table = byId<HTMLDialogElement>('table');
  if (table.open) drawMinuteTable(figures);
  byId('show-table').onclick = () => {
    drawMinuteTable(figures);
    table.showModal();
  };
}

function drawTotals({ arrivals, watermark, latency }: Figures): void {
  const { events = 0, late = 0 } = arrivals[0]?.value ?? {};
  const time = watermark[0]?.value;
  const p95 = latency.at(-1)?.value[1];
  setText('events', toFigure(events));
  setText('late', toFigure(late));
  setText('watermark', time === undefined ? '–' : toSecond(time));
  setText('date', time === undefined ? 'watermark' : `watermark, ${toDate(time)}`);
  byId('no-latency').hidden = p95 !== undefined;
  byId('latency-chart').hidden = p95 === undefined;
  setText('p95', p95 === undefined ? '–' : `${toFigure(p95)} ms`);
}

/** The numbers behind the charts. */
function drawMinuteTable(figures: Figures): void {
  const p95s = new Map(figures.latency.map(({ window, value }) => [window.start, toFigure(value[1])]));
  const rows = minutesOf(figures).map(({ start, events, late, isOpen }) => [
    toMinute(start),
    toFigure(events),
    toFigure(late),
    p95s.get(start) ?? '–',
    isOpen ? 'open' : 'closed',
  ]);
  setRows('minutes', rows.reverse());
}

function drawPages({ pages }: Figures): void {
  const most = pages[0]?.value ?? 0;
  setRows(
    'pages',
    pages.map(({ key, value }) => [bar(key, value / most), toFigure(value)]),
  );
}

function drawVisits({ visits }: Figures): void {
  setText('active', toFigure(visits.length));
  setRows(
    'visits',
    visits.slice(0, 5).map(({ key, window, value }) => [key, toSecond(window.start), toFigure(value)]),
  );
}

function drawFunnel({ funnel }: Figures): void {
  const counts = new Map(funnel.map(({ key, value }) => [key, value]));
  const rows = STEPS.map((step) => {
    const reached = counts.get(step) ?? 0;
    const share = reached / Math.max(1, ...counts.values());
    return [bar(STEP_NAMES[step], share), toFigure(reached), `${toFigure(100 * share)}%`];
  });
  setRows('funnel', funnel.length > 0 ? rows : []);
}

function drawOrders({ orders }: Figures): void {
  const stateOf = ({ value, timing }: Figures['orders'][number]) =>
    value.isPaid ? 'paid' : timing === 'early' ? 'waiting' : 'unpaid';
  for (const state of ['paid', 'waiting', 'unpaid'])
    setText(state, toFigure(orders.filter((order) => stateOf(order) === state).length));
  const rows = orders
    .slice(0, 5)
    .map((order) => [
      String(order.key),
      order.value.amount?.toFixed(2) ?? '–',
      element('span', `tag ${stateOf(order)}`, stateOf(order)),
    ]);
  setRows('orders', rows);
}

function bar(label: string, share: number): HTMLElement {
  const made = element('span', 'bar', label);
  made.title = label;
  made.style.setProperty('--share', `${100 * share}%`);
  return made;
}
