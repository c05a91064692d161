import { mergeTests } from '@playwright/test';
import { expect, pageJob, receiveDeliveries, test as kit } from 'tidemark/playwright';
import { test as site } from './site.js';

const test = mergeTests(site, kit);
const say = (page, ...words) => page.evaluate((all) => all.forEach((word) => globalThis.say(word)), words);

test('reads the rows of a table, of one derived from it and of an aggregate, in order of key', async ({
  page,
}) => {
  const job = pageJob(page, 'shop');
  await page.goto('/?tables');
  expect(await job.rows('stock')).toEqual([]);
  const keys = [2, 10, [1], [1, 'a'], [1, 'b'], 'B', 'a'];
  const stock = keys.map((key) => ({ key, shelf: typeof key, since: new Date(5) }));
  await page.evaluate((rows) => rows.reverse().forEach(globalThis.keep), stock);
  await say(page, 'y', 'x', 'y');
  await page.reload();

  expect(await job.rows('stock')).toEqual(stock.map((value) => ({ key: value.key, value })));
  expect(await job.rows('shelves')).toEqual([
    { key: 'number', value: 2 },
    { key: 'object', value: 3 },
    { key: 'string', value: 2 },
  ]);
  expect((await job.rows('totals')).map(({ key, value }) => key + value)).toEqual(['x1', 'y2']);
  await expect(job.rows('stok')).rejects.toMatchObject({ code: 'UNKNOWN_ID' });
});

test.describe('receiveDeliveries', () => {
  test.use({ bypassCSP: true });

  const ways = {
    left: (page) => page.goto('about:blank'),
    closed: (page) => page.close({ runBeforeUnload: true }),
  };

  for (const send of ['post', 'beacon']) {
    test(`gives once what a page that is left or closed has sent by ${send}`, async ({ context, page }) => {
      const delivered = await receiveDeliveries(context, '/results');
      const resultsOf = (word) => delivered().filter(({ value }) => value.key === word);
      await page.clock.setFixedTime('2026-01-01T00:10:00Z');
      for (const [word, leave] of Object.entries(ways)) {
        await page.goto(`/?send=${send}`);
        await pageJob(page, 'shop').drain();
        await say(page, word, word);
        expect(resultsOf(word)).toEqual([]);
        await leave(page);
        await expect.poll(() => resultsOf(word)).toMatchObject([{ value: { value: 2 }, unloading: true }]);
      }
      // The second visit has sent the first one's result again.
      expect(resultsOf('left')).toHaveLength(1);
    });
  }

  test('says so if a request is no batch', async ({ context, page }) => {
    const delivered = await receiveDeliveries(context, '/results');
    await page.goto('/');
    const status = await page.evaluate(() =>
      fetch(new Request('/results', { method: 'POST', body: '{}' })).then((response) => response.status),
    );

    expect(status).toBe(400);
    expect(delivered).toThrow(/must be a JSON array of deliveries.*"{}"/);
  });
});
