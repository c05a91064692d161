import { execFileSync } from 'node:child_process';
import { mergeTests } from '@playwright/test';
import { filter, lastValueFrom, toArray } from 'rxjs';
import { aggregate, count, keyBy, max, TidemarkError, trailing } from 'tidemark';
import { crash, expect, exposeJobs, pageEvents, pageJob, reopen, test as kit } from 'tidemark/playwright';
import { test as site } from './site.js';

const test = mergeTests(site, kit);
const say = (page, ...words) => page.evaluate((all) => all.forEach((word) => globalThis.say(word)), words);

test('reaches a job in a page that another fixture has opened, over a reload', async ({
  openedPage: page,
}) => {
  const job = pageJob(page, 'shop');
  await say(page, 'x', 'y', 'x');
  await job.checkpoint();
  const { lastCheckpoint } = await job.status();
  await page.reload();

  expect(lastCheckpoint.bytes).toBeGreaterThan(0);
  expect(await job.get('totals', 'x')).toBe(2);
  expect(await job.get('totals', 'z')).toBeUndefined();
  expect(await job.status()).toMatchObject({
    phase: 'running',
    operators: { totals: { keys: 2 }, last: { watermark: -Infinity } },
  });
});

test('asks again if the page goes away in the middle of a call', async ({ openedPage: page }) => {
  await say(page, 'x');
  await page.evaluate(() => {
    const [job] = globalThis[Symbol.for('tidemark.playwright')].jobs;
    job.get = () => new Promise(() => location.reload());
  });

  expect(await pageJob(page, 'shop').get('totals', 'x')).toBe(1);
});

test('waits for a page that has yet to load, and tells tabs apart', async ({ openedPage, context }) => {
  await say(openedPage, 'x');
  await pageJob(openedPage, 'shop').ready();
  const second = await context.newPage();
  const [total] = await Promise.all([pageJob(second, 'shop').get('totals', 'x'), second.goto('/')]);

  expect(total).toBeUndefined();
  expect(await pageJob(openedPage, 'shop').get('totals', 'x')).toBe(1);
});

test('takes the twin that is in use, and starts no job to read its status', async ({ page }) => {
  await page.goto('/?twin&greet');

  expect(await pageJob(page, 'shop').get('totals', 'hello')).toBe(1);
  await say(page, 'hello');
  await expect(page.locator('#totals')).toHaveText('hello=1;hello=2;');
  expect((await pageJob(page, 'unused').status()).phase).toBe('idle');
});

test('carries keys and values that are not JSON, and refuses an instance', async ({ openedPage: page }) => {
  const make = () => ({
    key: [1n, Infinity, null],
    map: new Map([[2n, new Set([NaN, -0, undefined])]]),
    when: new Date(5),
    bytes: Uint8Array.of(1, 2),
    fields: Object.fromEntries([
      ['$', 1],
      ['', '\ud800'],
    ]),
  });
  await page.evaluate(`keep((${make.toString()})()); keep({ key: 'price', price: new Money() })`);
  const job = pageJob(page, 'shop');

  expect(await job.get('last', [1n, Infinity, null])).toStrictEqual(make());
  await expect(job.get('last', 'price')).rejects.toThrow('an instance of Money cannot leave the page');
});

test("rejects with the job's own errors", async ({ openedPage: page }) => {
  const error = await pageJob(page, 'shop')
    .reset('nothing')
    .catch((thrown) => thrown);

  expect(error).toBeInstanceOf(TidemarkError);
  expect(error.code).toBe('UNKNOWN_ID');
});

test('lists the jobs there are for a wrong name, and reaches none without the fixture', async ({
  openedPage,
  browser,
}) => {
  const plain = await browser.newPage();
  await plain.goto('/');

  await Promise.all([
    expect(pageJob(openedPage, 'shp').ready()).rejects.toThrow(
      'has no job named "shp". Its jobs are "shop", "unused".',
    ),
    expect(pageJob(plain, 'shop').ready()).rejects.toThrow('call exposeJobs(context)'),
  ]);
  await plain.close();
});

test('resets one operator or all, and imports what it exported', async ({ openedPage: page }) => {
  const job = pageJob(page, 'shop');
  const figures = async () => [await job.get('totals', 'x'), await job.get('distinct', 'all')];
  await say(page, 'x');
  await job.drain();
  const snapshot = await job.export();

  await job.reset('totals');
  expect(await figures()).toEqual([undefined, 1]);
  await job.reset();
  expect(await figures()).toEqual([undefined, undefined]);
  await job.import(snapshot);
  expect(await figures()).toEqual([1, 1]);
});

test('seeds a job before it handles any event, and only once', async ({ page }) => {
  const job = pageJob(page, 'shop');
  await page.goto('/?greet&lines=2');
  await say(page, 'hello');
  await job.drain();
  const snapshot = await job.export();
  await job.reset();
  await page.goto('/');
  await job.reset();

  await job.seed(snapshot);
  await page.goto('/?greet&lines=3&twin');
  await job.drain();
  await expect(page.locator('p')).toHaveText(['hello=3;', /^(hello=\d;)*$/, 'abc;', 'abc;']);
  await page.reload();
  expect(await job.get('totals', 'hello')).toBe(4);
});

test('says what is wrong with a seed', async ({ page }) => {
  const job = pageJob(page, 'shop');
  await job.seed('no snapshot');
  await page.goto('/');

  await expect(job.ready()).rejects.toThrow('Pass the whole text that job.export() gave');
});

test('works under a paused clock, which then closes a window', async ({ page }) => {
  const job = pageJob(page, 'shop');
  await page.clock.install({ time: 1.8e12 });
  await page.clock.pauseAt(1.8e12 + 600_000);
  await page.goto('/?greet');
  await job.checkpoint();
  await job.seed(await job.export());
  await page.reload();
  await job.drain();

  await page.clock.runFor(59_000);
  await expect(page.locator('#minutes')).toBeEmpty();
  await page.clock.runFor(2_000);
  await expect(page.locator('#minutes')).toHaveText('hello=2;');
});

test('a crash loses what came after the checkpoint, and a closed tab nothing', async ({
  openedPage: page,
}) => {
  await say(page, 'saved');
  await pageJob(page, 'shop').checkpoint();
  await say(page, 'unsaved');
  await crash(page);

  const second = await reopen(page);
  expect(await pageJob(second, 'shop').get('totals', 'saved')).toBe(1);
  expect(await pageJob(second, 'shop').get('totals', 'unsaved')).toBeUndefined();
  await say(second, 'unsaved');
  expect(await pageJob(await reopen(second), 'shop').get('totals', 'unsaved')).toBe(1);
});

test('a distinct count survives storageState', async ({ openedPage: page, context, browser }) => {
  await say(page, 'x', 'y');
  await pageJob(page, 'shop').checkpoint();
  const restored = await browser.newContext({
    storageState: await context.storageState({ indexedDB: true }),
  });
  await exposeJobs(restored);
  const next = await restored.newPage();
  await next.goto('/');
  await say(next, 'x');

  expect(await pageJob(next, 'shop').get('distinct', 'all')).toBe(2);
  expect(await pageJob(next, 'shop').get('totals', 'x')).toBe(2);
  await restored.close();
});

test('gives requests, responses and console messages in order, until the page closes', async ({
  openedPage: page,
}) => {
  const all = lastValueFrom(
    pageEvents(page).pipe(
      filter((e) => !e.url?.endsWith('/icon') && e.level !== 'error'),
      toArray(),
    ),
  );
  await Promise.all([
    page.waitForResponse('/api/missing'),
    page.evaluate(() => void fetch('/api/missing', { method: 'POST' })),
  ]);
  await page.evaluate(() => console.warn('done'));
  await page.close();

  const events = await all;
  expect(events).toMatchObject([
    { type: 'request', method: 'POST', url: expect.stringContaining('/api/missing') },
    { type: 'response', method: 'POST', status: 404 },
    { type: 'console', level: 'warning', text: 'done' },
  ]);
  expect(Math.abs(events[0].timestamp - Date.now())).toBeLessThan(60_000);
});

test('lets operators find a burst of API calls', async ({ openedPage: page }) => {
  const busiest = lastValueFrom(
    pageEvents(page).pipe(
      filter((e) => e.type === 'request' && e.url.includes('/api/')),
      keyBy(() => 'api'),
      trailing({ calls: { span: '1m', of: count() } }),
      aggregate(max((value) => value.calls)),
    ),
  );
  await page.evaluate(() =>
    Promise.all([1, 2, 3, 4, 5, 6].map((n) => fetch(`/api/${n}`).then(({ ok }) => ok))),
  );
  await page.close();

  expect((await busiest).value).toBe(6);
});

test('importing it starts nothing', () => {
  const script = `
    await import('tidemark/playwright');
    await new Promise(setImmediate);
    console.log(process.getActiveResourcesInfo().filter((kind) => /Timeout|Server|Process/.test(kind)).join());`;

  expect(
    execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' }).trim(),
  ).toBe('');
});
