// Compares what the page shows with a recount.
import { expect } from 'tidemark/playwright';
import { LONG, press, rowsOf } from './fixtures.js';

const figure = (number) => number.toLocaleString('en');
const money = (number) => number.toLocaleString('en', { minimumFractionDigits: 2 });
const clock = (time) => new Date(time).toISOString().slice(11, 19);
const date = (time) => new Date(time).toLocaleDateString('en-GB', { dateStyle: 'medium', timeZone: 'UTC' });

/** A quantile may be 1% off, and is then rounded. */
const near = (truth) => ({
  asymmetricMatch: (text) =>
    truth === undefined
      ? text === '–'
      : Math.abs(parseFloat(text.replace(',', '')) - truth) <= truth / 99 + 0.5,
});

export async function expectPanels(
  page,
  { events, late, watermark, windows, pages, orders, funnel, visits },
) {
  const paid = orders.filter(({ state }) => state === 'paid');
  const figures = {
    events: figure(events),
    late: figure(late),
    watermark: watermark === Infinity ? 'End' : clock(watermark),
    p95: near(windows.findLast(({ p95 }) => p95 !== undefined)?.p95),
    placed: figure(orders.length),
    paid: figure(paid.length),
    unpaid: figure(orders.length - paid.length),
    revenue: money(paid.reduce((sum, { amount }) => sum + amount, 0)),
    active: figure(visits.length),
  };
  const tables = {
    windows: windows
      .toReversed()
      .map((window) => [
        `${date(window.start)}, ${clock(window.start).slice(0, 5)}`,
        figure(window.events),
        figure(window.late),
        near(window.p95),
        window.isOpen ? 'open' : 'closed',
      ]),
    pages: pages.map(([name, count]) => [name, figure(count)]),
    orders: orders
      .slice(0, 5)
      .map(({ order, ts, amount, state }) => [order, clock(ts), money(amount), state]),
    funnel: funnel.map((count) => [
      expect.any(String),
      figure(count),
      `${Math.round((100 * count) / funnel[0])}%`,
    ]),
    visits: visits
      .toSorted((a, b) => b.end - a.end)
      .slice(0, 5)
      .map((visit) => [visit.key, clock(visit.start), figure(visit.events)]),
  };

  await expect(page.locator('#events')).toHaveText(figures.events, LONG);
  await press(page, 'Table');
  await expect(async () => {
    const texts = await page.evaluate(
      (ids) => Object.fromEntries(ids.map((id) => [id, document.getElementById(id).textContent])),
      Object.keys(figures),
    );
    expect(texts).toEqual(figures);
    for (const [id, rows] of Object.entries(tables)) expect(await rowsOf(page, id), id).toEqual(rows);
  }).toPass({ timeout: 30_000 });
  await press(page, 'Close');
}
