import { expect, test } from '@playwright/test';
import { memoryStore } from 'tidemark';
import { serveInspector } from 'tidemark/inspector';
import { openShop } from './shop.js';
import { serve } from './site.js';

let site;
let problems;
test.beforeAll(async () => (site = await serve()));
test.afterAll(() => site.close());
test.beforeEach(({ context }) => {
  problems = [];
  context.on('weberror', (error) => problems.push(error.error().stack));
  context.on('console', (message) => /Security Policy/.test(message.text()) && problems.push(message.text()));
});
test.afterEach(() => expect(problems).toEqual([]));

const card = (page, node) => page.locator(`[data-node="${node}"]`);
const tile = (page, title) => page.locator('.tile', { hasText: title }).locator('strong');
const push = (page, ...event) => page.evaluate((args) => app.push(...args), event);

async function lookUp(page, id, key) {
  await page.getByRole('combobox', { name: 'Operator' }).selectOption(id);
  await page.getByRole('textbox', { name: 'Key' }).fill(key);
  await page.keyboard.press('Enter');
  return page.getByRole('status');
}

test('draws the graph and its figures, and keeps a key as text', async ({ page }) => {
  await page.goto(site.url);
  const markup = '<img src=x onerror=alert(1)>';
  await expect(tile(page, 'Watermark lag')).toHaveText('None yet');
  await page.evaluate(() =>
    [300, 180, 600].forEach((ago) => app.push('orders', 42, Date.now() - 1000 * ago)),
  );
  await expect(card(page, 'operator per-minute')).toContainText(/watermark 3\.\d min behind.*1 late/);
  await expect(tile(page, 'Late events')).toHaveText('1');
  await expect(tile(page, 'Unsent results')).toHaveText('1');
  await expect(tile(page, 'State size')).toHaveText(/\d k?B/);
  await expect(tile(page, 'Last checkpoint')).toHaveText(/ago/);
  await page.evaluate((key) => setInterval(() => app.push('orders', key, Date.now() - 180_000), 50), markup);
  await expect(card(page, 'source orders')).toContainText(/[1-9][\d.]*\/s out/);
  await expect(page.locator('.grid path')).toHaveCount(8);

  await expect(await lookUp(page, 'spent', '42')).toContainText('Its value is 15');
  await expect(await lookUp(page, 'paid', markup)).toContainText(`key "${markup}": Its left event`);
  await expect(card(page, 'time payments')).toContainText('holds the watermark back', { useInnerText: true });
  await expect(page.locator('img')).toHaveCount(0);
  await page.evaluate(() => app.inspector.close());
  await expect(page.locator('tidemark-inspector')).toHaveCount(0);
});

test('works by keyboard at the width of a phone, and is legible in light and dark', async ({ page }) => {
  await page.setViewportSize({ width: 340, height: 700 });
  await page.goto(`${site.url}?floating`);
  await expect(card(page, 'operator paid')).toBeVisible();
  await push(page, 'orders', 'ada');
  // Two buttons, the graph, its seven operators, the list and the field.
  for (const key of [...Array(12).fill('Tab'), 'a', 'd', 'a', 'Enter']) await page.keyboard.press(key);
  await expect(page.getByRole('status')).toContainText('windowBy "per-minute", key "ada": Its window');
  await card(page, 'operator spent').press('Enter');
  await expect(page.getByRole('status')).toContainText('Its value is 5');
  expect(
    await page.locator('.body, .graph').evaluateAll((all) => all.map((e) => e.scrollWidth - e.clientWidth)),
  ).toEqual([0, 0]);
  await expect(page.locator('dt').first()).toHaveCSS('letter-spacing', 'normal');

  const grounds = [];
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme });
    expect(await page.locator('section *').evaluateAll(leastContrast)).toBeGreaterThan(4.5);
    grounds.push(await page.locator('section').evaluate((e) => getComputedStyle(e).backgroundColor));
  }
  expect(grounds[0]).not.toBe(grounds[1]);
  await page.getByRole('button', { name: 'Hide' }).press('Enter');
  await expect(card(page, 'operator paid')).toBeHidden();
});

function leastContrast(elements) {
  const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  const luminance = (color) =>
    [0.2126, 0.7152, 0.0722].reduce(
      (sum, weight, at) => sum + weight * linear(color.match(/\d+/g)[at] / 255),
      0.05,
    );
  const groundOf = (element) => {
    const { backgroundColor } = getComputedStyle(element);
    return backgroundColor.startsWith('rgba') ? groundOf(element.parentElement) : backgroundColor;
  };
  const ratios = elements
    .filter(({ firstChild }) => firstChild?.nodeType === Node.TEXT_NODE)
    .map((element) => luminance(getComputedStyle(element).color) / luminance(groundOf(element)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}

test('a tab that follows gets the figures, explanations and errors of the one that leads', async ({
  page,
  context,
}) => {
  await page.goto(`${site.url}?tabs=shared`);
  await page.evaluate(() => app.job.ready);
  const follower = await context.newPage();
  await follower.goto(`${site.url}?tabs=shared`);
  await expect(follower.locator('.phase')).toHaveText('following another tab');
  const explanation = await follower.evaluate(() => {
    app.push('orders', 'ada', 1000);
    return app.job.explain('per-minute', 'ada');
  });
  expect(explanation.waits).toMatchObject([{ window: { start: 0, end: 60_000 }, until: 59_999 }]);
  expect(await page.evaluate(() => app.job.explain('per-minute', 'ada'))).toEqual(explanation);
  expect(await follower.evaluate(() => app.job.explain('nope').catch(({ code }) => code))).toBe('UNKNOWN_ID');
  await expect(card(follower, 'operator spent')).toContainText('1 key');
});

test("shows a job in Node, on its own page and in another's, and says when it is gone", async ({
  page,
  context,
}) => {
  const shop = openShop({ store: memoryStore() });
  const server = await serveInspector(shop.job);
  shop.push('orders', 'ada');
  const other = await context.newPage();
  await page.goto(server.url);
  await other.goto(`${site.url}?url=${server.url}`);
  for (const each of [page, other]) {
    await expect(card(each, 'operator spent')).toContainText('1 key');
    await expect(await lookUp(each, 'paid', 'ada')).toContainText('"payments" has given no event yet');
  }
  await server.close();
  await shop.job.close();
  await expect(other.getByRole('alert')).toContainText(`No answer from ${server.url}`);
});
