// bench/size.js counts a bundle's entry and its static imports. This shows that a page fetches no more than those.
import { readFileSync } from 'node:fs';
import { expect, test } from '@playwright/test';
import { transformSync } from 'esbuild';
import { bundlers } from '../../bench/bundle.js';

const [, example] = /```ts.*\n([^]*?)```/.exec(
  readFileSync(new URL('../../README.md', import.meta.url), 'utf8'),
);
const { code: program } = transformSync(example, { loader: 'ts' });

// Not webpack, which takes half a minute over RxJS.
for (const bundler of ['Vite', 'esbuild']) {
  test(`the README's program fetches just the scripts that are counted, by ${bundler}`, async ({ page }) => {
    const { chunks, fetched } = await bundlers[bundler](program);
    const requested = new Set();
    await page.route('http://localhost/', (route) =>
      route.fulfill({
        contentType: 'text/html',
        body: `<script type="module" src="${fetched[0].fileName}"></script>`,
      }),
    );
    await page.route('http://localhost/assets/*', (route, request) => {
      const chunk = chunks.find(({ fileName }) => request.url().endsWith(fileName));
      requested.add(chunk.fileName);
      return route.fulfill({ contentType: 'text/javascript', body: chunk.code });
    });
    await page.addInitScript(
      () => (console.log = (rows) => (window.counts = rows.map(({ value }) => value))),
    );
    const counts = () => page.evaluate(() => window.counts);
    const countsAfterAMinute = () => page.clock.fastForward('01:00').then(counts);
    // Early in a minute, so that none ends by itself.
    await page.clock.install({ time: '2026-01-01T00:00:00Z' });

    await page.goto('http://localhost/');
    await expect.poll(counts).toEqual([]);
    await expect.poll(countsAfterAMinute).toEqual([1]);
    await page.reload();
    await expect.poll(counts).toEqual([1]);
    await expect.poll(countsAfterAMinute).toEqual([1, 1]);

    expect(requested).toEqual(new Set(fetched.map(({ fileName }) => fileName)));
    expect(chunks.length).toBeGreaterThan(fetched.length);
  });
}
