/* global app */
import { expect, pageJob } from 'tidemark/playwright';
import { expectAllOnce, push, test, totalOf } from './site.js';

const jobOf = (page) => pageJob(page, 'shop');
const errorsOf = (page) => () => page.evaluate(() => app.errors);
const errorOfView = (page, name) =>
  page.evaluate(
    (view) =>
      new Promise((resolve) => {
        app.job.view(view).subscribe({ error: (error) => resolve(app.describe(error)) });
        app.push('a');
      }),
    name,
  );

test('sends the whole table to each subscriber, and then only the rows that change', async ({ page }) => {
  await page.goto('/');
  for (const key of ['a', 'b', 'a']) {
    await push(page, key, 1);
    await jobOf(page).checkpoint();
  }
  const whole = await page.evaluate(() => new Promise((next) => app.job.view('totals').subscribe(next)));

  expect(await page.evaluate(() => app.deltas.at(-1))).toEqual([
    { key: 'a', before: totalOf(1), after: totalOf(2) },
  ]);
  expect(whole).toEqual([
    { key: 'a', after: totalOf(2) },
    { key: 'b', after: totalOf(1) },
  ]);
});

test('describes and explains its job', async ({ page }) => {
  await page.goto('/?first');
  await jobOf(page).checkpoint();
  const [graph, explanation] = await page.evaluate(() =>
    Promise.all([app.job.describe(), app.job.explain('totals', 'a')]),
  );

  expect(graph.nodes.map(({ id }) => id).sort()).toEqual(['events', 'last', 'rows', 'totals']);
  expect(explanation.sentence).toContain('"totals"');
});

test('gives an event the time at which the page pushed it', async ({ page, site }) => {
  await page.goto('/?held&arrivals');
  const [before, after] = await page.evaluate(() => {
    app.job.view('arrivals').subscribe((rows) => (app.time = rows[0]?.window.start));
    const start = Date.now();
    app.push('a');
    return [start, Date.now()];
  });
  await expect.poll(() => (site.release(), page.evaluate(() => app.time))).toBeGreaterThanOrEqual(before);
  expect(await page.evaluate(() => app.time)).toBeLessThanOrEqual(after);
});

test('keeps nothing of a forgotten key, or of a job that is reset, for the next load', async ({ page }) => {
  await page.goto('/');
  await page.evaluate(() => (app.push('a', 2), app.push('b', 2), app.job.forget('a')));
  await page.reload();
  expect(await jobOf(page).rows('totals')).toEqual([{ key: 'b', value: totalOf(2) }]);

  const snapshot = await jobOf(page).export();
  await page.evaluate(() => (app.push('c', 2), app.job.reset()));
  await page.reload();
  expect(await jobOf(page).rows('totals')).toEqual([]);
  await jobOf(page).import(snapshot);
  await expectAllOnce(page, 'b');
});

test('leaves nothing in any tab once it is destroyed', async ({ context, page }) => {
  const other = await context.newPage();
  for (const tab of [page, other]) {
    await tab.goto('/');
    await jobOf(tab).ready();
    await push(tab, 'a', 2);
  }
  await page.evaluate(() => app.job.destroy());
  await other.waitForFunction(() => app.isComplete);

  for (const tab of [page, other]) {
    await tab.reload();
    expect(await jobOf(tab).rows('totals')).toEqual([]);
  }
});

test('saves at close, completes its views and ends its worker', async ({ page }) => {
  await page.goto('/');
  await page.evaluate(() => (app.push('a', 2), app.job.close()));

  expect(await page.evaluate(() => [app.rows.a, app.isComplete, app.event$.observed])).toEqual([
    totalOf(2),
    true,
    false,
  ]);
  await expect.poll(() => page.workers()).toEqual([]);
  await expect(jobOf(page).checkpoint()).rejects.toMatchObject({ code: 'JOB_CLOSED' });
});

test('gives way to a second job of its name, as at a hot reload', async ({ page }) => {
  await page.goto('/');
  await page.evaluate(() => (app.push('a', 2), app.start(), app.push('a', 1)));

  await expectAllOnce(page, 'a');
  expect(await errorsOf(page)()).toMatchObject([{ code: 'JOB_REPLACED' }]);
});

test('passes on what a callback throws, and keeps the events before and after the one to blame', async ({
  page,
}) => {
  await page.goto('/');
  await jobOf(page).ready();
  await page.evaluate(() => (app.push('a', 2), app.event$.next({ key: 'a', n: 'poison' }), app.push('a', 2)));

  await expect
    .poll(errorsOf(page))
    .toMatchObject([{ name: 'RangeError', code: 'MINE', message: 'no number' }]);
  expect(await jobOf(page).status()).toMatchObject({ phase: 'failed', errors: [{ message: 'no number' }] });
  await page.reload();
  await expectAllOnce(page, 'a');
});

for (const [what, event, code] of [
  ['an invalid key', '({ key: {}, n: 1 })', 'INVALID_KEY'],
  ['an event that is no plain data', '({ key: "a", n: document.body })', 'UNSTORABLE'],
]) {
  test(`errors the page's views with ${code} for ${what}`, async ({ page }) => {
    await page.goto('/');
    await page.evaluate(`app.event$.next(${event})`);
    await expect.poll(errorsOf(page)).toMatchObject([{ code, isOurs: true }]);
  });
}

test('errors only the view that is unknown, or that cannot be posted', async ({ page }) => {
  await page.goto('/');
  expect(await errorOfView(page, 'total')).toMatchObject({
    code: 'UNKNOWN_ID',
    message: expect.stringContaining('totals'),
  });
  expect(await errorOfView(page, 'functions')).toMatchObject({ code: 'UNSTORABLE' });
  await expectAllOnce(page, 'a');
});

for (const [query, code, message] of [
  ['missing', 'WORKER_LOST', /not found/],
  ['throws', 'WORKER_LOST', /a typo/],
  ['version=2', 'INVALID_OPTION', /version must be that of workerJob, 1; got 2/],
  ['send&atUnload', 'INVALID_OPTION', /atUnload/],
]) {
  test(`says why a worker cannot start with ?${query}, and keeps the events`, async ({ page }) => {
    await page.goto(`/?${query}&first`);
    await expect.poll(errorsOf(page)).toMatchObject([{ code, message: expect.stringMatching(message) }]);
    await page.goto('/');

    expect((await jobOf(page).get('totals', 'a'))?.count).toBe(2);
  });
}
