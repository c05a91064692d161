// A browser lets a hidden tab's timers wait a minute or more. Playwright keeps every page visible, so this does too.
import { crash } from 'tidemark/playwright';
import { distinct, eventually, expect, push, test, tick, ticksOf } from './fixtures.js';

function hideAndThrottle(page) {
  return page.evaluate(() => {
    for (const name of ['setTimeout', 'setInterval']) {
      const start = globalThis[name];
      globalThis[name] = (task, delay = 0, ...rest) => start(task, Math.max(delay, 60_000), ...rest);
    }
    Object.defineProperty(document, 'visibilityState', { value: 'hidden' });
    Object.defineProperty(document, 'hidden', { value: true });
    document.dispatchEvent(new Event('visibilitychange'));
    return app.job.checkpoint();
  });
}

test("a throttled leader saves and delivers a follower's events within seconds", async ({ open, site }) => {
  const options = { tabs: 'shared', delivers: true };
  const [leader, follower] = [await open(options), await open(options)];
  await hideAndThrottle(leader);
  await push(follower, 'a@1', 'a@2', 'a@10');
  await expect.poll(() => distinct(site.received)).toEqual(['a [0,10) = 2']);
  await push(follower, 'a@20');
  await expect.poll(() => distinct(site.received)).toEqual(['a [0,10) = 2', 'a [10,20) = 1']);
  expect(await leader.evaluate(() => app.phase)).toBe('running');
});

test('a throttled tab has saved its events by the time it crashes, seconds later', async ({ open }) => {
  const page = await open();
  await hideAndThrottle(page);
  await page.evaluate(() => (globalThis.before = app.job.status.lastCheckpoint));
  await tick(page, 'a', 0, 1);
  await eventually(page, () => app.job.status.lastCheckpoint?.time !== globalThis.before?.time).toBe(true);
  await crash(page);
  expect(await ticksOf(await open())).toEqual({ a: '0-0' });
});
