// The manual's first page, taken from its text and run as a newcomer would.
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'tidemark/playwright';
import { test } from './fixtures.js';

const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

test('draws a bar for each ten seconds, and keeps them through a reload', async ({ page, serve }) => {
  const text = await readFile(path('docs/getting-started.md'), 'utf8');
  // Inside the repository, where the page finds its packages.
  await mkdir(path('.cache'), { recursive: true });
  const root = await mkdtemp(path('.cache/chart-'));
  await writeFile(join(root, 'index.html'), /^```html\n(.*?)^```/ms.exec(text)[1]);
  await writeFile(join(root, 'main.ts'), /^```ts.*?\n(.*?)^```/ms.exec(text)[1]);
  await writeFile(join(root, 'tsconfig.json'), '{}');
  const bars = page.getByRole('listitem');
  const click = (clickCount) => page.getByRole('button').click({ clickCount });
  const expectBars = (...counts) =>
    expect(async () => {
      await page.clock.runFor(100);
      expect((await bars.allTextContents()).map((bar) => Number(bar.split(' ').at(-1)))).toEqual(counts);
    }).toPass({ intervals: [300], timeout: 25_000 });

  try {
    await page.clock.install({ time: 1_800_000_000_000 - 3_600_000 });
    await page.clock.pauseAt(1_800_000_000_000);
    await page.goto((await serve({ root })).url);
    await click(2);
    await expectBars(2);
    await click(1);
    await page.reload();
    await expectBars(3);
    await page.clock.pauseAt(1_800_000_021_000);
    await click(1);
    await expectBars(3, 0, 1);
  } finally {
    await page.close();
    await rm(root, { recursive: true });
  }
});
