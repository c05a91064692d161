/* global app */
import { expect, pageJob } from 'tidemark/playwright';
import { expectAllOnce, push, test, totalOf } from './site.js';

const jobOf = (page) => pageJob(page, 'shop');
const errorsOf = (page) => () => page.evaluate(() => app.errors);

test('keeps nothing for the next load of what is forgotten, reset or destroyed', async ({
  context,
  page,
}) => {
  await page.goto('/');
  await page.evaluate(() => (app.push('a', 2), app.push('b', 2), app.job.forget('a')));
  await page.reload();
  expect(await jobOf(page).rows('totals')).toEqual([{ key: 'b', value: totalOf(2) }]);

  const snapshot = await jobOf(page).export();
  await page.evaluate(() => (app.push('c', 2), app.job.reset()));
  await page.reload();
  expect(await jobOf(page).rows('totals')).toEqual([]);
  await jobOf(page).import(snapshot);
  await expectAllOnce(page, 'b');

  const other = await context.newPage();
  await other.goto('/');
  await jobOf(other).ready();
  for (const tab of [page, other]) await push(tab, 'a', 2);
  await page.evaluate(() => app.job.destroy());
  await other.waitForFunction(() => app.isComplete);
  await expect.poll(() => page.workers()).toEqual([]);
  for (const tab of [page, other]) {
    await tab.reload();
    expect(await jobOf(tab).rows('totals')).toEqual([]);
  }
});

test('says why a worker cannot start or has failed, and keeps all events but one to blame', async ({
  page,
}) => {
  for (const [query, message] of Object.entries({ missing: /not found/, throws: /a typo/ })) {
    await page.goto(`/?${query}&first`);
    await expect
      .poll(errorsOf(page))
      .toMatchObject([{ code: 'WORKER_LOST', message: expect.stringMatching(message) }]);
  }
  await page.goto('/');
  await expectAllOnce(page, 'a');

  await page.evaluate(() => (app.push('a', 2), app.event$.next({ key: 'a', n: 'poison' }), app.push('a', 2)));
  await expect.poll(errorsOf(page)).toMatchObject([{ name: 'RangeError' }]);
  expect(await jobOf(page).status()).toMatchObject({ phase: 'failed', errors: [{ message: 'no number' }] });
  await page.reload();
  await expectAllOnce(page, 'a');
});
