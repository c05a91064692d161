// A tab of the release before stays open while the next is rolled out, and back.
import { close, eventually, expect, test as base } from './fixtures.js';

const test = base.extend({
  open: ({ context, site }, use) =>
    use(async (options) => {
      const page = await context.newPage();
      await page.goto(site.url(options).replace('/main', '/releases'));
      await page.evaluate(() => app.job.ready.catch(() => {}));
      return page;
    }),
});

const buy = (page, amount) => page.evaluate((each) => (app.buy(each), app.job.checkpoint()), amount);
const shown = (page) => eventually(page, () => app.failure ?? app.shown);

test('shared tabs of two releases count each event once, whichever leads, as a metric comes and goes', async ({
  open,
}) => {
  const [old, next] = [
    { release: 1, tabs: 'shared' },
    { release: 2, tabs: 'shared' },
  ];
  const first = await open(old);
  await buy(first, 1);
  const second = await open(next);
  await buy(second, 2);
  for (const page of [first, second]) await shown(page).toMatchObject({ n: 2 });

  await close(first);
  await buy(second, 7);
  const third = await open(old);
  await buy(third, 3);
  await shown(second).toEqual({ total: 10, n: 4 });

  await close(second);
  await buy(third, 1);
  await shown(third).toEqual({ n: 5 });
  await close(third);
  const fourth = await open(next);
  await buy(fourth, 5);
  await shown(fourth).toEqual({ total: 5, n: 6 });
});

test('an old leader gives way to a tab of a higher version, which loses nothing', async ({ open }) => {
  const old = await open({ release: 1, tabs: 'shared' });
  await buy(old, 1);
  const next = await open({ release: 2, version: 2, tabs: 'shared' });
  await buy(next, 7);
  await shown(next).toEqual({ total: 7, n: 2 });
  await shown(old).toBe('STORE_NEWER');
});

for (const tabs of ['separate', 'shared']) {
  test(`a release that is rolled back forks, and leaves the newer state whole, with ${tabs} tabs`, async ({
    open,
  }) => {
    const [old, next] = [
      { release: 1, tabs, onNewer: 'fork' },
      { release: 2, version: 2, tabs },
    ];
    for (const [options, amount, expected] of [
      [old, 1, { n: 1 }],
      [next, 7, { total: 7, n: 2 }],
      [old, 1, { n: 1 }],
      [next, 3, { total: 10, n: 3 }],
    ]) {
      const page = await open(options);
      await buy(page, amount);
      await shown(page).toEqual(expected);
      await close(page);
    }
  });
}

test('a fork and the newer state run side by side in shared tabs', async ({ open }) => {
  const old = await open({ release: 1, tabs: 'shared', onNewer: 'fork' });
  await buy(old, 1);
  const next = await open({ release: 2, version: 2, tabs: 'shared' });
  await buy(next, 7);
  await buy(old, 1);
  await buy(next, 3);
  await shown(next).toEqual({ total: 10, n: 3 });
  await shown(old).toEqual({ n: 1 });
  expect(await old.evaluate(() => app.job.status.phase)).toBe('running');
});
