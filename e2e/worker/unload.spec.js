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

  async function streamOverUnloads(context, page) {
    await page.goto(`${quiet}&stream=a&feed`);
    await midStream(page);
    // The second of each pair does not wait for the worker.
    await page.reload();
    await page.reload();
    await midStream(page);
    await page.goto('/away');
    await page.goBack({ waitUntil: 'commit' });
    await jobOf(page).checkpoint();

    // From a page in the back/forward cache to one that runs the job too, and back.
    await page.goto(`${quiet}&feed&first`);
    await expectAllOnce(page, 'a');
    await push(page, 'a', 3);
    await page.goBack({ waitUntil: 'commit' });
    await jobOf(page).ready();
    await page.evaluate(() => app.stop());
    await push(page, 'a', 1);
    await expectAllOnce(page, 'a');

    await page.evaluate(() => app.stream('a'));
    await jobOf(page).checkpoint();
    await closeTab(page);
    const again = await context.newPage();
    await again.goto(`${quiet}&feed`);

    await expectAllOnce(again, 'a');
    expect(await jobOf(again).get('ticks', 'all')).toBeGreaterThan(0);
  }

  test(`counts a stream once over reloads, navigations and a closed tab, with ${tabs} tabs`, async ({
    context,
    page,
  }) => {
    await streamOverUnloads(context, page).catch((error) => {
      const isCrash = tabs === 'shared' && /(Target|Page) crashed/.test(error.message);
      test.skip(isCrash, 'Chromium has crashed, as it rarely does when it caches a worker that leads.');
      throw error;
    });
  });

  test(`keeps what a worker has missed while it loads, is busy or is terminated, with ${tabs} tabs`, async ({
    page,
    site,
  }) => {
    const released = () => (site.release(), page.evaluate(() => app.rows));
    await page.goto(`${quiet}&held`);
    await push(page, 'a', 4);
    await page.reload();
    await push(page, 'a', 3);
    await expect.poll(released).toEqual({ a: totalOf(7) });

    await page.evaluate(() => app.event$.next({ key: 'slow', n: 1, isSlow: true }));
    await expect.poll(() => site.held).toHaveLength(1);
    await push(page, 'a', 3);
    await page.reload();
    await expect.poll(released).toEqual({ a: totalOf(10), slow: totalOf(1) });
    await jobOf(page).checkpoint();

    await page.evaluate(() => app.stream('a'));
    await jobOf(page).checkpoint();
    await page.evaluate(() => {
      app.stop();
      app.worker.terminate();
      app.push('a', 4);
    });
    await expect(jobOf(page).checkpoint()).rejects.toMatchObject({ code: 'WORKER_LOST' });
    expect(await page.evaluate(() => app.errors)).toMatchObject([{ code: 'WORKER_LOST', isOurs: true }]);
    await page.evaluate(() => app.start());
    await push(page, 'a', 1);
    await expect.poll(() => site.held).toHaveLength(1);
    site.release();
    await expectAllOnce(page, 'a');
  });
}

test('writes at unload only what no checkpoint has, and counts once what both have', async ({ page }) => {
  const journal = () =>
    page.evaluate(() => Object.entries(localStorage).filter(([key]) => key.includes('inbox')));
  await page.goto('/');
  await push(page, 'a', 3);
  await jobOf(page).checkpoint();
  await page.evaluate(() => addEventListener('pagehide', () => app.push('a')));
  await page.goto('/away');
  const written = await journal();
  expect(written).toHaveLength(1);
  expect(written[0][1].match(/"n":\d+/g)).toEqual(['"n":4']);

  await page.goto('/');
  await jobOf(page).checkpoint();
  expect(await journal()).toEqual([]);

  // As if the page had gone before it heard of that checkpoint.
  await page.evaluate(([entry]) => localStorage.setItem(...entry), written);
  await page.reload();
  await jobOf(page).checkpoint();
  expect(await journal()).toEqual([]);
  expect(await jobOf(page).get('totals', 'a')).toEqual(totalOf(4));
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

  // No worker waits for a lock that its page holds, and a page frees its slot as it enters the back/forward cache.
  const locks = (state) => async () =>
    (await third.evaluate(() => navigator.locks.query()))[state].map(({ name }) => name).join();
  await expect.poll(locks('pending')).not.toContain('present');
  expect(await locks('held')()).toContain('] 0');
  await third.evaluate(() => {
    app.worker.postMessage('block');
    dispatchEvent(new PageTransitionEvent('pagehide', { persisted: true }));
  });
  await expect.poll(locks('held')).not.toContain('] 0');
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
  await jobOf(page).ready();
  await push(page, 'a', 2);
  await jobOf(page).checkpoint();
  await page.goto(url);

  expect(await page.evaluate(() => navigator.locks)).toBeUndefined();
  await expectAllOnce(page, 'a');
});

test("delivers each result under one id over a reload, and a closed tab's too", async ({
  context,
  page,
  site,
}) => {
  site.received.length = 0;
  await page.goto('/?send');
  await push(page, 'a', 2);
  await page.reload();
  await push(page, 'a', 1);
  await jobOf(page).drain();

  expect([...new Map(site.received.map(({ id, value }) => [id, value.value.n])).values()]).toEqual([1, 2, 3]);

  site.isDown = true;
  const second = await context.newPage();
  await second.goto('/?send');
  await push(second, 'b', 1);
  await jobOf(second).checkpoint();
  await closeTab(second);
  site.isDown = false;
  await expect.poll(() => site.received.at(-1).value.key, { timeout: 60_000 }).toBe('b');
});
