// What is erased is in neither IndexedDB nor localStorage, whichever tab had it.
import {
  checkpoint,
  close,
  distinct,
  expect,
  jobOf,
  NO_INTERVAL,
  push,
  test,
  tick,
  ticksOf,
} from './fixtures.js';

const USER = 'ada-lovelace';

/** Every key and value that the site has stored, as one text. */
async function allStored(context, site) {
  const page = await context.newPage();
  await page.goto(site.origin);
  const text = await page.evaluate(async () => {
    const resultOf = (request) =>
      new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const all = [Object.entries(localStorage)];
    for (const { name } of await indexedDB.databases()) {
      const database = await resultOf(indexedDB.open(name));
      for (const area of database.objectStoreNames) {
        const records = database.transaction(area).objectStore(area);
        all.push(await Promise.all([resultOf(records.getAllKeys()), resultOf(records.getAll())]));
      }
    }
    return JSON.stringify(all);
  });
  await page.close();
  return text;
}

/**
 * Three tabs, each with the user and another in a checkpoint, in a result that the receiver refuses, and in events
 * that no checkpoint has. The last is closed.
 */
async function prepare({ open, site }, options) {
  site.receiver = 'refuse';
  const pages = [await open(options), await open(options), await open(options)];
  for (const [index, page] of pages.entries()) {
    await push(page, `${USER}@${index * 10}`, `bob@${index * 10}`, `bob@${index * 10 + 10}`);
    await tick(page, USER, 0, 1);
    await checkpoint(page);
  }
  for (const [index, page] of pages.entries()) {
    await tick(page, USER, 1, 2);
    await tick(page, `bob ${index}`, 0, 2);
  }
  await close(pages.pop());
  return pages;
}

const erasures = {
  forget: (user) => app.job.forget(user),
  reset: () => app.job.reset(),
  destroy: () => app.job.destroy(),
};

for (const store of ['indexedDbStore', 'localforage on IndexedDB', 'localforage on localStorage']) {
  for (const tabs of ['separate', 'shared']) {
    test.describe(`${store}, with ${tabs} tabs`, () => {
      const options = { store, tabs, delivers: true, ...NO_INTERVAL };

      for (const [name, erase] of Object.entries(erasures)) {
        test(`${name} leaves no byte of the user, nor do the tabs as they close`, async ({
          context,
          open,
          site,
        }) => {
          const pages = await prepare({ open, site }, options);
          expect(await allStored(context, site)).toContain(USER);
          // A reset alone leaves another open tab's separate state to that tab.
          if (name === 'reset' && tabs === 'separate') await pages[0].evaluate(erase);
          await pages[1].evaluate(erase, USER);
          expect(await allStored(context, site)).not.toContain(USER);
          for (const page of pages) await close(page);
          expect(await allStored(context, site)).not.toContain(USER);
        });
      }
    });
  }
}

for (const tabs of ['separate', 'shared']) {
  test(`forget leaves the other keys' state and results as they are, with ${tabs} tabs`, async ({
    open,
    site,
  }) => {
    const options = { tabs, delivers: true, ...NO_INTERVAL };
    const pages = await prepare({ open, site }, options);
    await pages[1].evaluate(erasures.forget, USER);
    pages.push(await open(options));
    const ticks = Object.assign({}, ...(await Promise.all(pages.map(ticksOf))));
    expect(ticks).toEqual({ 'bob 0': '0-1', 'bob 1': '0-1', 'bob 2': '0-1' });

    Object.assign(site, { received: [], receiver: 'accept' });
    for (const page of pages) await jobOf(page).drain();
    const later = tabs === 'shared' ? 2 : 1;
    expect(distinct(site.received).toSorted()).toEqual([
      'bob [0,10) = 1',
      `bob [10,20) = ${later}`,
      `bob [20,30) = ${later}`,
    ]);
  });
}
