import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test as base } from 'tidemark/playwright';
import { build, preview } from 'vite';

/** Serves the built demo. Any uncaught error or warning in a page fails the test. */
export const test = base.extend({
  demo: [
    // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const outDir = await mkdtemp(join(tmpdir(), 'tidemark-demo-'));
      const root = fileURLToPath(new URL('../../demo', import.meta.url));
      const config = { root, logLevel: 'error', build: { outDir }, preview: { host: '127.0.0.1', port: 0 } };
      await build(config);
      const server = await preview(config);
      await use(server.resolvedUrls.local[0]);
      await server.close();
      await rm(outDir, { recursive: true });
    },
    { scope: 'worker' },
  ],
  baseURL: ({ demo }, use) => use(demo),
  timezoneId: 'UTC',
  context: async ({ context }, use) => {
    const complaints = [];
    context.on('weberror', (thrown) => complaints.push(thrown.error().message));
    context.on('console', (message) => {
      if (['warning', 'error'].includes(message.type())) complaints.push(message.text());
    });
    await use(context);
    expect(complaints).toEqual([]);
  },
});

/** For a wait that spans the reading of thousands of events. */
export const LONG = { timeout: 100_000 };

export const press = (page, name) => page.getByRole('button', { name, exact: true }).click();

export const rowsOf = (page, id) =>
  page
    .locator(`#${id} tr`)
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

const toNumber = (text) => Number(text.replaceAll(',', '').replace(' ms', ''));

/** The figures of every panel, as the page shows them. */
async function readPanels(page) {
  const text = (id) => page.locator(`#${id}`).textContent();
  const number = async (id) => toNumber(await text(id));
  const counts = async (id) => (await rowsOf(page, id)).map(([name, count]) => [name, toNumber(count)]);
  return {
    events: await number('events'),
    late: await number('late'),
    watermark: await text('watermark'),
    minutes: (await rowsOf(page, 'minutes')).map(([minute, events, late, p95, state]) => ({
      minute,
      events: toNumber(events),
      late: toNumber(late),
      p95: toNumber(p95),
      state,
    })),
    p95: await number('p95'),
    pages: await counts('pages'),
    active: await number('active'),
    visits: await rowsOf(page, 'visits'),
    funnel: (await counts('funnel')).map(([, count]) => count),
    orders: { paid: await number('paid'), waiting: await number('waiting'), unpaid: await number('unpaid') },
    latestOrders: await rowsOf(page, 'orders'),
  };
}

/** Waits until every panel shows what `recount` gave. */
export async function expectPanels(page, { pageViews, visits, latestOrders, ...exact }) {
  await expect(page.locator('#events')).toHaveText(exact.events.toLocaleString('en'), LONG);
  await press(page, 'Table');
  await expect(async () => {
    const { pages, visits: someVisits, latestOrders: someOrders, ...shown } = await readPanels(page);
    // A quantile may be 1% off, and is then rounded.
    const snap = (estimate, truth) => (Math.abs(estimate - truth) <= truth / 100 + 0.5 ? truth : estimate);
    shown.p95 = snap(shown.p95, exact.p95);
    shown.minutes.forEach((row, index) => (row.p95 = snap(row.p95, exact.minutes[index]?.p95)));
    expect(shown).toEqual(exact);

    // Rows that tie may come in either order.
    const highest = [...pageViews.values()].sort((a, b) => b - a).slice(0, 6);
    expect(pages.map(([, count]) => count)).toEqual(highest);
    expect(pages.map(([name]) => pageViews.get(name))).toEqual(highest);
    for (const [rows, all] of [
      [someVisits, visits],
      [someOrders, latestOrders],
    ]) {
      const rank = (row) => all.find(({ cells }) => cells.join() === row.join())?.rank;
      const ranks = all.map((each) => each.rank).sort((a, b) => b - a);
      expect(rows.map(rank)).toEqual(ranks.slice(0, 5));
    }
  }).toPass({ timeout: 30_000 });
  await press(page, 'Close');
}
