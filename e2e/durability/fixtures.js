import { test as base, expect, pageJob } from 'tidemark/playwright';
import { INSECURE_HOST, lifelikeOptions } from '../browser.js';
import { serve } from './server.js';

export { expect };

export const launchOptions = lifelikeOptions;

/** Leaves a test's events to the inbox, or to an awaited checkpoint. */
export const NO_INTERVAL = { checkpointEvery: '1h' };

export const test = base.extend({
  launchOptions: [launchOptions, { scope: 'worker' }],

  /** A server that no earlier test's page can reach. Fails the test if a page throws, or leaves a rejection unhandled. */
  site: async ({ context }, use) => {
    const errors = [];
    context.on('weberror', (error) => errors.push(error.error().stack));
    const site = await serve();
    await use(site);
    site.close();
    expect(errors).toEqual([]);
  },

  /** Opens the app in a new tab, and waits until its job runs or follows. */
  open: async ({ context, site }, use) => {
    await use(async ({ isInsecure, ...options } = {}) => {
      const page = await context.newPage();
      await page.goto(site.url(options).replace('127.0.0.1', isInsecure ? INSECURE_HOST : '$&'));
      expect(await page.evaluate(() => 'locks' in navigator)).toBe(!isInsecure);
      await jobOf(page).ready();
      return page;
    });
  },
});

export const push = (page, ...events) => page.evaluate((all) => app.push(...all), events);
export const tick = (page, key, from, to) => page.evaluate((args) => app.tick(...args), [key, from, to]);
export const jobOf = (page) => pageJob(page, 'counter');
export const checkpoint = (page) => jobOf(page).checkpoint();

/** What the views show after a checkpoint. */
export const ticksOf = async (page) => (await page.evaluate(() => app.read())).ticks;
export const windowsOf = async (page) => (await page.evaluate(() => app.read())).windows;

/** An assertion that waits for a value in the page, and asks nothing of its job. */
export const eventually = (page, read) => expect.poll(() => page.evaluate(read), { intervals: [50] });

/** As a user closes a tab. Without the option, Playwright skips the page's unload. */
export async function close(page) {
  await Promise.all([page.waitForEvent('close'), page.close({ runBeforeUnload: true })]);
}

/** Waits until no tab or worker holds a lock. The browser frees them some time after their page has gone. */
export const locksAreFree = (page) =>
  eventually(page, async () => (await navigator.locks.query()).held).toEqual([]);

/** Freezes a page as the browser does in the background. Returns the way to wake it. */
export async function freeze(page) {
  // Only a hidden page can freeze. Playwright keeps each one visible, and only its own session can undo that.
  const session = page._connection.toImpl(page).delegate._mainFrameSession._client;
  await session.send('Emulation.setFocusEmulationEnabled', { enabled: false });
  await session.send('Page.setWebLifecycleState', { state: 'frozen' });
  expect(await page.evaluate(() => app.lifecycle.at(-1))).toBe('freeze');
  return async () => {
    await session.send('Page.setWebLifecycleState', { state: 'active' });
    await session.send('Emulation.setFocusEmulationEnabled', { enabled: true });
    await eventually(page, () => app.lifecycle.slice(-2)).toEqual(['freeze', 'resume']);
  };
}

/** Tells a page that it is hidden or shown. Playwright keeps each one visible. */
export function setVisibility(page, state) {
  return page.evaluate((value) => {
    Object.defineProperty(document, 'visibilityState', { value, configurable: true });
    document.dispatchEvent(new Event('visibilitychange', { bubbles: true }));
  }, state);
}

/** Blocks a page's thread, with no event to warn its job. Returns the way to wake it. */
export async function stick(page, site) {
  const stuck = page.evaluate(async () => {
    // A tab that gets stuck within a transaction holds up IndexedDB itself.
    while (app.transactions.size > 0) await Promise.all(app.transactions);
    app.getStuck();
  });
  stuck.catch(() => {});
  await expect.poll(site.held).toBe(1);
  return async () => {
    site.release();
    await stuck;
  };
}

/** Keeps a transaction open on the log from another tab, so that restores and commits wait. Returns its end. */
export async function blockLog(context, site) {
  const page = await context.newPage();
  await page.goto(site.origin);
  await page.evaluate(async () => {
    const opening = indexedDB.open('tidemark');
    await new Promise((resolve) => (opening.onsuccess = resolve));
    const log = opening.result.transaction('log', 'readwrite').objectStore('log');
    await new Promise((resolve) => (log.count().onsuccess = resolve));
    const spin = () => (log.get(0).onsuccess = spin);
    spin();
  });
  return () => page.close();
}

/** What a receiver that ignores repeated ids keeps. */
export const onceEach = (received) => [...new Map(received.map((each) => [each.id, each])).values()];

/** What it has counted. */
export function distinct(received) {
  return onceEach(received).map(
    ({ value: { key, window, value } }) => `${key} [${window.start},${window.end}) = ${value}`,
  );
}
