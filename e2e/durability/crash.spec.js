// A crash loses only the live events that came after the last commit, and nothing of a replayable source.
import { chromium } from '@playwright/test';
import { crash, exposeJobs, reopen } from 'tidemark/playwright';
import {
  checkpoint,
  eventually,
  expect,
  launchOptions,
  NO_INTERVAL,
  push,
  test,
  tick,
  ticksOf,
  windowsOf,
} from './fixtures.js';

/** Goes on with input until the job has reported some commits. Gives how many events the last of them held. */
const awaitCommits = (page) =>
  page.evaluate(async () => {
    const nextStatus = () =>
      new Promise((resolve) => {
        let statuses = 0;
        app.job.status$.subscribe(() => statuses++ > 0 && resolve());
      });
    await app.job.ready;
    await nextStatus();
    // What is pushed once a commit is over is in the next cut, or the one after it.
    const pumped = Number(sessionStorage.pumped);
    await nextStatus();
    await nextStatus();
    return pumped;
  });

function expectUnbrokenRun(run, atLeast) {
  expect(run).toMatch(/^0-\d+$/);
  expect(Number(run.slice(2)) + 1).toBeGreaterThanOrEqual(atLeast);
}

test('a timer is restored after a crash, though its key never returns', async ({ open }) => {
  const page = await open();
  await push(page, 'a@1');
  await checkpoint(page);
  await crash(page);
  const again = await reopen(page);
  await push(again, 'b@10');
  expect(await windowsOf(again)).toEqual(['a [0,10) = 1']);
});

test('a renderer crash loses the live events after the last checkpoint, and no others', async ({
  open,
  site,
}) => {
  const page = await open({ feed: 'replayable', ...NO_INTERVAL });
  site.publish(10);
  await tick(page, 'a', 0, 10);
  await eventually(page, () => app.shown.feed).toEqual({ feed: '0-9' });
  await checkpoint(page);
  site.publish(10);
  await tick(page, 'a', 10, 20);
  await eventually(page, () => app.shown.feed).toEqual({ feed: '0-19' });
  await crash(page);
  site.publish(10);

  const again = await reopen(page);
  expect(await ticksOf(again)).toEqual({ a: '0-9' });
  await eventually(again, () => app.shown.feed).toEqual({ feed: '0-29' });
});

test('a renderer crash amid checkpoints keeps all that was committed', async ({ open }) => {
  const page = await open({ pumps: true, checkpointEvery: 5 });
  const committed = await awaitCommits(page);
  await crash(page);
  expectUnbrokenRun((await ticksOf(await open())).pumped, committed);
});

for (const store of ['indexedDbStore', 'localforage on IndexedDB']) {
  test(`a killed browser keeps all that ${store} had committed`, async ({ site }, testInfo) => {
    async function launch(options) {
      const context = await chromium.launchPersistentContext(testInfo.outputPath('profile'), launchOptions);
      await exposeJobs(context);
      const [page] = context.pages();
      await page.goto(site.url({ store, feed: 'replayable', checkpointEvery: 5, ...options }));
      return page;
    }
    async function kill(context) {
      const session = await context.browser().newBrowserCDPSession();
      const { processInfo } = await session.send('SystemInfo.getProcessInfo');
      const closed = context.waitForEvent('close');
      // Playwright starts the browser as the leader of a process group, so this takes its children with it.
      process.kill(-processInfo.find(({ type }) => type === 'browser').id, 'SIGKILL');
      await closed;
    }

    const first = await launch({ pumps: true });
    const publishing = setInterval(() => site.publish(3), 2);
    const committed = await awaitCommits(first).finally(() =>
      kill(first.context()).finally(() => clearInterval(publishing)),
    );

    const second = await launch();
    try {
      expectUnbrokenRun((await ticksOf(second)).pumped, committed);
      await eventually(second, () => app.shown.feed).toEqual({ feed: `0-${site.published - 1}` });
      await tick(second, 'awaited', 0, 10);
      await checkpoint(second);
    } finally {
      await kill(second.context());
    }

    const third = await launch();
    expect((await ticksOf(third).finally(() => third.context().close())).awaited).toBe('0-9');
  });
}
