import { checkpoint, close, eventually, expect, NO_INTERVAL, test, tick, ticksOf } from './fixtures.js';

const FORAGES = ['localforage on IndexedDB', 'localforage on localStorage'];

for (const store of ['indexedDbStore', ...FORAGES]) {
  test(`${store} keeps the store contract`, async ({ page, site }) => {
    await page.goto(`${site.origin}/contract`);
    const outcomes = await page.evaluate((name) => runContract(name), store);
    expect(outcomes.length).toBeGreaterThan(5);
    expect(outcomes.filter(([, outcome]) => outcome !== 'kept')).toEqual([]);
  });
}

for (const store of FORAGES) {
  test.describe(store, () => {
    test('a reload before any write of a commit finds all of it or none', async ({ open }) => {
      const page = await open({ store, ...NO_INTERVAL });
      // State of several chunks, all rewritten each time, so that both deltas and new bases are cut short.
      const weighAll = (kilobytes) =>
        page.evaluate((size) => ['a', 'b', 'c'].forEach((key) => app.weigh(key, size)), kilobytes);
      const weights = () =>
        page.evaluate(() =>
          app.job.ready.then(() => ['a', 'b', 'c'].map((key) => app.job.get('ballast', key))),
        );
      let stored = 33;
      await weighAll(stored);
      await checkpoint(page);

      const outcomes = new Set();
      for (let round = 0; round < 24; round++) {
        await weighAll(34 + round);
        await page.evaluate((left) => {
          // With no unload journal either, so that only the commit can have saved these events.
          addEventListener('beforeunload', () => (Storage.prototype.setItem = () => {}));
          app.writes.left = left;
          void app.job.checkpoint().then(() => (app.writes.isCut = true));
        }, round >> 1);
        await eventually(page, () => app.writes.isCut).toBe(true);
        await page.reload();
        const found = await weights();
        const isNew = found[0] !== stored * 1000;
        if (isNew) stored = 34 + round;
        expect(found).toEqual([stored * 1000, stored * 1000, stored * 1000]);
        outcomes.add(isNew);
      }
      expect(outcomes.size).toBe(2);
    });

    test('20 reloads amid input and commits lose and repeat nothing', async ({ page, site }) => {
      await page.goto(site.url({ store, pumps: true, checkpointEvery: 1 }));
      for (let round = 0; round < 20; round++) {
        if (round % 4 > 0) await checkpoint(page);
        await page.reload();
      }
      await page.goto(site.url({ store }));
      const pumped = await page.evaluate(() => sessionStorage.pumped);
      expect(await ticksOf(page)).toEqual({ pumped: `0-${pumped - 1}` });
    });
  });
}

test.describe('shared tabs', () => {
  const options = { store: 'localforage on IndexedDB', tabs: 'shared', ...NO_INTERVAL };

  test('on localforage count each event once as the leader closes', async ({ open }) => {
    const tabs = [await open(options), await open(options), await open(options)];
    for (let from = 0; from < 20; from += 10) {
      for (const page of tabs)
        await tick(page, `tab ${3 - tabs.length + tabs.indexOf(page)}`, from, from + 10);
      await close(tabs.shift());
    }
    await eventually(tabs[0], () => app.shown.ticks).toEqual({
      'tab 0': '0-9',
      'tab 1': '0-19',
      'tab 2': '0-19',
    });
  });

  test("on localforage have a follower's events in its awaited checkpoint", async ({ open }) => {
    await open(options);
    const follower = await open(options);
    for (let to = 5; to <= 200; to += 5) {
      const shown = await follower.evaluate((last) => (app.tick('a', last - 5, last), app.read()), to);
      expect(shown.ticks).toEqual({ a: `0-${to - 1}` });
    }
  });

  // localStorage shows a write to other tabs some time later, so here the checkpoint may come too early for them.
  test("on localStorage count a follower's events, however late the leader sees them", async ({ open }) => {
    const onLocalStorage = { ...options, store: 'localforage on localStorage' };
    await open(onLocalStorage);
    const follower = await open(onLocalStorage);
    for (let to = 5; to <= 100; to += 5) {
      await tick(follower, 'a', to - 5, to);
      await eventually(follower, () => app.shown.ticks).toEqual({ a: `0-${to - 1}` });
    }
  });
});
