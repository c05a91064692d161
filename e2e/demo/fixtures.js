import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test as base } from 'tidemark/playwright';
import { build, preview } from 'vite';

/** Serves the built demo. Any uncaught error or warning in a page fails the test. */
export const test = base.extend({
  demo: [
    // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const outDir = await mkdtemp(join(tmpdir(), 'tidemark-demo-'));
      const root = fileURLToPath(new URL('../../demo', import.meta.url));
      const config = { root, logLevel: 'error', build: { outDir }, preview: { host: '127.0.0.1', port: 0 } };
      await build(config);
      const server = await preview(config);
      await use(server.resolvedUrls.local[0]);
      await server.close();
      await rm(outDir, { recursive: true });
    },
    { scope: 'worker' },
  ],
  baseURL: ({ demo }, use) => use(demo),
  timezoneId: 'UTC',
  context: async ({ context }, use) => {
    const complaints = [];
    context.on('weberror', (thrown) => complaints.push(thrown.error().message));
    context.on('console', (message) => {
      if (['warning', 'error'].includes(message.type())) complaints.push(message.text());
    });
    await use(context);
    expect(complaints).toEqual([]);
  },
});

/** For a wait that spans the reading of thousands of events. */
export const LONG = { timeout: 100_000 };

export const press = (page, name) => page.getByRole('button', { name, exact: true }).click();

export const rowsOf = (page, id) =>
  page
    .locator(`#${id} tr`)
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

export const pick = (page, name, content) =>
  page.locator('#picker').setInputFiles({ name, mimeType: 'text/plain', buffer: Buffer.from(content) });

export const finished = (page, name) =>
  expect(page.locator('#reading')).toHaveText(`${name}: finished`, LONG);

export async function read(page, name, content) {
  await pick(page, name, content);
  await press(page, 'Read the file');
  await finished(page, name);
}
