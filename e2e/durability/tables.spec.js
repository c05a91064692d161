import { close, eventually, expect, test } from './fixtures.js';

test('each shared tab gets the whole table once, then its changes, and arranges its own view', async ({
  context,
  site,
}) => {
  async function open() {
    const page = await context.newPage();
    await page.goto(`${site.origin}/tables`);
    await page.evaluate(() => app.job.ready);
    return page;
  }
  const set = (page, key, value) =>
    page.evaluate((row) => (app.set(...row), app.job.checkpoint()), [key, value]);
  const inserts = ['a: undefined to 1', 'b: undefined to 2'];

  const leader = await open();
  await set(leader, 'a', 1);
  await set(leader, 'b', 2);
  const follower = await open();
  await eventually(follower, () => app.changes).toEqual(inserts);

  await set(follower, 'a', 3);
  for (const page of [leader, follower])
    await eventually(page, () => app.changes).toEqual([...inserts, 'a: 1 to 3']);
  await follower.evaluate(() => app.listen('later'));
  await eventually(follower, () => app.later).toEqual(['a: undefined to 3', 'b: undefined to 2']);

  await eventually(follower, () => app.board).toBe('a b');
  await follower.evaluate(() => app.limit(1));
  expect(await Promise.all([leader, follower].map((page) => page.evaluate(() => app.board)))).toEqual([
    'a b',
    'a',
  ]);

  await close(leader);
  await set(follower, 'a', undefined);
  await eventually(follower, () => app.changes).toEqual([...inserts, 'a: 1 to 3', 'a: 3 to undefined']);
  await eventually(follower, () => app.board).toBe('b');
});
