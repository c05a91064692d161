import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'tidemark/playwright';
import { build } from 'vite';
import { test } from '../fixtures.js';

const root = fileURLToPath(new URL('.', import.meta.url));
const url = 'http://localhost/';

async function vote(page, ...fruits) {
  for (const name of fruits) await page.getByRole('button', { name }).click();
}

test('counts the votes of two tabs, over a reload and a closed tab, in a production build', async ({
  context,
  page,
}, testInfo) => {
  const outDir = testInfo.outputPath('dist');
  await build({ root, logLevel: 'warn', build: { outDir, emptyOutDir: true } });
  await context.route(`${url}**`, (route) =>
    route.fulfill({ path: join(outDir, route.request().url().slice(url.length) || 'index.html') }),
  );
  await page.goto(url);
  await vote(page, 'Apple', 'Pear');
  await page.reload();
  await expect(page.getByRole('listitem')).toHaveText(['Apple: 1', 'Pear: 1']);

  const second = await context.newPage();
  await second.goto(url);
  await vote(page, 'Pear');
  await page.close({ runBeforeUnload: true });
  await vote(second, 'Pear');
  await expect(second.getByRole('listitem')).toHaveText(['Apple: 1', 'Pear: 3']);
});
