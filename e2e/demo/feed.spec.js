import { crash, expect, pageJob, reopen } from 'tidemark/playwright';
import { feedEvents } from './feed.js';
import { expectPanels, LONG, press, test } from './fixtures.js';
import { FEED, recount } from './recount.js';

/** The feed gives its first hour, rounded up to a thousand events, whatever the rate. */
const RUSH = 12_000;

const handled = async (page) => (await pageJob(page, 'feed').status()).sources.feed?.events ?? 0;
const runPast = (page, events) => expect.poll(() => handled(page), LONG).toBeGreaterThan(events);
const setRate = (page, rate) => page.getByLabel('Rate').fill(`${rate}`);

/** Pauses the feed, and compares the page with a recount of as many events as the job has taken. */
async function expectExact(page, disorder, owner = page) {
  await setRate(page, 0);
  await expect(owner.locator('#rate-value')).toHaveText('paused');
  // Events that came while a checkpoint was being encoded may still wait for their turn.
  await pageJob(owner, 'feed').checkpoint();
  const events = await handled(owner);
  const expected = recount(feedEvents(events, disorder), FEED);
  await expectPanels(page, expected);
  return expected;
}

/** Whether a chart has a pixel in one of the page's colours. */
const isDrawnIn = (page, chart, name) =>
  page.locator(`#${chart} canvas`).evaluate((canvas, variable) => {
    const wanted = getComputedStyle(canvas).getPropertyValue(variable).trim();
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
    const [red, green, blue] = wanted.match(/\w\w/g).map((pair) => parseInt(pair, 16));
    return new Uint32Array(data.buffer).includes(((255 << 24) | (blue << 16) | (green << 8) | red) >>> 0);
  }, `--${name}`);

test('every panel equals a recount of the feed, and the charts draw it in both colour schemes', async ({
  page,
}) => {
  await page.addInitScript(() => localStorage.setItem('rate', '0'));
  await page.goto('/');
  await expect(page.getByRole('link', { name: 'Simulated feed' })).toHaveAttribute('aria-current', 'page');
  await runPast(page, RUSH - 1);
  const expected = await expectExact(page, 45);

  expect([expected.late, expected.active, expected.orders.unpaid, ...expected.funnel]).not.toContain(0);
  expect((await pageJob(page, 'feed').status()).operators.minutes.late).toBe(expected.late);
  await expect(page.getByRole('status')).toHaveText('Running');
  await expect(page.locator('#checkpoint')).toHaveText(/^Checkpoint at \d\d:\d\d:\d\d, [\d.]+ kB$/);

  const marks = {
    'minutes-chart': ['accent', 'open', 'late', 'watermark'],
    'arrivals-chart': ['late', 'watermark'],
    'latency-chart': ['accent'],
  };
  for (const [colorScheme, background] of [
    ['light', 'rgb(242, 245, 247)'],
    ['dark', 'rgb(10, 18, 24)'],
  ]) {
    await page.emulateMedia({ colorScheme });
    await expect(page.locator('html')).toHaveCSS('background-color', background);
    for (const [chart, names] of Object.entries(marks))
      for (const name of names)
        await expect.poll(() => isDrawnIn(page, chart, name), `${name} in ${chart}`).toBe(true);
  }
});

test('stays exact over a reload and a crash while the feed runs', async ({ page }) => {
  await page.goto('/');
  await setRate(page, 400);
  await runPast(page, 2000);
  await pageJob(page, 'feed').checkpoint();
  await page.reload();
  await runPast(page, RUSH);
  await crash(page);
  const again = await reopen(page);
  await runPast(again, RUSH + 300);
  const expected = await expectExact(again, 45);

  // The feed is paused, so a job that started afresh would get no further than the rush.
  await pageJob(again, 'feed').checkpoint();
  await again.reload();
  await expectPanels(again, expected);
});

test('a second tab shows the same numbers, steers the feed, and takes it over', async ({ page, context }) => {
  await page.goto('/');
  await runPast(page, RUSH);
  const second = await context.newPage();
  await second.goto('/');
  await expect(second.getByRole('status')).toHaveText('Following another tab');
  const { events } = await expectExact(second, 45, page);

  await page.close();
  await expect(second.getByRole('status')).toHaveText('Running');
  await setRate(second, 400);
  await runPast(second, events + 200);
  await expectExact(second, 45);
});

test('starting over replays the same feed, and without disorder nothing is late', async ({ page }) => {
  await page.goto('/');
  await runPast(page, 0);
  await page.getByLabel('Disorder').fill('0');
  await expect(page.locator('#late')).not.toHaveText('0');
  await press(page, 'Start over');
  await expect(page.locator('#late')).toHaveText('0');
  await runPast(page, RUSH);

  expect((await expectExact(page, 0)).late).toBe(0);
});

test('fits a phone', async ({ page }) => {
  await page.setViewportSize({ width: 320, height: 640 });
  for (const input of ['clicks', 'file', 'feed']) {
    await page.goto(`/?input=${input}`);
    await expect(page.getByRole('status')).toHaveText('Running');
    if (input === 'feed') await expect(page.locator('#orders tr')).toHaveCount(5);
    const overflowing = await page
      .locator('body *:visible')
      .evaluateAll((all) =>
        all.filter((each) => each.getBoundingClientRect().right > 320).map((each) => each.outerHTML),
      );
    expect(overflowing).toEqual([]);
  }
});
