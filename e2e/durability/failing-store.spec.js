import { crash, reopen } from 'tidemark/playwright';
import {
  checkpoint,
  eventually,
  expect,
  jobOf,
  NO_INTERVAL,
  push,
  test,
  tick,
  ticksOf,
  windowsOf,
} from './fixtures.js';

/** Limits the origin to a megabyte. Returns the way to lift that. */
async function limitQuota(context, { origin }) {
  const session = await context.newCDPSession(await context.newPage());
  await session.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 1_000_000 });
  return () => session.send('Storage.overrideQuotaForOrigin', { origin });
}

const failureOfCheckpoint = (page) =>
  page.evaluate(() => app.job.checkpoint().catch(({ code, cause }) => [code, cause?.name]));

/** A function in a page without a job, which makes one request of the log's object store. */
async function reachLog(context, site) {
  const page = await context.newPage();
  await page.goto(site.origin);
  return page.evaluateHandle(async () => {
    const opening = indexedDB.open('tidemark');
    await new Promise((resolve) => (opening.onsuccess = resolve));
    return (work) =>
      new Promise((resolve) => {
        const request = work(opening.result.transaction('log', 'readwrite').objectStore('log'));
        request.transaction.oncomplete = () => resolve(request.result);
      });
  });
}

test('a checkpoint over quota rejects with its cause, and the one before it stands', async ({
  context,
  open,
  site,
}) => {
  const lift = await limitQuota(context, site);
  const page = await open(NO_INTERVAL);
  await push(page, 'a@1');
  await checkpoint(page);
  await push(page, 'a@2');
  await page.evaluate(() => app.weigh('heavy', 2000));
  expect(await failureOfCheckpoint(page)).toEqual(['STORE_FAILED', 'QuotaExceededError']);
  await crash(page);

  const again = await reopen(page);
  await push(again, 'a@10');
  expect(await windowsOf(again)).toEqual(['a [0,10) = 1']);
  await lift();
});

test('over quota the job runs on, says so, and recovers by itself', async ({ context, open, site }) => {
  const lift = await limitQuota(context, site);
  const page = await open({ checkpointEvery: 20 });
  await page.evaluate(() => app.weigh('heavy', 2000));
  await eventually(page, () => app.errors).toEqual(['STORE_FAILED']);
  await tick(page, 'a', 0, 10);
  await eventually(page, () => [app.phase, app.shown.ticks]).toEqual(['running', { a: '0-9' }]);

  await lift();
  await eventually(page, () => app.errors).toEqual([]);
  await crash(page);
  expect(await ticksOf(await reopen(page))).toEqual({ a: '0-9' });
});

test('a full localStorage fails a localforage checkpoint, and the job recovers', async ({ open }) => {
  const page = await open({ store: 'localforage on localStorage', ...NO_INTERVAL });
  await tick(page, 'a', 0, 10);
  await checkpoint(page);
  await page.evaluate(() => {
    localStorage.filler = 'x'.repeat(5_000_000);
    app.weigh('heavy', 500);
  });
  expect(await failureOfCheckpoint(page)).toEqual(['STORE_FAILED', 'QuotaExceededError']);
  await page.evaluate(() => localStorage.removeItem('filler'));
  await checkpoint(page);
  await page.reload();
  expect(await ticksOf(page)).toEqual({ a: '0-9' });
  expect(await jobOf(page).get('ballast', 'heavy')).toBe(500_000);
});

test('a connection that is closed from outside is opened again', async ({ context, open }) => {
  await context.addInitScript(() => {
    const { open: openDatabase } = Object.getOwnPropertyDescriptors(IDBFactory.prototype);
    IDBFactory.prototype.open = function (...args) {
      return (globalThis.opening = openDatabase.value.apply(this, args));
    };
  });
  const page = await open(NO_INTERVAL);
  await push(page, 'a@1');
  await checkpoint(page);
  await page.evaluate(() => opening.result.close());
  await push(page, 'a@2');
  await checkpoint(page);
  await page.reload();
  await push(page, 'a@10');
  expect(await windowsOf(page)).toEqual(['a [0,10) = 2']);
});

for (const tabs of ['separate', 'shared']) {
  for (const store of ['indexedDbStore', 'localforage on IndexedDB', 'localforage on localStorage']) {
    test(`cleared site data is written again in full, by ${store} with ${tabs} tabs`, async ({
      context,
      open,
      site,
    }) => {
      const page = await open({ tabs, store, ...NO_INTERVAL });
      await tick(page, 'before', 0, 10);
      await checkpoint(page);
      const session = await context.newCDPSession(page);
      await session.send('Storage.clearDataForOrigin', { origin: site.origin, storageTypes: 'all' });
      // The page has a copy of localStorage, which is emptied later.
      await eventually(page, () => localStorage.length).toBe(0);
      await tick(page, 'after', 0, 10);
      // IndexedDB tells of the loss. With localforage, it is the next checkpoint that finds it.
      if (store !== 'indexedDbStore') await expect(checkpoint(page)).rejects.toThrow('has been deleted');
      await eventually(page, () => app.errors).toEqual(['STORE_FAILED']);
      await checkpoint(page);
      await eventually(page, () => app.errors).toEqual([]);
      await page.reload();
      expect(await ticksOf(page)).toEqual({ before: '0-9', after: '0-9' });
    });
  }

  test(`where storage is denied the job runs in memory and says so, with ${tabs} tabs`, async ({
    page,
    site,
  }) => {
    await page.goto(`${site.url({ tabs })}&policy=sandbox allow-scripts`);
    await jobOf(page).ready();
    await push(page, 'a@1', 'a@10');
    expect(await failureOfCheckpoint(page)).toEqual(['STORE_FAILED', 'SecurityError']);
    await eventually(page, () => [app.phase, app.errors, app.shown.windows]).toEqual([
      'running',
      ['STORE_FAILED'],
      ['a [0,10) = 1'],
    ]);
    await page.reload();
  });
}

test('a database that something else has made is refused, with the cure', async ({ page, site }) => {
  await page.goto(site.origin);
  await page.evaluate(() => new Promise((resolve) => (indexedDB.open('tidemark').onsuccess = resolve)));
  await page.goto(site.url());
  await expect(checkpoint(page)).rejects.toThrow('give indexedDbStore another name');
});

test('deleting the database is not held up, and the job reports it and carries on', async ({
  context,
  open,
  site,
}) => {
  const page = await open({ checkpointEvery: 20 });
  await tick(page, 'a', 0, 10);
  await checkpoint(page);
  const other = await context.newPage();
  await other.goto(site.origin);
  const outcome = await other.evaluate(
    () =>
      new Promise((resolve) => {
        const request = indexedDB.deleteDatabase('tidemark');
        request.onsuccess = request.onblocked = ({ type }) => resolve(type);
      }),
  );
  expect(outcome).toBe('success');

  await eventually(page, () => [app.reported, app.errors]).toEqual([['STORE_FAILED'], []]);
  await crash(page);
  expect(await ticksOf(await reopen(page))).toEqual({ a: '0-9' });
});

for (const [code, text] of [
  ['STORE_DAMAGED', 'tidemark 1 0 last []'],
  ['STORE_NEWER', 'tidemark 2 of the future'],
]) {
  test(`${code} is refused by name and left untouched, until a reset`, async ({ context, open, site }) => {
    const page = await open(NO_INTERVAL);
    await tick(page, 'a', 0, 10);
    await jobOf(page).checkpoint();
    const log = await reachLog(context, site);
    const readAll = () => log.evaluate((run) => run((records) => records.getAll()));
    await log.evaluate((run, chunk) => run((records) => records.put(chunk, ['counter', 0])), text);
    const before = await readAll();
    await page.reload();
    await expect(jobOf(page).ready()).rejects.toMatchObject({
      code,
      message: expect.stringContaining('"counter"'),
    });
    await page.reload();
    await eventually(page, () => app.failure).toBe(code);
    expect(await readAll()).toEqual(before);
    await jobOf(page).reset();
    await page.reload();
    expect(await ticksOf(page)).toEqual({});
  });
}

for (const [store, database] of [
  ['indexedDbStore', 'tidemark'],
  ['localforage on IndexedDB', 'forage'],
]) {
  test(`${store} says so while another tab keeps it from opening, and then recovers`, async ({
    context,
    open,
    site,
  }) => {
    const blocker = await context.newPage();
    await blocker.goto(site.origin);
    await blocker.evaluate(async (name) => {
      globalThis.opening = indexedDB.open(name);
      await new Promise((resolve) => (globalThis.opening.onsuccess = resolve));
      await new Promise((resolve) => (indexedDB.deleteDatabase(name).onblocked = resolve));
    }, database);

    const page = await open({ store, checkpointEvery: 20 });
    await tick(page, 'a', 0, 10);
    await eventually(page, () => [app.errors, app.shown.ticks]).toEqual([['STORE_FAILED'], { a: '0-9' }]);
    await blocker.close();
    await eventually(page, () => app.errors).toEqual([]);
    await page.reload();
    expect(await ticksOf(page)).toEqual({ a: '0-9' });
  });
}
