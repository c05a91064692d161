// Restore, unload and tab handover in the Firefox on PATH, with the app that the Chromium tests use.
import assert from 'node:assert/strict';
import { after, afterEach, beforeEach, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { launch } from 'puppeteer-core';
import { findOnPath } from '../browser.js';
import { serve } from '../durability/server.js';

const executablePath = findOnPath('firefox-esr', 'firefox');
if (!executablePath) {
  console.error('Neither firefox-esr nor firefox is on PATH. On Debian: apt-get install firefox-esr');
  process.exit(1);
}

const PATIENCE_MILLIS = 60_000;
const INSECURE_HOST = 'insecure.test';
/** Leaves a test's events to the inbox, or to an awaited checkpoint. */
const NO_INTERVAL = { checkpointEvery: '1h' };

const browser = await launch({
  browser: 'firefox',
  executablePath,
  timeout: 2 * PATIENCE_MILLIS,
  extraPrefsFirefox: {
    'dom.allow_scripts_to_close_windows': true,
    'network.dns.localDomains': INSECURE_HOST,
  },
});
console.log(await browser.version());

let site;
let errors;
const pages = new Set();

// Each server has a port, and so an origin with empty storage, of its own.
beforeEach(async () => {
  site = await serve();
  errors = [];
});

afterEach(async () => {
  for (const page of pages) if (!page.isClosed()) await page.close();
  pages.clear();
  site.close();
  assert.deepEqual(errors, []);
});

after(() => browser.close());

async function open({ isInsecure = false, ...options } = {}) {
  const page = await browser.newPage();
  pages.add(page);
  page.setDefaultTimeout(PATIENCE_MILLIS);
  page.on('pageerror', (error) => errors.push(error.message));
  await page.goto(site.url(options).replace('127.0.0.1', isInsecure ? INSECURE_HOST : '$&'));
  assert.equal(await page.evaluate(() => 'locks' in navigator), !isInsecure);
  await page.evaluate(() => app.job.ready);
  return page;
}

/** As a user closes a tab. Puppeteer's own `close` skips the writes at unload. */
async function close(page) {
  const closed = new Promise((resolve) => page.once('close', resolve));
  await page.evaluate(() => void window.setTimeout(() => window.close()));
  await closed;
}

async function eventually(read, expected) {
  const deadline = Date.now() + PATIENCE_MILLIS;
  while (!isDeepStrictEqual(await read(), expected) && Date.now() < deadline) await setTimeout(50);
  assert.deepEqual(await read(), expected);
}

const tick = (page, ...args) => page.evaluate((...all) => app.tick(...all), ...args);
const ticksOf = (page) => page.evaluate(async () => (await app.read()).ticks);
const shownIn = (page) => () => page.evaluate(() => app.shown.ticks);

for (const store of ['indexedDbStore', 'localforage on IndexedDB', 'localforage on localStorage']) {
  void test(`${store} keeps the store contract`, async () => {
    const page = await open();
    await page.goto(`${site.origin}/contract`);
    const outcomes = await page.evaluate((name) => runContract(name), store);
    assert.deepEqual(new Set(outcomes.map(([, outcome]) => outcome)), new Set(['kept']));
  });

  void test(`${store} restores a checkpoint, with its timers`, async () => {
    const page = await open({ store, ...NO_INTERVAL });
    await page.evaluate(async () => {
      app.push('a@1', 'a@2');
      await app.job.checkpoint();
      // Leaves nothing for the inbox to mend.
      IDBObjectStore.prototype.put = Storage.prototype.setItem = () => {};
    });
    await page.reload();
    const { windows } = await page.evaluate(() => (app.push('b@10'), app.read()));
    assert.deepEqual(windows, ['a [0,10) = 2']);
  });
}

/** Each ends a page, and gives the one that goes on. */
const departures = {
  'a reload': (page) => page.reload().then(() => page),
  async 'a navigation'(page, options) {
    await page.goto(site.origin.replace('127.0.0.1', INSECURE_HOST));
    await page.goto(site.url(options));
    return page;
  },
};

for (const tabs of ['separate', 'shared']) {
  for (const [departure, leave] of Object.entries(departures)) {
    void test(`${departure} keeps the events before and during pagehide, with ${tabs} tabs`, async () => {
      const options = { tabs, ...NO_INTERVAL };
      let page = await open(options);
      for (let from = 0; from < 60; from += 20) {
        await page.evaluate((start) => {
          app.tick('a', start, start + 10);
          addEventListener('pagehide', () => app.tick('a', start + 10, start + 20), { once: true });
        }, from);
        page = await leave(page, options);
        await eventually(shownIn(page), { a: `0-${from + 19}` });
      }
    });
  }

  void test(`closing the tab keeps the events before pagehide, 15 times, with ${tabs} tabs`, async () => {
    const options = { tabs, ...NO_INTERVAL };
    const runs = {};
    for (let round = 0; round <= 15; round++) {
      const page = await open(options);
      await eventually(shownIn(page), runs);
      await tick(page, `tab ${round}`, 0, 10);
      runs[`tab ${round}`] = '0-9';
      await close(page);
    }
  });

  void test(`20 reloads amid input lose and repeat nothing, with ${tabs} tabs`, async () => {
    const page = await open({ tabs, pumps: true, checkpointEvery: 5 });
    for (let round = 0; round < 20; round++) {
      if (round % 2 > 0) await page.evaluate(() => app.job.ready);
      await page.reload();
    }
    await page.goto(site.url({ tabs }));
    const pumped = await page.evaluate(() => sessionStorage.pumped);
    assert.deepEqual(await ticksOf(page), { pumped: `0-${pumped - 1}` });
  });
}

for (const isInsecure of [false, true]) {
  const locks = isInsecure ? 'without Web Locks' : 'with Web Locks';

  void test(`separate tabs keep their own state, and a new one picks up a closed one's, ${locks}`, async () => {
    const options = { isInsecure, ...NO_INTERVAL };
    const [first, second] = [await open(options), await open(options)];
    await tick(first, 'a', 0, 10);
    await tick(second, 'b', 0, 10);
    await close(first);
    await second.reload();
    assert.deepEqual(await ticksOf(second), { b: '0-9' });
    assert.deepEqual(await ticksOf(await open(options)), { a: '0-9' });
  });

  void test(`three shared tabs count each event once as each owner closes, ${locks}`, async () => {
    const options = { tabs: 'shared', isInsecure, ...NO_INTERVAL };
    const tabs = new Map();
    for (const name of 'abc') tabs.set(name, await open(options));
    const phases = () => Promise.all([...tabs.values()].map((page) => page.evaluate(() => app.phase)));
    const runs = {};
    for (let to = 10; tabs.size > 1; to += 10) {
      await eventually(async () => (await phases()).filter((phase) => phase !== 'following'), ['running']);
      const owner = [...tabs.keys()][(await phases()).indexOf('running')];
      for (const [name, page] of tabs) {
        await tick(page, name, to - 10, to);
        runs[name] = `0-${to - 1}`;
      }
      await close(tabs.get(owner));
      tabs.delete(owner);
      for (const page of tabs.values()) await eventually(shownIn(page), runs);
    }
  });
}

void test('a follower takes over from a stuck owner, whose own events count once it wakes', async () => {
  const options = { tabs: 'shared', ...NO_INTERVAL };
  const [owner, follower] = [await open(options), await open(options)];
  await tick(owner, 'a', 0, 10);
  // Firefox goes on answering messages during a synchronous request, so it takes a loop to block a page.
  const stuck = owner.evaluate(() => {
    for (const end = Date.now() + 15_000; Date.now() < end;);
  });
  let ticked = 0;
  const tickOn = () => tick(follower, 'b', ticked, ++ticked).then(() => follower.evaluate(() => app.phase));
  await eventually(tickOn, 'running');
  await stuck;
  for (const page of [owner, follower]) await eventually(shownIn(page), { a: '0-9', b: `0-${ticked - 1}` });
});
