import { fileURLToPath } from 'node:url';
import { expect, pageJob } from 'tidemark/playwright';
import { test as base } from '../fixtures.js';

const root = fileURLToPath(new URL('.', import.meta.url));

const test = base.extend({
  /** The example as it starts, with a gate before its receiver that answers 503 while `isDown`. */
  site: async ({ page, serve, request }, use) => {
    const site = { isDown: false, refused: 0 };
    const gate = ({ method }, response, next) => {
      if (method !== 'POST' || !site.isDown) return next();
      site.refused++;
      response.writeHead(503).end();
    };
    const configureServer = ({ middlewares }) => void middlewares.use(gate);
    const { url } = await serve({ root, plugins: [{ name: 'gate', enforce: 'pre', configureServer }] });
    site.counts = `${url}counts`;
    site.totals = async () => (await request.get(site.counts)).json();
    await page.clock.install();
    await page.goto(url);
    await use(site);
  },
});

async function click(page, ...names) {
  for (const name of names) await page.getByRole('button', { name }).click();
}

/** Closes the open windows, and saves their results, which lets them be sent. */
async function closeWindows(page) {
  const job = pageJob(page, 'analytics');
  await job.ready();
  await page.clock.fastForward(5000);
  await job.checkpoint();
}

test('delivers the clicks from both sides of a reload', async ({ page, site }) => {
  await click(page, 'Search', 'Search', 'Buy');
  await page.reload();
  await click(page, 'Search');
  await closeWindows(page);
  await pageJob(page, 'analytics').drain();
  expect(await site.totals()).toEqual({ search: 3, buy: 1 });
});

test('keeps its results while the receiver fails, over a reload too', async ({ page, site }) => {
  site.isDown = true;
  await click(page, 'Buy', 'Buy');
  await closeWindows(page);
  await expect.poll(() => site.refused).toBeGreaterThan(1);
  await expect(page.getByRole('status')).toContainText('503');

  await page.reload();
  await click(page, 'Search', 'Buy');
  await closeWindows(page);
  expect(await site.totals()).toEqual({});

  site.isDown = false;
  await pageJob(page, 'analytics').drain();
  expect(await site.totals()).toEqual({ search: 1, buy: 3 });
  await expect(page.getByRole('status')).toHaveText('OK');
});

test('counts a result once when the page reloads before the answer comes', async ({ page, site }) => {
  const batches = [];
  await page.route(site.counts, async (route) => {
    const response = await route.fetch();
    if (batches.push(route.request().postDataJSON()) > 1) await route.fulfill({ response });
  });
  await click(page, 'Buy');
  await closeWindows(page);
  await expect.poll(() => batches.length).toBe(1);
  expect(await site.totals()).toEqual({ buy: 1 });

  await page.reload();
  await pageJob(page, 'analytics').drain();
  expect(batches).toEqual([batches[0], batches[0]]);
  expect(await site.totals()).toEqual({ buy: 1 });
});

test('has the receiver refuse a bad batch whole', async ({ request, site }) => {
  const good = { id: 'a', value: { action: 'buy', count: 1 } };
  const post = async (data) => (await request.post(site.counts, { data })).status();
  expect(await post('[{')).toBe(400);
  expect(await post([good, null])).toBe(400);
  expect(await post([{ ...good, id: 'a'.repeat(1_000_000) }])).toBe(413);
  expect(await site.totals()).toEqual({});
});
