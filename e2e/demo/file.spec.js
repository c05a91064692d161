import { gzipSync } from 'node:zlib';
import { expect } from 'tidemark/playwright';
import { toNdjson } from '../../test/support/data.js';
import { feedEvents } from './feed.js';
import { finished, LONG, pick, press, read, test } from './fixtures.js';
import { expectPanels } from './panels.js';
import { recount } from './recount.js';

const BY_MINUTE = { step: 60_000 };

test('a newest-first file that is dropped on any input is read whole, with the chosen fields', async ({
  page,
}) => {
  // Ten days of it.
  const events = feedEvents(600, 60).map((event, index) => ({ ...event, ts: 1.7e12 + index * 1_440_001 }));
  const rows = events.toReversed().map(({ ts, visitor, ...rest }) => ({
    id: 1_234_567_890,
    time: 5e11,
    user: 'all',
    ...rest,
    at: new Date(ts),
    who: { name: visitor },
  }));
  await page.goto('/?input=clicks');
  const dataTransfer = await page.evaluateHandle(
    (text) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([text], 'shop.ndjson'));
      return transfer;
    },
    `\uFEFF${toNdjson(rows).replaceAll('\n', '\r\n \r\n')}`,
  );
  await page.getByRole('main').dispatchEvent('drop', { dataTransfer });
  await expect(page.locator('#field-time option')).toHaveText(['time: 500000000000', /^at: "2023-11-24T/]);
  await page.getByLabel('Time field').selectOption('at');
  await expect(page.locator('#preview')).toHaveText('That time is 24 Nov 2023, 21:49:20, in UTC.');
  await page.getByLabel('Key field').selectOption('who.name');
  await press(page, 'Read the file');

  await finished(page, 'shop.ndjson');
  await expect(page.locator('.problems')).toBeHidden();
  await expect(page.locator('#summary')).toHaveText(
    '600 events, from 14 Nov 2023, 22:13 to 24 Nov 2023, 21:49. The file was sorted by time, since it had 599 events out of order.',
  );
  await expect(page.locator('#counts-title')).toHaveText('Events per 2 hours, whole file');
  await expectPanels(page, recount(events, { step: 7_200_000 }));
});

test('shows its progress, and reads on from there after a reload', async ({ page }) => {
  // Until the second reload, the disk hangs halfway through the stored events.
  await page.addInitScript(() => {
    if (!sessionStorage.hangs) return;
    Blob.prototype.stream = function () {
      const half = this.slice(0, this.size / 2).arrayBuffer();
      return new ReadableStream({ start: async (stream) => stream.enqueue(new Uint8Array(await half)) });
    };
  });
  await page.goto('/?input=file');
  await page.evaluate(() => (sessionStorage.hangs = true));
  const events = feedEvents(1000, 30);
  await pick(page, 'long.ndjson', toNdjson(events));
  await press(page, 'Read the file');
  await expect(page.locator('#reading')).toHaveText(/long.ndjson: (49|50)%/, LONG);
  expect(await page.getByRole('progressbar').evaluate((bar) => bar.position)).toBeCloseTo(0.5, 1);
  await page.evaluate(() => delete sessionStorage.hangs);
  await page.reload();

  await finished(page, 'long.ndjson');
  await expectPanels(page, recount(events, BY_MINUTE));
});

test('a gzip of two members in a second tab replaces the file in both, and both lose it when it is removed', async ({
  page,
  context,
}) => {
  await page.goto('/?input=file');
  await read(page, 'first.ndjson', toNdjson(feedEvents(50, 0)));
  const second = await context.newPage();
  await second.goto('/?input=file');
  await finished(second, 'first.ndjson');
  const events = feedEvents(300, 20);
  // Stored as it is, the first member's last line looks like the start of another.
  const first = Buffer.concat([Buffer.from(toNdjson(events.slice(0, 100))), gzipSync('').subarray(0, 10)]);
  const members = [gzipSync(first, { level: 0 }), gzipSync(`\n${toNdjson(events.slice(100))}`)];
  await read(second, 'SECOND.GZ', Buffer.concat(members));

  await finished(page, 'SECOND.GZ');
  await expectPanels(page, recount(events, BY_MINUTE));
  await expect(page.locator('.problems')).toContainText('Skipped 1 line. Line 101 is not UTF-8');
  await press(page, 'Remove the file');
  for (const tab of [page, second]) await expect(tab.getByText('Drop a log on this page')).toBeVisible(LONG);
});

test('shows markup as text, and neither a refused file nor Cancel changes the numbers', async ({ page }) => {
  const markup = '<img src=x onerror="document.title=1">';
  const event = { ts: 1.7e12, [markup]: markup, page: markup, order: markup, amount: 1 };
  const rows = [
    event,
    { ...event, type: 'order' },
    { ...event, page: '__proto__' },
    { ...event, amount: markup },
  ];
  await page.goto('/?input=file');
  await pick(page, markup, toNdjson(rows) + markup);
  await expect(page.getByRole('dialog', { name: markup })).toBeVisible();
  await page.getByLabel('Key field').selectOption(markup);
  await press(page, 'Read the file');
  await finished(page, markup);
  await expect(page.locator('.problems')).toContainText(`Line 5 is not JSON: ${markup}`);
  await expect(page.locator('.problems')).toContainText(
    'Left out "amount" on 1 line where it is not a number. Line 4 has "<img',
  );

  await pick(page, 'plain.gz', '{}');
  await expect(page.locator('.problems')).toContainText(
    'plain.gz: It could not be read as a whole gzip file.',
  );
  await pick(page, 'other.ndjson', '{"ts":1700000000000,"user":"bo"}');
  await press(page, 'Cancel');
  await page.reload();

  await expect(page.locator('#orders th, #pages th, #visits th')).toHaveText([
    markup,
    markup,
    '__proto__',
    markup,
  ]);
  await expect(page.locator('img[src=x]')).toHaveCount(0);
});
