import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { expect, test as base } from 'tidemark/playwright';
import { lifelikeOptions } from '../browser.js';

const PAGE = '<!doctype html><link rel="icon" href="data:,"><script type="module" src="/page.js"></script>';

async function bundle(name) {
  const entryPoints = [fileURLToPath(new URL(name, import.meta.url))];
  const built = await build({
    entryPoints,
    bundle: true,
    minify: true,
    format: 'esm',
    write: false,
    tsconfigRaw: {},
  });
  return built.outputFiles[0].text;
}

export const test = base.extend({
  launchOptions: [lifelikeOptions, { scope: 'worker' }],
  /** `/hold` is answered at `release()`, and `/results` notes what it is sent, unless the site `isDown`. */
  site: [
    // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const scripts = { '/page.js': await bundle('page.js'), '/worker.js': await bundle('worker.js') };
      const site = {
        held: [],
        received: [],
        release: () => site.held.splice(0).forEach((held) => held.end()),
      };
      const server = createServer(async (request, response) => {
        const { url } = request;
        if (url === '/hold') return site.held.push(response);
        if (url === '/results' && site.isDown) return response.writeHead(503).end();
        if (url === '/results') site.received.push(...(await json(request)));
        if (url.endsWith('.js') && !scripts[url]) return response.writeHead(404).end();
        response.writeHead(200, { 'content-type': scripts[url] ? 'text/javascript' : 'text/html' });
        response.end(scripts[url] ?? (url === '/away' ? 'Away' : PAGE));
      });
      await once(server.listen(0, '127.0.0.1'), 'listening');
      await use(Object.assign(site, { origin: `http://127.0.0.1:${server.address().port}` }));
      server.close().closeAllConnections();
    },
    { scope: 'worker' },
  ],
  baseURL: async ({ site }, use) => {
    await use(site.origin);
    site.release();
    site.isDown = false;
  },
  context: async ({ context }, use) => {
    const errors = [];
    context.on('weberror', (event) => errors.push(event.error().message));
    await use(context);
    expect(errors.filter((message) => !message.includes('a typo'))).toEqual([]);
  },
});

export const push = (page, key, count) => page.evaluate((args) => globalThis.app.push(...args), [key, count]);

export const totalOf = (count) => ({ count, sum: (count * (count + 1)) / 2 });

/** The page's view must come to show each number that any page has pushed under a key, once. */
export async function expectAllOnce(page, key) {
  await expect(async () => {
    const [shown, pushed] = await page.evaluate(
      (name) => [globalThis.app.rows[name], Number(localStorage.getItem(`pushed ${name}`))],
      key,
    );
    expect(shown).toEqual(totalOf(pushed));
  }).toPass({ timeout: 30_000, intervals: [50] });
}
