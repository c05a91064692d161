import { fileURLToPath } from 'node:url';
import { expect } from 'tidemark/playwright';
import { test } from '../fixtures.js';

const root = fileURLToPath(new URL('.', import.meta.url));

async function vote(page, ...fruits) {
  for (const name of fruits) await page.getByRole('button', { name }).click();
}

test('counts the votes of two tabs, over a reload and a closed tab', async ({ context, page, serve }) => {
  const { url } = await serve({ root });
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
