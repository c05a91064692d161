import { crash, expect, pageJob, reopen } from 'tidemark/playwright';
import { feedEvents } from './feed.js';
import { LONG, test } from './fixtures.js';
import { expectPanels } from './panels.js';
import { FEED, recount } from './recount.js';

/** The feed gives its first hour, rounded up to a thousand events, whatever the rate. */
const RUSH = 12_000;

const handled = async (page) => (await pageJob(page, 'feed').status()).sources.feed?.events ?? 0;
const runPast = (page, events) => expect.poll(() => handled(page), LONG).toBeGreaterThan(events);
const setRate = (page, rate) => page.getByRole('slider', { name: 'Rate' }).fill(`${rate}`);

/** Pauses the feed, and compares the page with a recount of as many events as the job has taken. */
async function expectExact(page, owner = page) {
  await setRate(page, 0);
  await expect(owner.locator('#rate-value')).toHaveText('paused');
  // Events that came while a checkpoint was being encoded may still wait for their turn.
  await pageJob(owner, 'feed').checkpoint();
  const events = await handled(owner);
  const expected = recount(feedEvents(events, 45), FEED);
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

/** Notes each number of events that the page draws, over reloads. */
function watchEvents() {
  new MutationObserver(() => {
    const shown = Number(document.getElementById('events')?.textContent.replace(',', ''));
    if (shown > 0) sessionStorage.shown = `${sessionStorage.shown ?? 0} ${shown}`;
  }).observe(document, { childList: true, subtree: true });
}

test('every panel equals a recount of the feed, never steps back, and says what it shows', async ({
  page,
}) => {
  await page.addInitScript(watchEvents);
  await page.goto('/');
  await expect(page.getByRole('link', { name: 'Simulated feed' })).toHaveAttribute('aria-current', 'page');
  await expect(page.locator('#rate-value')).toHaveText('20 events/s, about 6× real time');
  await setRate(page, 400);
  await expect(page.locator('#events')).not.toHaveText('0', LONG);
  await page.reload();
  await runPast(page, RUSH);
  await page.reload();
  const expected = await expectExact(page);

  const shown = (await page.evaluate(() => sessionStorage.shown)).split(' ').map(Number);
  expect(shown).toEqual(shown.toSorted((a, b) => a - b));
  expect(shown.at(-1)).toBe(expected.events);
  expect([expected.late, expected.visits.length, ...expected.funnel]).not.toContain(0);
  await expect(page.locator('#alert')).toContainText(
    new Date(expected.alert.since).toISOString().slice(11, 16),
  );
  await expect(page.locator('#phase')).toHaveText('Running');
  await expect(page.locator('.panel > header h2')).toContainText([
    'Events per minute, last hour',
    'Orders, last hour',
    'Top pages, last hour',
    'Funnel, all time',
    'Latency per minute, last hour',
  ]);
  await expect(page.locator('.figures p')).toContainText([
    'events, all time',
    'late, all time',
    /p95 from \d\d:\d\d to/,
  ]);

  const marks = {
    'counts-chart': ['accent', 'late', 'watermark'],
    'arrivals-chart': ['late', 'watermark'],
    'latency-chart': ['accent'],
  };
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme });
    for (const [chart, names] of Object.entries(marks))
      for (const name of names)
        await expect.poll(() => isDrawnIn(page, chart, name), `${name} in ${chart}`).toBe(true);
  }
});

test('after a crash, a second tab shows the same numbers, steers the feed, and takes it over', async ({
  page,
  context,
}) => {
  await page.goto('/');
  await runPast(page, 2000);
  await crash(page);
  const first = await reopen(page);
  await runPast(first, RUSH);
  const second = await context.newPage();
  await second.goto('/');
  await expect(second.locator('#phase')).toHaveText('Following another tab', LONG);
  const { events } = await expectExact(second, first);

  await first.close();
  await expect(second.locator('#phase')).toHaveText('Running', LONG);
  await setRate(second, 400);
  await runPast(second, events + 200);
  await expectExact(second);
});
