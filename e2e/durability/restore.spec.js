import { memoryStore } from 'tidemark';
import { hasData, isPageView, readEvents, readText } from '../../test/support/data.js';
import { startCounter } from './app/counter.js';
import {
  checkpoint,
  eventually,
  expect,
  locksAreFree,
  push,
  test,
  tick,
  ticksOf,
  windowsOf,
} from './fixtures.js';

test('the opening example shows its rows again after a reload, and goes on', async ({ page, site }) => {
  const minute = Date.UTC(2030, 0, 1);
  const send = (type, path) => page.evaluate((e) => event$.next({ ...e, ts: Date.now() }), { type, path });
  await page.clock.install({ time: minute - 3_600_000 });
  await page.clock.pauseAt(minute + 1000);
  await page.goto(`${site.origin}/example`);
  for (const path of ['/a', '/b', '/a']) await send('view', path);
  await send('click', '/a');

  await page.clock.fastForward('01:10');
  const first = `/a ${minute} 2, /b ${minute} 1`;
  const shownAfterAMoment = () => page.clock.runFor(100).then(() => page.locator('body').textContent());
  await expect.poll(shownAfterAMoment).toBe(first);
  await send('view', '/b');
  await page.reload();
  await expect.poll(shownAfterAMoment).toBe(first);

  await page.clock.fastForward('01:00');
  await expect.poll(shownAfterAMoment).toBe(`${first}, /b ${minute + 60_000} 1`);
});

test.describe('the NASA log across a reload equals brute force', () => {
  test.skip(!hasData, 'The public event logs are not beside the checkout.');

  test.beforeEach(async ({ page, site }) => {
    site.data = readText('nasa-http');
    await page.goto(`${site.origin}/log`);
  });

  function expectBruteForce(text) {
    const cells = new Map();
    for (const { ts, path } of readEvents('nasa-http').filter(isPageView)) {
      const cell = `${ts - (ts % 60_000)} ${path}`;
      cells.set(cell, (cells.get(cell) ?? 0) + 1);
    }
    expect(cells.size).toBe(6657);
    expect(text.split('\n').sort()).toEqual([...cells].map((cell) => cell.join(' ')).sort());
  }

  test('from a replayable source, which goes on from its checkpoint', async ({ page }) => {
    await page.evaluate(
      () =>
        new Promise((resolve) =>
          log.replay((line) => line === 9000 && resolve(log.job.checkpoint()), 20_000),
        ),
    );
    await page.reload();
    const { text, firstLine } = await page.evaluate(async () => {
      let firstLine;
      return { text: await log.replay((line) => (firstLine ??= line)), firstLine };
    });
    expect(firstLine).toBeGreaterThanOrEqual(9000);
    expect(firstLine).toBeLessThanOrEqual(20_000);
    expectBruteForce(text);
  });

  test('from a live source, with no checkpoint awaited', async ({ page }) => {
    for (let line = 0; line < 30_000; line += 5000) {
      await page.evaluate(async (from) => {
        await log.push(from, from + 5000);
      }, line);
      await page.reload();
    }
    expectBruteForce(await page.evaluate(async () => (await log.push(30_000, Infinity)).counted));
  });
});

test('a checkpoint that is reported done has committed, 30 times in a row', async ({ open }) => {
  const page = await open();
  for (let round = 0; round < 30; round++) {
    const reloaded = page.waitForEvent('load');
    await page
      .evaluate(async (start) => {
        app.push(`a@${start + 1}`);
        await app.job.checkpoint();
        // Leaves nothing for the inbox to mend.
        IDBObjectStore.prototype.put = Storage.prototype.setItem = () => {};
        location.reload();
      }, round * 20)
      // The reload may overtake the reply.
      .catch((error) => expect(error.message).toContain('Execution context was destroyed'));
    await reloaded;
    await push(page, `b@${round * 20 + 10}`);
    expect((await windowsOf(page)).at(-1)).toBe(`a [${round * 20},${round * 20 + 10}) = 1`);
  }
});

test('close() saves, and a job made again in the page takes over', async ({ open }) => {
  const page = await open();
  await tick(page, 'a', 0, 5);
  await page.evaluate(() => app.job.close());
  await page.evaluate(() => (globalThis.first = app.restart()).tick('a', 5, 10));
  expect(await page.evaluate(async () => (await app.restart().read()).ticks)).toEqual({ a: '0-9' });
  expect(await page.evaluate(() => first.failure)).toBe('JOB_REPLACED');
});

test('a snapshot from the browser opens in Node, and back', async ({ open }) => {
  const page = await open();
  await push(page, 'a@1', '𝒶@2');
  await tick(page, '__proto__ ', 0, 5);

  const inNode = startCounter({ store: memoryStore() });
  await inNode.job.import(await page.evaluate(() => app.job.export()));
  inNode.push('a@3');
  inNode.tick('__proto__ ', 5, 10);
  await page.evaluate((snapshot) => app.job.import(snapshot), await inNode.job.export());
  await inNode.job.close();

  await page.reload();
  await push(page, 'a@10');
  expect(await windowsOf(page)).toEqual(['a [0,10) = 2', '𝒶 [0,10) = 1']);
  expect(await ticksOf(page)).toEqual({ '__proto__ ': '0-9' });
});

for (const tabs of ['separate', 'shared']) {
  test(`a strict Content-Security-Policy is not violated, with ${tabs} tabs`, async ({ page, site }) => {
    await page.addInitScript(() => {
      addEventListener(
        'securitypolicyviolation',
        (event) => (sessionStorage.violated = event.violatedDirective),
      );
    });
    const policy = "default-src 'none'; script-src 'self'; require-trusted-types-for 'script'";
    await page.goto(`${site.url({ tabs })}&policy=${encodeURIComponent(policy)}`);
    await tick(page, 'a', 0, 5);
    await checkpoint(page);
    await tick(page, 'a', 5, 10);
    await page.reload();
    expect(await ticksOf(page)).toEqual({ a: '0-9' });
    expect(await page.evaluate(() => sessionStorage.violated)).toBeUndefined();

    await page.evaluate(() => fetch('/data').catch(() => {}));
    await eventually(page, () => sessionStorage.violated).toBe('connect-src');
  });

  test(`a Web Worker goes on from the one before it, with ${tabs} tabs`, async ({ page, site }) => {
    const tickInWorker = (from, to) =>
      page.evaluate(
        ([name, ...message]) => {
          const worker = new Worker('/worker.js', { name });
          worker.postMessage(message);
          return new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)));
        },
        [JSON.stringify({ tabs }), 'a', from, to],
      );
    await page.goto(site.origin);
    for (let to = 5; to <= 25; to += 5) {
      expect(await tickInWorker(to - 5, to)).toEqual({ a: `0-${to - 1}` });
      await page.reload();
      // A worker outlives its page for a moment, and until then has its separate state.
      if (tabs === 'separate') await locksAreFree(page);
    }
  });

  test(`nothing waits on a timer under a paused clock, with ${tabs} tabs`, async ({ context, open }) => {
    await context.clock.install({ time: 0 });
    await context.clock.pauseAt(3_600_000);
    const first = await open({ tabs });
    const page = await open({ tabs });
    await tick(page, 'a', 0, 5);
    await checkpoint(page);
    await tick(page, 'a', 5, 10);
    await page.reload();
    expect(await ticksOf(page)).toEqual({ a: '0-9' });
    for (const each of [first, page]) await each.evaluate(() => app.job.close());
  });
}

test('checkpoints and views go on while the clock is fixed', async ({ context, open }) => {
  await context.clock.setFixedTime(1_000_000);
  const page = await open({ checkpointEvery: 50 });
  await checkpoint(page);
  for (const to of [5, 10]) {
    await page.evaluate((last) => {
      app.tick('a', last - 5, last);
      return new Promise((resolve) => {
        let statuses = 0;
        app.job.status$.subscribe(() => statuses++ > 0 && resolve());
      });
    }, to);
    await eventually(page, () => app.shown.ticks).toEqual({ a: `0-${to - 1}` });
  }
});
