import { eventually, expect, test } from './fixtures.js';

async function visit(context, site, tabs) {
  const page = await context.newPage();
  await page.goto(`${site.origin}/routes?tabs=${tabs}`);
  await page.evaluate(() => app.job.ready);
  return page;
}

const click = (page, route) => page.evaluate((name) => (name && app.enter(name), app.click()), route);
const phasesOf = (...pages) => Promise.all(pages.map((page) => page.evaluate(() => app.job.status.phase)));

test('a route that is entered after a reload gets the events that the page left unsaved', async ({
  context,
  site,
}) => {
  const page = await visit(context, site, 'separate');
  await click(page, 'cart');
  await page.evaluate(() => app.job.checkpoint());
  await click(page);
  await page.reload();
  await eventually(page, () => app.counts).toEqual({ home: 2 });
  await click(page, 'cart');
  await eventually(page, () => app.counts).toEqual({ home: 3, cart: 3 });
});

test('a following tab that enters a route takes the lead, and every tab counts there', async ({
  context,
  site,
}) => {
  const [first, second] = [await visit(context, site, 'shared'), await visit(context, site, 'shared')];
  await click(first);
  await first.evaluate(() => app.job.checkpoint());
  expect(await phasesOf(first, second)).toEqual(['running', 'following']);
  await click(second, 'cart');
  await eventually(second, () => app.counts).toEqual({ home: 2, cart: 1 });
  await eventually(first, () => app.job.status.phase).toBe('following');
  await click(first);
  await eventually(second, () => app.counts).toEqual({ home: 3, cart: 2 });
  await eventually(first, () => app.counts).toEqual({ home: 3 });
});

test('of two tabs with a route each, the one that entered last leads, and keeps the lead', async ({
  context,
  site,
}) => {
  const [first, second] = [await visit(context, site, 'shared'), await visit(context, site, 'shared')];
  await click(first, 'search');
  await first.evaluate(() => app.job.checkpoint());
  await click(second, 'cart');
  await eventually(first, () => app.counts).toEqual({ home: 2, search: 1 });
  for (const page of [first, second]) await page.evaluate(() => app.job.checkpoint());
  expect([await phasesOf(first, second), await second.evaluate(() => app.counts)]).toEqual([
    ['following', 'running'],
    { home: 2, cart: 1 },
  ]);
});
