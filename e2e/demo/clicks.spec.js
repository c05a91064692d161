import { filter, lastValueFrom, toArray } from 'rxjs';
import { expect, pageEvents, pageJob } from 'tidemark/playwright';
import { press, rowsOf, test } from './fixtures.js';

const expectRows = (page, id, rows) => expect.poll(() => rowsOf(page, id)).toEqual(rows);

async function open(page) {
  await page.goto('/?input=clicks');
  await pageJob(page, 'clicks').ready();
}

test('counts clicks live, keeps them over a reload, and sends nothing anywhere', async ({ page }) => {
  await open(page);
  const requests = lastValueFrom(
    pageEvents(page).pipe(
      filter((e) => e.type === 'request' && !/(input=clicks|\.js|\.css|\.svg)$/.test(e.url)),
      toArray(),
    ),
  );
  await press(page, 'View teapots');
  await expect(page.locator('#events')).toHaveText('1');
  await press(page, 'View teapots');
  await page.getByRole('heading', { name: 'Active visits' }).click();
  await page.reload();
  await pageJob(page, 'clicks').ready();
  await press(page, 'View teapots');

  await expect(page.locator('#events')).toHaveText('4');
  await expect(page.locator('#active')).toHaveText('1');
  await expectRows(page, 'pages', [
    ['/teapots', '3'],
    ['active visits', '1'],
  ]);
  await page.close();
  expect(await requests).toEqual([]);
});

test('each tab is a visitor, and both show the sum', async ({ page, context }) => {
  await open(page);
  await press(page, 'View teapots');
  const second = await context.newPage();
  await open(second);
  await press(second, 'View kettles');
  await press(second, 'View kettles');

  for (const tab of [page, second]) {
    await expectRows(tab, 'pages', [
      ['/kettles', '2'],
      ['/teapots', '1'],
    ]);
    await expect(tab.locator('#active')).toHaveText('2');
  }
  await page.close();
  await press(second, 'View kettles');
  await expect(second.locator('#events')).toHaveText('4');
});

test('the clock closes minutes, gives up on payments, ends visits and empties the last hour', async ({
  page,
}) => {
  await page.clock.install({ time: new Date('2025-03-01T11:00Z') });
  await open(page);
  await page.clock.pauseAt(new Date('2025-03-01T12:00:10Z'));
  for (const name of ['View teapots', 'Add to cart', 'Order', 'Pay', 'Order', 'Click 90 s ago'])
    await press(page, name);
  const figures = page.locator('#active, #paid, #waiting, #unpaid');
  const pass = async (time) => {
    await page.clock.fastForward(time);
    await page.clock.runFor(1000);
  };

  await pass(3000);
  await expect(page.locator('#late')).toHaveText('1');
  await expect(figures).toHaveText(['1', '1', '1', '0']);
  await expect(page.locator('#funnel td:nth-child(2)')).toHaveText(['1', '1', '1', '1']);
  await press(page, 'Table');
  const lateMinute = ['11:58', '0', '1', '–', 'closed'];
  await pass(1000);
  await expectRows(page, 'minutes', [['12:00', '6', '0', expect.any(String), 'open'], lateMinute]);

  await pass('02:00');
  await expectRows(page, 'minutes', [['12:00', '6', '0', expect.any(String), 'closed'], lateMinute]);
  await expect(figures).toHaveText(['1', '1', '0', '1']);
  await pass('03:00');
  await expect(figures).toHaveText(['0', '1', '0', '1']);
  await pass('01:00:00');
  await expect(figures).toHaveText(['0', '0', '0', '0']);
  await expect(page.getByText('No page views in the last hour.')).toBeVisible();
  await expect(page.locator('#events')).toHaveText('7');
});
