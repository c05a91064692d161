// Restore, unload and tab handover in the browser that is named, with the app that the Playwright tests use.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { INSECURE_HOST, PATIENCE_MILLIS } from '../browser.js';
import { serve } from '../durability/server.js';
import { launch } from './launch.js';
import { EXITS, visit } from './visit.js';

/** Leaves a test's events to the inbox, or to an awaited checkpoint. */
const NO_INTERVAL = { checkpointEvery: '1h' };

const browser = await launch(process.argv[2]);
console.log(browser.version);

let site;
const pages = new Set();

/** Each server has a port, and so an origin with empty storage, of its own. */
async function onNewSite(steps) {
  site = await serve();
  try {
    await steps();
  } finally {
    for (const page of pages) await close(page);
    site.close();
  }
  assert.deepEqual(site.errors, []);
}

/** CI tries it again once, and reports it as flaky, as it does Playwright's tests. */
function scenario(name, steps) {
  void test(name, (context) =>
    onNewSite(steps).catch((error) => {
      if (!process.env.CI) throw error;
      context.diagnostic(`flaky: ${error.stack}`);
      return onNewSite(steps);
    }),
  );
}

after(() => browser.close());

/** With `isAlone` it waits for the locks of closed tabs, which the browser frees some time after they have gone. */
async function open({ isInsecure = false, isAlone = false, ...options } = {}) {
  const page = await browser.newPage();
  pages.add(page);
  if (isAlone) {
    await page.goto(site.origin);
    await eventually(() => page.evaluate(async () => (await navigator.locks.query()).held.length), 0);
  }
  await page.goto(site.url(options).replace('127.0.0.1', isInsecure ? INSECURE_HOST : '$&'));
  assert.equal(await page.evaluate(() => 'locks' in navigator), !isInsecure);
  await page.evaluate(() => app.job.ready);
  return page;
}

function close(page) {
  pages.delete(page);
  return page.close();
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
  scenario(`${store} keeps the store contract`, async () => {
    const page = await open();
    await page.goto(`${site.origin}/contract`);
    const outcomes = await page.evaluate((name) => runContract(name), store);
    assert.deepEqual(new Set(outcomes.map(([, outcome]) => outcome)), new Set(['kept']));
  });

  scenario(`${store} restores a checkpoint, with its timers`, async () => {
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

  scenario(`${store} is not blocked by a page that enters the back/forward cache amid a write`, async () => {
    const page = await open({ store, ...NO_INTERVAL });
    for (let round = 1; round <= 6; round++) {
      await page.evaluate((to) => {
        app.tick('a', to - 1, to);
        const write = () => (app.weigh('a', 100), app.job.checkpoint().then(() => window.setTimeout(write)));
        write().catch(() => {});
      }, round);
      await page.goto(site.url({ store, tab: round, ...NO_INTERVAL }));
      await eventually(shownIn(page), { a: `0-${round - 1}` });
    }
  });
}

/** Each ends a page, and gives the one that goes on. */
const departures = {
  'a reload': (page) => page.reload().then(() => page),
  async 'a navigation'(page, options) {
    await page.goto(site.origin.replace('127.0.0.1', 'localhost'));
    await page.goto(site.url(options));
    return page;
  },
};

for (const tabs of ['separate', 'shared']) {
  for (const [departure, leave] of Object.entries(departures)) {
    scenario(`${departure} keeps the events before and during pagehide, with ${tabs} tabs`, async () => {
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

  scenario(`closing the tab keeps the events before pagehide, 15 times, with ${tabs} tabs`, async () => {
    const options = { tabs, isAlone: tabs === 'separate', ...NO_INTERVAL };
    const runs = {};
    for (let round = 0; round <= 15; round++) {
      const page = await open(options);
      await eventually(shownIn(page), runs);
      await tick(page, `tab ${round}`, 0, 10);
      runs[`tab ${round}`] = '0-9';
      await close(page);
    }
  });

  scenario(`20 reloads amid input lose and repeat nothing, with ${tabs} tabs`, async () => {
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

for (const isInsecure of browser.reachesInsecureHost ? [false, true] : [false]) {
  const locks = isInsecure ? 'without Web Locks' : 'with Web Locks';

  scenario(
    `separate tabs keep their own state, and a new one picks up a closed one's, ${locks}`,
    async () => {
      const options = { isInsecure, ...NO_INTERVAL };
      const [first, second] = [await open(options), await open(options)];
      await tick(first, 'a', 0, 10);
      await tick(second, 'b', 0, 10);
      await close(first);
      await second.reload();
      assert.deepEqual(await ticksOf(second), { b: '0-9' });
      assert.deepEqual(await ticksOf(await open(options)), { a: '0-9' });
    },
  );

  scenario(`three shared tabs count each event once as each leader closes, ${locks}`, async () => {
    const options = { tabs: 'shared', isInsecure, ...NO_INTERVAL };
    const tabs = new Map();
    for (const name of 'abc') tabs.set(name, await open(options));
    const phases = () => Promise.all([...tabs.values()].map((page) => page.evaluate(() => app.phase)));
    const runs = {};
    for (let to = 10; tabs.size > 1; to += 10) {
      await eventually(async () => (await phases()).filter((phase) => phase !== 'following'), ['running']);
      const leader = [...tabs.keys()][(await phases()).indexOf('running')];
      for (const [name, page] of tabs) {
        await tick(page, name, to - 10, to);
        runs[name] = `0-${to - 1}`;
      }
      await close(tabs.get(leader));
      tabs.delete(leader);
      for (const page of tabs.values()) await eventually(shownIn(page), runs);
    }
  });
}

scenario('a follower takes over from a stuck leader, whose own events count once it wakes', async () => {
  const options = { tabs: 'shared', ...NO_INTERVAL };
  const [leader, follower] = [await open(options), await open(options)];
  await tick(leader, 'a', 0, 10);
  // Firefox goes on answering messages during a synchronous request, so it takes a loop to block a page.
  await leader.evaluate(() => {
    let wakesAt = 0;
    (app.order = new BroadcastChannel('stick')).onmessage = ({ data: sentAt }) => {
      if (sentAt > wakesAt) for (wakesAt = Date.now() + 15_000; Date.now() < wakesAt;);
    };
  });
  // The order comes from the other tab, since the leader would not answer a call that it gets stuck in.
  // It is repeated, since a channel that has only just been opened may miss it.
  await follower.evaluate(() => void (app.order = new BroadcastChannel('stick')));
  let ticked = 0;
  const tickOn = () =>
    follower.evaluate((number) => {
      app.tick('b', number, number + 1);
      if (app.phase === 'following') app.order.postMessage(Date.now());
      return app.phase;
    }, ticked++);
  await eventually(tickOn, 'running');
  for (const page of [leader, follower]) await eventually(shownIn(page), { a: '0-9', b: `0-${ticked - 1}` });
});

for (const exit of EXITS) {
  scenario(`a visitor who ${exit} is counted once, whether or not they return`, async () => {
    for (const stays of [1, 3]) {
      // A busy Firefox now and then loses the last results of a tab that closes.
      let tries = process.argv[2] === 'firefox' ? 4 : 1;
      let outcome;
      do outcome = await visit(browser, { exit, clicks: 3, stays, graceMillis: 20_000 });
      while (outcome.held < outcome.events && --tries > 0);
      assert.deepEqual(outcome, { events: 5 * stays, held: 5 * stays, visits: 1 });
    }
  });
}
