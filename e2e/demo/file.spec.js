import { gzipSync } from 'node:zlib';
import { expect, pageJob } from 'tidemark/playwright';
import { hasData, readEvents, readText } from '../../test/support/data.js';
import { feedEvents } from './feed.js';
import { expectPanels, LONG, press, test } from './fixtures.js';
import { FILE, recount } from './recount.js';

const toLines = (rows) => rows.map((row) => JSON.stringify(row));
const finished = (page, name) => expect(page.locator('#reading')).toHaveText(`${name}: finished`, LONG);

const pick = (page, name, content) =>
  page.locator('#picker').setInputFiles({ name, mimeType: 'text/plain', buffer: Buffer.from(content) });

async function read(page, name, content) {
  await pick(page, name, content);
  await press(page, 'Read the file');
  await finished(page, name);
}

test.beforeEach(({ page }) => page.goto('/?input=file'));

test('a file dropped on any input is read with the chosen fields, despite a BOM, CRLF and blank lines', async ({
  page,
}) => {
  const events = feedEvents(2000, 60);
  const rows = events.map(({ ts, visitor, ...rest }) => ({
    time: 5e11,
    user: 'all',
    ...rest,
    at: new Date(ts),
    who: visitor,
    latency: `${rest.latency}`,
  }));
  await page.goto('/?input=clicks');
  const dataTransfer = await page.evaluateHandle(
    (text) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([text], 'shop.ndjson'));
      return transfer;
    },
    `\uFEFF${toLines(rows).join('\r\n \r\n')}\r\n\r\n`,
  );
  await page.getByRole('main').dispatchEvent('drop', { dataTransfer });
  await page.getByLabel('Time field').selectOption('at');
  await page.getByLabel('Key field').selectOption('who');
  await press(page, 'Read the file');

  await finished(page, 'shop.ndjson');
  await expect(page.getByRole('progressbar')).toHaveJSProperty('value', 1);
  await expect(page.getByRole('alert')).toBeHidden();
  await expectPanels(page, recount(events, FILE));
});

test('shows its progress, and reads on from there after a reload', async ({ page }) => {
  const events = feedEvents(4000, 30);
  await pick(page, 'long.ndjson', toLines(events).join('\n'));
  await expect(page.getByRole('dialog')).toBeVisible();
  // Until the reload, the disk hangs halfway through any file.
  await page.evaluate(() => {
    Blob.prototype.stream = function () {
      const half = this.slice(0, this.size / 2).arrayBuffer();
      return new ReadableStream({ start: async (stream) => stream.enqueue(await half) });
    };
  });
  await press(page, 'Read the file');
  await expect(page.locator('#reading')).toHaveText('long.ndjson: 49%', LONG);
  expect(await page.getByRole('progressbar').evaluate((bar) => bar.position)).toBeCloseTo(0.5, 1);
  await pageJob(page, 'file').checkpoint();
  await page.reload();

  await finished(page, 'long.ndjson');
  await expectPanels(page, recount(events, FILE));
});

test('a file given to a second tab replaces the first in both', async ({ page, context }) => {
  await read(page, 'first.ndjson', toLines(feedEvents(500, 0)).join('\n'));
  const second = await context.newPage();
  await second.goto('/?input=file');
  await finished(second, 'first.ndjson');
  const events = feedEvents(300, 20);
  await read(second, 'second.ndjson.gz', gzipSync(toLines(events).join('\n')));

  for (const tab of [second, page]) await expectPanels(tab, recount(events, FILE));
});

test('names the first bad line, counts the others, and keeps the good ones', async ({ page }) => {
  const good = '{"ts":1700000000,"user":"ada"}';
  const cases = [
    ['{"ts":17', 'is not JSON: {"ts":17'],
    ['[1]', 'is not a JSON object: [1]'],
    [
      '{"ts":"2023-11-14 22:13","user":"bo"}',
      'has "2023-11-14 22:13" in "ts", which must be a number, or an ISO',
    ],
    ['{"ts":"2023-02-30T10:00Z","user":"bo"}', 'has "2023-02-30T10:00Z" in "ts"'],
    [
      '{"ts":1700000000000,"user":"bo"}',
      'has 1700000000000 in "ts", which must be a time in the past, in seconds',
    ],
    ['{"ts":1700000000}', 'has nothing in "user", which must be a key'],
  ];
  for (const [index, [bad, problem]] of cases.entries()) {
    await read(page, `${index}.ndjson`, [good, '', bad, good, 'nonsense'].join('\n'));
    await expect(page.getByRole('alert')).toContainText(`Skipped 2 lines. Line 3 ${problem}`);
    await expect(page.locator('#events')).toHaveText('2');
    await expect(page.locator('#date')).toContainText('14 Nov 2023');
  }
  await read(page, 'wide.ndjson', `${good}\n${'x'.repeat(5e6)}`);
  await expect(page.getByRole('alert')).toContainText(
    'stopped at line 2, which has over a million characters',
  );
});

test('refuses what is not NDJSON, and like Cancel leaves the numbers alone', async ({ page }) => {
  await read(page, 'good.ndjson', '{"ts":1700000000000,"user":"ada"}');
  for (const [name, content, problem] of [
    ['empty.ndjson', '\n', 'It is empty.'],
    ['table.csv', 'ts,user\n1,ada', 'Line 1 is not JSON: ts,user'],
    ['wide.ndjson', Buffer.from('\uFEFF{"ts":1}', 'utf16le'), 'It must be UTF-8'],
    ['plain.gz', '{}', 'It cannot be unpacked as gzip.'],
  ]) {
    await pick(page, name, content);
    await expect(page.getByRole('alert')).toContainText(name);
    await expect(page.getByRole('alert')).toContainText(problem);
  }
  await pick(page, 'other.ndjson', '{"ts":1700000000000,"user":"bo"}');
  await press(page, 'Cancel');
  await pageJob(page, 'file').checkpoint();
  await page.reload();

  await expect(page.locator('#visits th')).toHaveText('ada');
});

test('shows markup in events, fields, file names and errors as text', async ({ page }) => {
  const markup = '<img src=x onerror="document.title=1">';
  const event = { ts: 1.7e12, [markup]: markup, page: markup, order: markup, amount: 1 };
  const rows = [event, { ...event, type: 'order' }, { ...event, page: '__proto__' }, event];
  await pick(page, markup, [...toLines(rows), markup].join('\n'));
  await expect(page.getByRole('dialog', { name: markup })).toBeVisible();
  await page.getByLabel('Key field').selectOption({ label: markup });
  await press(page, 'Read the file');

  await finished(page, markup);
  await expect(page.locator('#pages th, #visits th, #orders th')).toHaveText([
    markup,
    '__proto__',
    markup,
    markup,
  ]);
  await expect(page.getByRole('alert')).toContainText(`Line 5 is not JSON: ${markup}`);
  await expect(page.locator('img[src=x]')).toHaveCount(0);
});

test('shows the NASA log in its own time, with the fields that it suggests', async ({ page }) => {
  test.skip(!hasData, 'The public event logs are not beside the checkout.');
  test.slow();
  await read(page, 'nasa.ndjson', readText('nasa-http'));
  const events = readEvents('nasa-http').map(({ ts, visitor, path }) => ({
    ts,
    visitor,
    page: path,
    type: 'view',
  }));

  await expect(page.locator('#date')).toContainText('1 Aug 1995');
  await expectPanels(page, recount(events, FILE));
});
