// The figures and tables of the page.
import { startOf } from '../events.js';
import { byId, element, setRows, setText } from './dom.js';
import { toAmount, toDate, toDateAndMinute, toFigure, toMinute, toSecond } from './format.js';
import { type Shown, windowsOf } from './shown.js';

const STEPS = { visit: 'Visited', cart: 'Added to cart', order: 'Then ordered', payment: 'Then paid' };

export function drawPanels(shown: Shown): void {
  drawTotals(shown);
  drawLatency(shown);
  drawOrders(shown);
  drawPages(shown);
  drawFunnel(shown);
  drawVisits(shown);
  // The long table is filled only while it is open.
  const table = byId<HTMLDialogElement>('table');
  if (table.open) drawWindows(shown);
  byId('show-table').onclick = () => {
    drawWindows(shown);
    table.showModal();
  };
}

/** The numbers behind the charts. */
function drawWindows(shown: Shown): void {
  const rows = windowsOf(shown).map(({ start, events, late, p95, isOpen }) => [
    toDateAndMinute(start),
    toFigure(events),
    toFigure(late),
    p95 === undefined ? '–' : toFigure(p95),
    isOpen ? 'open' : 'closed',
  ]);
  setRows('windows', rows.reverse());
}

function drawTotals({ events, late, watermark }: Shown): void {
  const [time, caption] =
    watermark === undefined
      ? ['–', 'no watermark yet']
      : watermark === Infinity
        ? ['End', 'of the file, so every window is closed']
        : [toSecond(watermark), `watermark, ${toDate(watermark)}`];
  setText('events', toFigure(events));
  setText('events-noun', events === 1 ? 'event' : 'events');
  setText('late', toFigure(late[0]?.value ?? 0));
  setText('watermark', time);
  setText('date', caption);
}

function drawLatency({ latency, alert, step, span }: Shown): void {
  const toTime = span ? toMinute : toDateAndMinute;
  const latest = latency.at(-1);
  byId('no-latency').hidden = !!latest;
  byId('latency-chart').hidden = !latest;
  setText('p95', latest ? `${toFigure(latest.value[1])} ms` : '–');
  setText(
    'p95-caption',
    latest ? `p95 from ${toTime(latest.window.start)} to ${toMinute(latest.window.end)}` : '',
  );

  const slow = alert[0]?.value;
  const since = slow && toTime(startOf(slow.since, step));
  setText('alert', slow ? (slow.firing ? `Slow since ${since}` : `Last alert began ${since}`) : 'No alert');
  byId('alert').className = `tag ${slow?.firing ? 'bad' : 'good'}`;
}

function drawOrders({ totals, orders }: Shown): void {
  const [paid, unpaid] = ['paid', 'unpaid'].map((state) => totals.find(({ key }) => key === state)?.value);
  setText('placed', toFigure((paid?.orders ?? 0) + (unpaid?.orders ?? 0)));
  setText('paid', toFigure(paid?.orders ?? 0));
  setText('unpaid', toFigure(unpaid?.orders ?? 0));
  setText('revenue', toAmount(paid?.amount ?? 0));
  const rows = orders.map(({ value: { order = '', ts, amount, state } }) => [
    order,
    time(ts),
    amount === undefined ? '–' : toAmount(amount),
    element('span', `tag ${state === 'paid' ? 'good' : 'pending'}`, state),
  ]);
  setRows('orders', rows);
}

function drawPages({ pages }: Shown): void {
  const most = pages[0]?.value ?? 0;
  setRows(
    'pages',
    pages.map(({ key, value }) => [bar(key, value / most), toFigure(value)]),
  );
}

function drawFunnel({ funnel }: Shown): void {
  const counts = new Map<string, number>(funnel.map(({ key, value }) => [key, value]));
  const rows = Object.entries(STEPS).map(([step, name]) => {
    const reached = counts.get(step) ?? 0;
    const share = reached / (counts.get('visit') ?? 1);
    return [bar(name, share), toFigure(reached), `${toFigure(100 * share)}%`];
  });
  setRows('funnel', rows);
}

function drawVisits({ visits }: Shown): void {
  setText('active', toFigure(visits.length));
  setRows(
    'visits',
    visits.slice(0, 5).map(({ key, window, value }) => [key, time(window.start), toFigure(value)]),
  );
}

const time = (ts: number) => Object.assign(element('time', '', toSecond(ts)), { title: toDate(ts) });

function bar(label: string, share: number): HTMLElement {
  const made = element('span', 'bar', label);
  made.title = label;
  made.style.setProperty('--share', `${100 * share}%`);
  return made;
}
