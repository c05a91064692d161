import { filter, lastValueFrom, toArray } from 'rxjs';
import { expect, pageEvents, pageJob } from 'tidemark/playwright';
import { LONG, press, read, rowsOf, test } from './fixtures.js';

const expectRows = (page, id, rows) => expect.poll(() => rowsOf(page, id)).toEqual(rows);

async function open(page) {
  await page.goto('/?input=clicks');
  await pageJob(page, 'clicks').ready();
}

/** Notes the texts and the dots of each chart's last drawing, and where they are. */
function watchCharts() {
  const { prototype } = CanvasRenderingContext2D;
  const before = (owner, method, note) => {
    const original = owner[method];
    owner[method] = function (...given) {
      note(this, ...given);
      return original.apply(this, given);
    };
  };
  before(prototype, 'clearRect', ({ canvas }) => (canvas.drawn = { texts: {}, dots: [] }));
  before(prototype, 'fillText', ({ canvas }, text, x, y) => (canvas.drawn.texts[text] = { x, y }));
  before(Path2D.prototype, 'arc', (path, x, y) => (path.dots ??= []).push({ x, y }));
  before(prototype, 'fill', ({ canvas }, path) => canvas.drawn.dots.push(...(path?.dots ?? [])));
}

const drawn = (page, chart) => page.locator(`#${chart}-chart canvas`).evaluate((canvas) => canvas.drawn);

test('counts clicks live, keeps them over a reload, explains a visit, and sends nothing anywhere', async ({
  page,
}) => {
  await open(page);
  const requests = lastValueFrom(
    pageEvents(page).pipe(
      filter((e) => e.type === 'request' && !/(input=clicks|\.js|\.css|\.svg)$/.test(e.url)),
      toArray(),
    ),
  );
  await press(page, 'View teapots');
  await expect(page.locator('#events')).toHaveText('1');
  await expect(page.locator('#restored')).toBeEmpty();
  await expect(page.locator('#checkpoint')).toContainText('Saved at');
  await press(page, 'View teapots');
  await page.getByRole('heading', { name: 'Active visits' }).click();
  await page.reload();
  await pageJob(page, 'clicks').ready();
  await press(page, 'View teapots');

  await expect(page.locator('#events')).toHaveText('4');
  await expect(page.locator('#active')).toHaveText('1');
  await expect(page.locator('#restored')).toHaveText(
    /^Restored from the checkpoint of \d+ \w+ \d{4}, [\d:]{8}\.$/,
  );
  await expectRows(page, 'pages', [
    ['/teapots', '3'],
    ['active visits', '1'],
  ]);

  const inspector = page.getByRole('region', { name: 'Tidemark inspector' });
  await inspector.getByRole('combobox').selectOption({ label: 'visits' });
  await inspector.getByRole('textbox').fill(await page.locator('#visits th').textContent());
  await press(inspector, 'Explain');
  await expect(inspector.getByRole('status')).toContainText('when the watermark reaches');
  await page.close();
  expect(await requests).toEqual([]);
});

test('the inspector counts a late click once, and has its look-up in one screen with its figures', async ({
  page,
}) => {
  await open(page);
  await press(page, 'View teapots');
  await press(page, 'Click 90 s ago');
  const inspector = page.locator('tidemark-inspector');
  await expect(inspector.locator('[data-node="operator latency"]')).toContainText('1 late');
  await expect(inspector.locator('.tile', { hasText: 'Late events' }).locator('strong')).toHaveText('1');
  await expect(inspector.getByRole('combobox')).toHaveValue('counts');
  expect((await inspector.boundingBox()).height).toBeLessThan(page.viewportSize().height + 100);
});

test('a duplicated tab is another visitor with orders of its own, and both show the sum', async ({
  page,
  context,
}) => {
  await open(page);
  await press(page, 'Order');
  // Like a duplicate, a tab that a page opens starts with a copy of its sessionStorage.
  const [second] = await Promise.all([
    context.waitForEvent('page'),
    page.evaluate(() => void window.open(location.href)),
  ]);
  await pageJob(second, 'clicks').ready();
  for (const name of ['Pay', 'Order']) await press(second, name);

  for (const tab of [page, second])
    await expect(tab.locator('#events, #placed, #paid, #active')).toHaveText(['3', '2', '0', '2']);
  await page.close();
  await press(second, 'Pay');
  await expect(second.locator('#events, #paid')).toHaveText(['4', '1']);
});

test('Start over empties every input, the sliders and the order numbers, though a reload follows at once', async ({
  page,
  context,
}) => {
  await page.goto('/?input=file');
  await read(page, 'one.ndjson', '{"ts":1700000000000,"user":"ada"}');
  const feed = await context.newPage();
  await feed.goto('/');
  await feed.getByRole('slider', { name: 'Rate' }).fill('0');
  await expect(feed.locator('#late')).not.toHaveText('0', LONG);
  await feed.close();
  await open(page);
  for (const name of ['Order', 'Order']) await press(page, name);
  const second = await context.newPage();
  await open(second);
  await expect(second.locator('#placed')).toHaveText('2');

  await Promise.all([
    page.waitForEvent('load'),
    second.waitForEvent('load', LONG),
    page.locator('#reset').evaluate((button) => [button.click(), location.reload()]),
  ]);
  await press(page, 'Order');
  for (const tab of [page, second]) {
    await expect(tab.locator('#orders th')).toHaveText([/#1$/]);
    await expect(tab.locator('#events')).toHaveText('1');
  }
  await second.close();
  await page.goto('/?input=file');
  await expect(page.locator('#phase')).toHaveText('No file yet');
  // The feed has a timer of its own, so this shows what was stored of it.
  await page.addInitScript(() => (window.setInterval = () => 0));
  await page.goto('/');
  await expect(page.getByRole('slider', { name: 'Rate' })).toHaveValue('20');
  await pageJob(page, 'feed').ready();
  expect((await pageJob(page, 'feed').status()).sources.feed?.events ?? 0).toBe(0);
});

test.describe(() => {
  test.use({ timezoneId: 'Asia/Tokyo' });

  test('the clock closes minutes, ends visits and empties the last hour, all in the zone that is named', async ({
    page,
  }) => {
    await page.addInitScript(watchCharts);
    await page.clock.install({ time: new Date('2025-03-01T11:00+09:00') });
    await open(page);
    await page.clock.pauseAt(new Date('2025-03-01T12:00:10+09:00'));
    const figures = page.locator('#paid, #unpaid, #active');
    const pass = async (time) => {
      await page.clock.fastForward(time);
      await page.clock.runFor(1000);
    };
    await expect(page.locator('#about')).toContainText('Times are in Asia/Tokyo.');

    await press(page, 'Add to cart');
    await pass(2000);
    await expect(page.locator('#events')).toHaveText('1');
    for (const chart of ['counts', 'latency'])
      await expect
        .poll(async () => Object.keys((await drawn(page, chart)).texts))
        .toEqual(expect.arrayContaining(['12:00', '1 Mar 2025']));

    for (const name of ['Order', 'Order', 'Order', 'Pay', 'Click 90 s ago']) await press(page, name);
    await pass(3000);
    await expect(page.locator('#late')).toHaveText('1');
    await expect(figures).toHaveText(['1', '2', '1']);
    await expect(page.locator('#funnel td:nth-child(2)')).toHaveText(['1', '1', '1', '1']);
    const { texts, dots } = await drawn(page, 'arrivals');
    const [zero, minute] = [texts['0 s'], texts['1 min']];
    const [from, to] = [texts['11:58:30'], texts['11:59:00']];
    expect((60 * (dots.at(-1).y - zero.y)) / (minute.y - zero.y), 'its delay').toBeCloseTo(90, -1);
    expect(30 + (30 * (dots.at(-1).x - from.x)) / (to.x - from.x), 'its second').toBeCloseTo(43, -1);

    await pass('03:00');
    await press(page, 'Pay');
    await pass(2000);
    await expect(page.locator('#orders th')).toHaveText([/#1/, /#2/, /#3/]);
    await expect(page.locator('#orders .tag')).toHaveText(['paid', 'paid', 'unpaid']);
    await page.getByLabel('Orders to list').selectOption('unpaid');
    await pass(1000);
    await expect(page.locator('#orders th')).toHaveText([/#3/]);

    await pass('06:00');
    await expect(figures).toHaveText(['2', '1', '0']);
    await pass('01:00:00');
    await expect(figures).toHaveText(['0', '0', '0']);
    await expect(page.getByText('No events with a page.')).toBeVisible();
    await expect(page.locator('#events')).toHaveText('7');
  });
});
