/* global probe */
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect } from '@playwright/test';
import { build } from 'esbuild';
import { test } from '../fixtures.js';
import config from './vite.config.js';

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));

test.skip(
  !process.env.CI && !existsSync(pathOf('node_modules')),
  'Run npm ci --prefix examples/angular first.',
);

let script;

test.beforeAll(async () => {
  const { outputFiles } = await build({
    entryPoints: [pathOf('probe.js')],
    bundle: true,
    write: false,
    alias: { ...config.resolve.alias, rxjs: pathOf('../../node_modules/rxjs') },
    supported: { 'async-await': false, 'async-generator': false, 'for-await': false },
  });
  script = outputFiles[0].text;
});

/** Resolves to the count of checks, once the app is stable. The page's clock runs only as far as that needs. */
async function settle(page) {
  let checks;
  void page
    .evaluate(() => probe.then((it) => it.whenStable().then(() => it.checks)))
    .then(
      (n) => (checks = n),
      () => {},
    );
  await expect.poll(() => page.clock.runFor(1).then(() => checks), { intervals: [10] }).toBeDefined();
  return checks;
}

const lastCheckpoint = (page) =>
  page.evaluate(() => globalThis[Symbol.for('tidemark.playwright')].jobs[0].status.lastCheckpoint?.time ?? 0);

async function open(page, query) {
  await page.route('**/*', (route) =>
    route.request().url().endsWith('.js')
      ? route.fulfill({ contentType: 'text/javascript', body: script })
      : route.fulfill({
          contentType: 'text/html',
          body: '<app-votes></app-votes><script src="/probe.js"></script>',
        }),
  );
  await page.clock.install({ time: '2026-01-01T00:00:00Z' });
  await page.clock.pauseAt('2026-01-01T00:10:00Z');
  await page.goto(`http://localhost/${query}`);
  await settle(page);
  await page.evaluate(() => globalThis[Symbol.for('tidemark.playwright')].jobs[0].checkpoint());
}

for (const [mode, query] of Object.entries({ 'with zone.js': '?zone', 'without zone.js': '' })) {
  test(`is stable while timers wait, checks only for results, and goes on after a reload, ${mode}`, async ({
    page,
  }) => {
    const shown = (role) => () => page.clock.runFor(20).then(() => page.getByRole(role).allTextContents());
    await open(page, query);
    for (const name of ['Apple', 'Pear', 'Pear'])
      await page.getByRole('button', { name }).dispatchEvent('click');
    await expect.poll(shown('listitem'), { intervals: [10] }).toEqual(['Pear: 2', 'Apple: 1']);
    await page.clock.runFor(200);
    const checks = await settle(page);

    // The checkpoint's timer and that of advanceAfter ring, and the round's is still pending.
    const saved = await lastCheckpoint(page);
    await page.clock.runFor(30_000);
    await expect.poll(() => lastCheckpoint(page)).toBeGreaterThan(saved);
    expect(await settle(page)).toBe(checks);

    await page.clock.runFor(40_000);
    await expect.poll(shown('status')).toEqual(['Votes in the last round: 3']);
    expect(await settle(page)).toBeGreaterThan(checks);

    await page.reload();
    await expect.poll(shown('listitem'), { intervals: [10] }).toEqual(['Pear: 2', 'Apple: 1']);
    if (query) await expectOneCheckForABurst(page);
  });
}

/** A subscriber is called in Angular's zone, and all the results of a timer share a check. */
async function expectOneCheckForABurst(page) {
  await page.evaluate(() => probe.then((it) => it.burst(100)));
  await page.clock.runFor(5000);
  const checks = await settle(page);
  await page.clock.fastForward('01:00:00');

  expect((await settle(page)) - checks).toBe(1);
  expect(await page.evaluate(() => probe.then((it) => it.zones))).toEqual(Array(100).fill(true));
}
