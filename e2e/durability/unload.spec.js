// Live events survive the end of their page through the inbox, with no checkpoint awaited.
import {
  blockLog,
  checkpoint,
  close,
  distinct,
  eventually,
  expect,
  locksAreFree,
  NO_INTERVAL,
  push,
  test,
  tick,
  ticksOf,
  windowsOf,
} from './fixtures.js';

/** Each ends a page, and gives the one that goes on, without waiting for its restore. */
const departures = {
  async 'a reload'(page) {
    await page.reload();
    return page;
  },
  async 'a navigation'(page) {
    const url = page.url();
    await page.goto(new URL('/', url).href.replace('127.0.0.1', 'insecure.test'));
    await page.goto(url);
    return page;
  },
  async 'closing the tab'(page) {
    await close(page);
    const next = await page.context().newPage();
    await next.goto(new URL('/', page.url()).href);
    await locksAreFree(next);
    await next.goto(page.url());
    return next;
  },
};

/** Stops the input by loading the app without it, and compares the job's count with the page's own. */
async function expectAllPumped(page, url) {
  await page.goto(url);
  const pumped = Number(await page.evaluate(() => sessionStorage.pumped));
  expect(await ticksOf(page)).toEqual({ pumped: `0-${pumped - 1}` });
  return pumped;
}

const IS_FROM_CACHE = `app.lifecycle.includes('pageshow persisted')`;

/** Playwright loses track of a page that comes back from the cache, so this speaks to the browser itself. */
async function reachDirectly(page) {
  const session = await page.context().newCDPSession(page);
  const evaluate = async (expression) => {
    const reply = await session.send('Runtime.evaluate', { expression, returnByValue: true });
    return reply.result.value;
  };
  // The page may be gone before it has answered.
  const navigate = (expression) =>
    evaluate(expression).catch((error) => expect(error.message).toContain('navigated'));
  const until = (expression) => expect.poll(() => evaluate(expression).catch(() => {}), { intervals: [50] });
  return { evaluate, navigate, until };
}

for (const tabs of ['separate', 'shared']) {
  test.describe(`with ${tabs} tabs`, () => {
    test('50 reloads amid input lose and repeat nothing', async ({ page, site }) => {
      await page.goto(site.url({ tabs, pumps: true, checkpointEvery: 5 }));
      for (let round = 0; round < 50; round++) {
        // Some pages go before their restore has ended, and others amid their checkpoints.
        if (round % 3 > 0) await page.evaluate(() => app.job.ready);
        if (round % 3 > 1) await page.waitForFunction((n) => sessionStorage.pumped % 60 >= n, round);
        await page.reload();
      }
      expect(await expectAllPumped(page, site.url({ tabs }))).toBeGreaterThan(300);
    });

    for (const [departure, leave] of Object.entries(departures)) {
      test(`${departure} keeps the events before, during and after pagehide`, async ({ open }) => {
        let page = await open({ tabs, ...NO_INTERVAL });
        for (let from = 0; from < 200; from += 40) {
          await page.evaluate((start) => {
            let next = start;
            const tickTen = () => app.tick('a', next, (next += 10));
            tickTen();
            addEventListener('visibilitychange', tickTen, { once: true });
            addEventListener('pagehide', () => (tickTen(), queueMicrotask(tickTen)), { once: true });
          }, from);
          page = await leave(page);
          await eventually(page, () => app.shown.ticks).toEqual({ a: `0-${from + 39}` });
        }
      });

      test(`${departure} keeps events whose checkpoint, and then restore, still waits`, async ({
        context,
        open,
        site,
      }) => {
        let page = await open({ tabs, ...NO_INTERVAL });
        await tick(page, 'a', 0, 10);
        await checkpoint(page);
        const unblock = await blockLog(context, site);
        await tick(page, 'a', 10, 20);
        await page.evaluate(() => void app.job.checkpoint().catch(() => {}));
        await tick(page, 'a', 20, 30);

        page = await leave(page);
        await tick(page, 'a', 30, 40);
        expect(await page.evaluate(() => app.phase)).toBe('restoring');
        page = await leave(page);
        await unblock();
        expect(await ticksOf(page)).toEqual({ a: '0-39' });
      });
    }

    test('the back/forward cache keeps a page, and another may use its state meanwhile', async ({
      context,
      site,
    }) => {
      const page = await context.newPage();
      const { evaluate, navigate, until } = await reachDirectly(page);
      const url = (tab) => site.url({ tabs, tab, pumps: true, ...NO_INTERVAL });
      const arriveAt = (tab) => until('[location.href, app.phase]').toEqual([url(tab), 'running']);

      await page.goto(url('first'));
      await arriveAt('first');
      await navigate(`location.href = ${JSON.stringify(url('second'))}`);
      await arriveAt('second');
      // The browser evicts a page whose last write the next one has to wait for. That is a reload, and loses nothing.
      for (let step = 0, returns = 0; returns < 6; step++) {
        expect(step, 'the pages seldom come from the cache').toBeLessThan(40);
        await navigate(step % 2 ? 'history.forward()' : 'history.back()');
        await arriveAt(step % 2 ? 'second' : 'first');
        if (await evaluate(IS_FROM_CACHE)) returns++;
      }

      // The events of two pages are ordered by their clocks alone, so as one follows the other they may interleave.
      await page.goto(site.url({ tabs }));
      const length = Number(await page.evaluate(() => sessionStorage.pumped));
      const counted = (await ticksOf(page)).pumped.split(' ').flatMap((run) => {
        const [first, last] = run.split('-').map(Number);
        return Array.from({ length: last - first + 1 }, (_, index) => first + index);
      });
      expect(counted.sort((a, b) => a - b)).toEqual(Array.from({ length }, (_, index) => index));
    });
  });
}

test('a cached page whose state another tab has picked up does not count its events again', async ({
  open,
}) => {
  const page = await open(NO_INTERVAL);
  const { evaluate, navigate, until } = await reachDirectly(page);
  await navigate(`app.tick('a', 0, 10); location.href = '/'`);
  await until('location.pathname').toBe('/');
  expect(await ticksOf(await open(NO_INTERVAL))).toEqual({ a: '0-9' });

  await navigate('history.back()');
  await until('app.phase').toBe('running');
  test.skip(!(await evaluate(IS_FROM_CACHE)), 'The browser has evicted the page.');
  await evaluate(`app.tick('b', 0, 10)`);
  await until('app.shown.ticks').toEqual({ b: '0-9' });
});

test('events whose checkpoint has committed, unknown to the page, count once', async ({ open }) => {
  const page = await open(NO_INTERVAL);
  await tick(page, 'a', 0, 10);
  await page.evaluate(
    () =>
      new Promise((resolve) => {
        IDBTransaction.prototype.addEventListener = function () {
          this.oncomplete = () => resolve();
        };
        void app.job.checkpoint();
      }),
  );
  await tick(page, 'a', 10, 20);
  await page.reload();
  expect(await ticksOf(page)).toEqual({ a: '0-19' });
});

test('a page that is hidden takes a checkpoint', async ({ open }) => {
  const page = await open(NO_INTERVAL);
  await checkpoint(page);
  await tick(page, 'a', 0, 10);
  const status = await page.evaluate(() => {
    // Playwright keeps every page visible.
    Object.defineProperty(document, 'visibilityState', { value: 'hidden' });
    document.dispatchEvent(new Event('visibilitychange'));
    let statuses = 0;
    return new Promise((resolve) => app.job.status$.subscribe((next) => statuses++ > 0 && resolve(next)));
  });
  expect(status.lastCheckpoint.bytes).toBeGreaterThan(0);
});

test('20,000 unsaved events survive a reload', async ({ open }) => {
  const page = await open(NO_INTERVAL);
  await tick(page, 'a', 0, 20_000);
  await page.reload();
  expect(await ticksOf(page)).toEqual({ a: '0-19999' });
  expect(await page.evaluate(() => Object.keys(localStorage))).toEqual([]);
});

test('the inbox is replayed with its arrival times, before any timer', async ({ context, open }) => {
  await context.clock.install({ time: 0 });
  await context.clock.pauseAt(3_600_000);
  const options = { advanceAfter: 100, ...NO_INTERVAL };
  const page = await open(options);
  await push(page, 'a@1');
  await checkpoint(page);
  await push(page, 'a@2');
  await close(page);
  await context.clock.fastForward('10:00');
  expect(await windowsOf(await open(options))).toEqual(['a [0,10) = 2']);
});

test('a DOM event is refused on arrival, and the events before it are kept', async ({ open }) => {
  const page = await open(NO_INTERVAL);
  await tick(page, 'a', 0, 5);
  await page.evaluate(() => app.tick('a', 5, 6, { click: new MouseEvent('click') }));
  expect(await page.evaluate(() => app.failure)).toBe('UNSTORABLE');
  await page.reload();
  expect(await ticksOf(page)).toEqual({ a: '0-4' });
});

test('a function that throws fails the job, and only its event is lost', async ({ open }) => {
  const page = await open(NO_INTERVAL);
  await tick(page, 'a', 0, 5);
  await checkpoint(page);
  await tick(page, 'a', 5, 10);
  await page.evaluate(() => app.tick('a', 10, 11, { isPoison: true }));
  await eventually(page, () => [app.phase, app.failure]).toEqual(['failed', 'poisoned']);
  await page.reload();
  expect(await ticksOf(page)).toEqual({ a: '0-9' });
});

test('an inbox that fails the job twice is set aside and reported', async ({ context, open, site }) => {
  const page = await open(NO_INTERVAL);
  await tick(page, 'a', 0, 5);
  await checkpoint(page);
  const unblock = await blockLog(context, site);
  await page.reload();
  await page.evaluate(() => app.tick('a', 5, 6, { isPoison: true }));
  await page.reload();
  await unblock();
  for (let attempt = 0; attempt < 2; attempt++) {
    await eventually(page, () => app.phase).toBe('failed');
    await page.reload();
  }
  expect(await ticksOf(page)).toEqual({ a: '0-4' });
  expect(await page.evaluate(() => app.errors)).toEqual(['INBOX_SET_ASIDE']);
});

test('a result whose reply the page did not live to see is sent again with its id', async ({
  open,
  site,
}) => {
  site.receiver = 'hang';
  const page = await open({ delivers: true });
  await push(page, 'a@1', 'a@2', 'a@10');
  await expect.poll(() => site.received.length).toBe(1);
  await close(page);

  site.receiver = 'accept';
  await (await open({ delivers: true })).evaluate(() => app.job.drain());
  expect(site.received).toHaveLength(2);
  expect(distinct(site.received)).toEqual(['a [0,10) = 2']);
});
