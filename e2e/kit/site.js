import { once } from 'node:events';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { test as base } from '@playwright/test';
import { build } from 'esbuild';

const PAGE = `<!doctype html><link rel="icon" href="/icon">
<p id="totals"></p><p id="minutes"></p><p id="list"></p><p id="observable"></p>
<script type="module" src="/app.js"></script>`;

/** A user's own fixtures, which know nothing of the kit. They serve app.js under a strict CSP. */
export const test = base.extend({
  site: [
    // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const entryPoints = [fileURLToPath(new URL('app.js', import.meta.url))];
      const { outputFiles } = await build({
        entryPoints,
        bundle: true,
        format: 'esm',
        write: false,
        tsconfigRaw: {},
      });
      const server = createServer(({ url }, response) => {
        const isScript = url === '/app.js';
        response.writeHead(url === '/api/missing' ? 404 : 200, {
          'content-type': isScript ? 'text/javascript' : 'text/html',
          'content-security-policy': "default-src 'self'; require-trusted-types-for 'script'",
        });
        response.end(isScript ? outputFiles[0].text : PAGE);
      });
      await once(server.listen(0, '127.0.0.1'), 'listening');
      await use(`http://127.0.0.1:${server.address().port}`);
      server.close();
      server.closeAllConnections();
    },
    { scope: 'worker' },
  ],
  baseURL: ({ site }, use) => use(site),
  openedPage: async ({ page }, use) => {
    await page.goto('/');
    await use(page);
  },
});
