// Results leave with the page, ahead of any checkpoint.
import { crash } from 'tidemark/playwright';
import {
  blockLog,
  checkpoint,
  close,
  distinct,
  expect,
  jobOf,
  NO_INTERVAL,
  push,
  setVisibility,
  test,
} from './fixtures.js';

const options = { delivers: true, atUnload: true, ...NO_INTERVAL };

const manyKeys = (length) => Array.from({ length }, (_, index) => `${`${index}`.padStart(200, 'é')}@1`);
const numberOf = ({ value }) => Number(value.key.replaceAll('é', ''));

test('a tab that is hidden and shown sends each change once', async ({ open, site }) => {
  const page = await open(options);
  for (const events of [['a@1', 'b@2'], [], ['a@3']]) {
    await push(page, ...events);
    await setVisibility(page, 'hidden');
    await setVisibility(page, 'visible');
    await jobOf(page).drain();
  }
  expect(distinct(site.received)).toEqual(['a [0,10) = 1', 'b [0,10) = 1', 'a [0,10) = 2']);
  expect(site.received).toHaveLength(3);
});

for (const tabs of ['separate', 'shared']) {
  test(`what was sent with no checkpoint comes again under the same names, with ${tabs} tabs`, async ({
    context,
    open,
    site,
  }) => {
    const page = await open({ tabs, ...options });
    await checkpoint(page);
    const unblock = await blockLog(context, site);
    await push(page, 'a@1', 'a@2', 'a@11', 'b@12');
    await close(page);
    await expect
      .poll(() => distinct(site.received))
      .toEqual(['a [0,10) = 2', 'a [10,20) = 1', 'b [10,20) = 1']);
    await unblock();

    const first = site.received.splice(0);
    await jobOf(await open({ tabs, ...options })).drain();
    expect(site.received).toEqual(first);
  });
}

test("hiding a follower sends the leader's open windows", async ({ open, site }) => {
  await open({ tabs: 'shared', ...options });
  const follower = await open({ tabs: 'shared', ...options });
  await push(follower, 'a@1');
  await setVisibility(follower, 'hidden');
  await expect.poll(() => distinct(site.received)).toEqual(['a [0,10) = 1']);
});

test('of more than 64 kB the newest goes, and the rest at the next visit', async ({ open, site }) => {
  const page = await open(options);
  await push(page, ...manyKeys(600));
  await close(page);
  // It goes in several requests, which arrive in any order.
  await expect.poll(() => Buffer.byteLength(JSON.stringify(site.received))).toBeGreaterThan(50_000);
  const sequences = () => [...new Set(site.received.map(({ sequence }) => sequence))].sort((a, b) => a - b);
  await expect.poll(() => sequences().at(-1) - sequences()[0] + 1 - sequences().length).toBe(0);
  const first = sequences();
  expect(first.length).toBeLessThan(600);

  await jobOf(await open(options)).drain();
  expect(sequences().slice(-first.length)).toEqual(first);
  expect([distinct(site.received).length, new Set(site.received.map(numberOf)).size]).toEqual([600, 600]);
});

test('a hidden page sends the rest too, though another script has spent most of the budget', async ({
  open,
  site,
}) => {
  const page = await open(options);
  await push(page, ...manyKeys(300));
  await page.evaluate(() => navigator.sendBeacon('/hold', 'x'.repeat(50_000)));
  await setVisibility(page, 'hidden');
  await expect.poll(() => distinct(site.received).length).toBe(300);
  expect(site.received).toHaveLength(300);
  await crash(page);
});
