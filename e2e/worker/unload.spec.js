/* global app */
import { expect, pageJob } from 'tidemark/playwright';
import { INSECURE_HOST } from '../browser.js';
import { expectAllOnce, push, test, totalOf } from './site.js';

const jobOf = (page) => pageJob(page, 'shop');

/** Until some of the stream is durable, and so some of the rest is on its way. */
const midStream = (page) =>
  expect.poll(async () => (await jobOf(page).status()).lastCheckpoint).toBeDefined();

async function closeTab(page) {
  await Promise.all([page.waitForEvent('close'), page.close({ runBeforeUnload: true })]);
}

for (const tabs of ['separate', 'shared']) {
  const quiet = `/?tabs=${tabs}&every=20`;

  test(`counts a stream once over reloads, navigations and a closed tab, with ${tabs} tabs`, async ({
    context,
    page,
  }) => {
    const stream = `${quiet}&stream=a&feed`;
    await page.goto(stream);
    await midStream(page);
    // The second of each pair does not wait for the worker.
    await page.reload();
    await page.reload();
    await midStream(page);
    await page.goto('/away');
    await page.goBack({ waitUntil: 'commit' });
    await jobOf(page).checkpoint();
    await page.goto(`${stream}&next`);
    await midStream(page);
    await closeTab(page);
    const again = await context.newPage();
    await again.goto(`${quiet}&feed`);

    await expectAllOnce(again, 'a');
    expect(await jobOf(again).get('ticks', 'all')).toBeGreaterThan(0);
  });

  test(`passes the state from a page in the back/forward cache to the next, and back, with ${tabs} tabs`, async ({
    page,
  }) => {
    await page.goto(`${quiet}&stream=a`);
    await midStream(page);
    await page.goto(`${quiet}&first`);
    await expectAllOnce(page, 'a');
    await push(page, 'a', 3);
    await page.goBack({ waitUntil: 'commit' });
    await jobOf(page).ready();
    await page.evaluate(() => app.stop());
    await push(page, 'a', 1);

    await expectAllOnce(page, 'a');
  });

  test(`keeps what was pushed before the worker had loaded, with ${tabs} tabs`, async ({ page, site }) => {
    await page.goto(`${quiet}&held`);
    await push(page, 'a', 4);
    await page.reload();
    await push(page, 'a', 3);
    await expect.poll(() => (site.release(), page.evaluate(() => app.rows.a))).toEqual(totalOf(7));
  });

  test(`keeps what a busy worker has not come to, with ${tabs} tabs`, async ({ page }) => {
    await page.goto(quiet);
    await push(page, 'a', 2);
    await jobOf(page).checkpoint();
    await page.evaluate(() => app.event$.next({ key: 'slow', n: 1, block: 1000 }));
    await push(page, 'a', 3);
    await page.reload();

    await expectAllOnce(page, 'a');
    expect(await jobOf(page).get('totals', 'slow')).toEqual(totalOf(1));
  });

  test(`goes on in a new worker after one is terminated in mid-stream, with ${tabs} tabs`, async ({
    page,
  }) => {
    await page.goto(quiet);
    await page.evaluate(() => app.stream('a'));
    await midStream(page);
    await page.evaluate(() => {
      app.stop();
      app.worker.terminate();
      app.push('a', 4);
    });
    await expect(jobOf(page).checkpoint()).rejects.toMatchObject({ code: 'WORKER_LOST' });
    expect(await page.evaluate(() => app.errors)).toMatchObject([{ code: 'WORKER_LOST', isOurs: true }]);
    await page.evaluate(() => app.start());
    await push(page, 'a', 1);

    await expectAllOnce(page, 'a');
  });
}

test('counts an event once that both the page and the worker have saved', async ({ page }) => {
  await page.goto('/');
  await jobOf(page).ready();
  await page
    .evaluate(async () => {
      app.push('a', 3);
      // The page never hears of the checkpoint, since it is gone by the task that would tell it.
      void app.job.checkpoint();
      location.reload();
      for (const end = Date.now() + 500; Date.now() < end;);
      dispatchEvent(new PageTransitionEvent('pagehide'));
    })
    .catch(() => {});
  await page.waitForFunction(() => performance.getEntriesByType('navigation')[0].type === 'reload');

  expect(await jobOf(page).get('totals', 'a')).toEqual(totalOf(3));
});

test('writes nothing at unload that a checkpoint has, and deletes what it has replayed', async ({ page }) => {
  const journal = () => page.evaluate(() => Object.keys(localStorage).filter((key) => key.includes('inbox')));
  await page.goto('/');
  await push(page, 'a', 3);
  await jobOf(page).checkpoint();
  await page.goto('/away');
  expect(await journal()).toEqual([]);

  await page.goto('/');
  await page.evaluate(() => addEventListener('pagehide', () => app.push('a')));
  await page.goto('/away');
  expect(await journal()).toHaveLength(1);
  await page.goto('/');
  await jobOf(page).checkpoint();
  expect(await journal()).toEqual([]);
  await expectAllOnce(page, 'a');
});

test('has each separate tab resume its own state, though a lower place is free', async ({
  context,
  page,
}) => {
  await page.goto('/?every=20');
  await push(page, 'first', 2);
  await jobOf(page).ready();
  const second = await context.newPage();
  await second.goto('/?every=20&stream=second');
  await midStream(second);
  await closeTab(page);
  await second.goto('/');

  await expectAllOnce(second, 'second');
  expect((await jobOf(second).rows('totals')).map(({ key }) => key)).toEqual(['second']);
  const third = await context.newPage();
  await third.goto('/');
  expect(await jobOf(third).rows('totals')).toEqual([{ key: 'first', value: totalOf(2) }]);
});

for (const [closing, staying] of [
  ['leader', 'follower'],
  ['follower', 'leader'],
]) {
  test(`counts the streams of two shared tabs once, as the ${closing} reloads and closes`, async ({
    context,
  }) => {
    const tabs = {};
    for (const role of ['leader', 'follower']) {
      tabs[role] = await context.newPage();
      await tabs[role].goto(`/?tabs=shared&every=20${role === closing ? '&stream=a' : ''}`);
      await jobOf(tabs[role]).ready();
    }
    await tabs[staying].evaluate(() => app.stream('b'));
    await jobOf(tabs[closing]).checkpoint();
    await tabs[closing].reload();
    await jobOf(tabs[closing]).checkpoint();
    await closeTab(tabs[closing]);
    await tabs[staying].evaluate(() => app.stop());

    await expectAllOnce(tabs[staying], 'a');
    await expectAllOnce(tabs[staying], 'b');
  });
}

test('keeps its place and its events on an origin without locks', async ({ page, site }) => {
  const url = `${site.origin.replace('127.0.0.1', INSECURE_HOST)}/?every=20`;
  await page.goto(`${url}&stream=a`);
  await midStream(page);
  await page.goto(new URL('/away', url).href);
  await page.goBack({ waitUntil: 'commit' });
  await push(page, 'a', 2);
  await jobOf(page).checkpoint();
  await page.goto(url);

  expect(await page.evaluate(() => navigator.locks)).toBeUndefined();
  await expectAllOnce(page, 'a');
});

test('delivers each result under one id over a reload', async ({ page, site }) => {
  site.received.length = 0;
  await page.goto('/?send');
  await push(page, 'a', 2);
  await page.reload();
  await push(page, 'a', 1);
  await jobOf(page).drain();

  expect([...new Map(site.received.map(({ id, value }) => [id, value.value.n])).values()]).toEqual([1, 2, 3]);
});
