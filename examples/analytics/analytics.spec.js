import { fileURLToPath } from 'node:url';
import { expect, pageJob } from 'tidemark/playwright';
import { test as base } from '../fixtures.js';

const root = fileURLToPath(new URL('.', import.meta.url));

const NOTHING = { visitors: 0, visits: 0, views: {}, clicks: {} };

const test = base.extend({
  /** The example as it starts, with a gate before its receiver that answers 503 while `isDown`. */
  site: async ({ page, serve, request }, use) => {
    const site = { isDown: false };
    const gate = ({ method }, response, next) =>
      method !== 'GET' && site.isDown ? response.writeHead(503).end() : next();
    const configureServer = ({ middlewares }) => void middlewares.use(gate);
    const { url } = await serve({ root, plugins: [{ name: 'gate', enforce: 'pre', configureServer }] });
    site.url = url;
    site.post = async (data) => (await request.post(`${url}results`, { data })).status();
    site.totals = async () => (await request.get(`${url}results`)).json();
    await page.clock.install({ time: '2026-01-01T12:00:00Z' });
    await page.goto(url);
    await use(site);
  },
});

async function click(page, ...names) {
  for (const name of names) await page.getByRole('button', { name }).click();
}

async function allow(page) {
  await click(page, 'Allow');
  await pageJob(page, 'analytics').ready();
}

/** All that the site has in localStorage and IndexedDB, as text. */
const storedBy = async (context) => JSON.stringify((await context.storageState({ indexedDB: true })).origins);

test('stores and sends nothing without consent', async ({ context, page, site }) => {
  await click(page, 'Buy');
  await page.reload();
  expect([await storedBy(context), await site.totals()]).toEqual(['[]', NOTHING]);
});

test('counts a visitor who closes the tab and never returns', async ({ page, site }) => {
  await allow(page);
  await click(page, 'Search', 'Search', 'Buy');
  await page.close({ runBeforeUnload: true });
  const clicks = { search: 2, buy: 1 };
  await expect.poll(site.totals).toEqual({ visitors: 1, visits: 1, views: { '/': 1 }, clicks });
});

test('counts one visit over a reload and two tabs, and another after half an hour', async ({
  context,
  page,
  site,
}) => {
  await allow(page);
  await click(page, 'Buy');
  await page.reload();
  await pageJob(page, 'analytics').ready();
  const second = await context.newPage();
  await second.goto(site.url);
  await pageJob(second, 'analytics').ready();
  await click(second, 'Buy');
  await second.close({ runBeforeUnload: true });
  await expect.poll(site.totals).toEqual({ visitors: 1, visits: 1, views: { '/': 3 }, clicks: { buy: 2 } });

  await page.clock.fastForward('31:00');
  await click(page, 'Buy');
  await page.goto('about:blank');
  await expect.poll(site.totals).toEqual({ visitors: 1, visits: 2, views: { '/': 3 }, clicks: { buy: 3 } });
});

test('keeps its results while the receiver is down, over a reload too', async ({ page, site }) => {
  site.isDown = true;
  await allow(page);
  await click(page, 'Buy', 'Buy');
  await page.reload();
  await expect(page.getByRole('status')).toContainText('503');
  expect(await site.totals()).toEqual(NOTHING);

  site.isDown = false;
  await expect.poll(site.totals).toMatchObject({ visits: 1, clicks: { buy: 2 } });
  await expect(page.getByRole('status')).toHaveText('OK');
});

test('erases a visitor in every tab and on the server, at the second try', async ({
  context,
  page,
  site,
}) => {
  await allow(page);
  await click(page, 'Buy');
  await page.reload();
  await expect.poll(site.totals).toMatchObject({ clicks: { buy: 1 } });
  const second = await context.newPage();
  await second.goto(site.url);
  await pageJob(second, 'analytics').ready();
  const visitor = await page.evaluate(() => localStorage.visitor);
  expect((await storedBy(context)).split(visitor).length).toBeGreaterThan(2);

  site.isDown = true;
  await click(second, 'erase');
  await expect(second.getByRole('status')).toContainText('Not erased yet');
  site.isDown = false;
  await click(second, 'erase');
  for (const tab of [page, second]) await expect(tab.getByRole('status')).toHaveText('Off');
  await click(page, 'Buy');
  await page.reload();
  expect(await storedBy(context)).not.toMatch(new RegExp(`${visitor}|buy`));
  expect(await site.totals()).toEqual(NOTHING);
});

const visit = (sequence, start, end) => ({
  sender: 'browser',
  sequence,
  value: { key: ['ada', 'visit', ''], window: { start, end }, value: 1 },
});

test('has the receiver replace merged sessions, in whatever order they come', async ({ site }) => {
  await site.post([visit(1, 0, 30), visit(2, 50, 80)]);
  expect(await site.totals()).toMatchObject({ visits: 2 });
  await site.post([visit(4, 0, 80), visit(3, 50, 80), visit(1, 0, 30)]);
  expect(await site.totals()).toMatchObject({ visits: 1 });
});

test('has the receiver refuse a bad batch whole', async ({ site }) => {
  expect(await site.post('[{')).toBe(400);
  expect(await site.post([visit(1, 0, 30), null])).toBe(400);
  expect(await site.post([{ ...visit(1, 0, 30), id: 'a'.repeat(1_000_000) }])).toBe(413);
  expect(await site.totals()).toEqual(NOTHING);
});
