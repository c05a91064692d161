import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, pageJob } from 'tidemark/playwright';
import { test } from '../fixtures.js';

const root = fileURLToPath(new URL('.', import.meta.url));

async function vote(page, ...fruits) {
  for (const name of fruits) await page.getByRole('button', { name }).click();
}

/** React reports a failed hydration, and Tidemark a dropped event, in the console. */
function complaintsOf(page) {
  const complaints = [];
  page.on('console', (message) => /error|warning/.test(message.type()) && complaints.push(message.text()));
  return complaints;
}

test('counts each vote once under StrictMode, and goes on after a reload', async ({ page, serve }) => {
  const complaints = complaintsOf(page);
  await page.goto((await serve({ root })).url);
  await vote(page, 'Apple', 'Pear', 'Pear');
  await expect(page.getByRole('listitem')).toHaveText(['Pear: 2', 'Apple: 1']);
  await expect(page.getByRole('status')).toHaveText('Votes: 3');

  await vote(page, 'Plum');
  await page.reload();
  await expect(page.getByRole('listitem')).toHaveText(['Pear: 2', 'Apple: 1', 'Plum: 1']);
  await vote(page, 'Apple', 'Apple');
  await expect(page.getByRole('listitem')).toHaveText(['Apple: 3', 'Pear: 2', 'Plum: 1']);
  expect(await pageJob(page, 'votes').get('totals', 'Apple')).toBe(3);
  expect(complaints).toEqual([]);
});

test('renders on the server, and hydrates those same elements', async ({ page, serve }) => {
  const complaints = complaintsOf(page);
  const { url } = await serve({ root });
  let loadScript;
  const held = new Promise((resolve) => (loadScript = resolve));
  await page.route('**/main.tsx', (route) => held.then(() => route.continue()));

  await page.goto(url, { waitUntil: 'commit' });
  await expect(page.getByRole('status')).toHaveText('Loading…');
  const button = await page.getByRole('button', { name: 'Plum', disabled: true }).elementHandle();

  loadScript();
  await button.click();
  await expect(page.getByRole('listitem')).toHaveText(['Plum: 1']);
  expect(complaints).toEqual([]);
});

test('keeps the counts through hot reloads of the pipeline and of a component', async ({ page, serve }) => {
  // Inside the repository, where the copy finds its packages.
  const cache = join(root, '../../.cache');
  await mkdir(cache, { recursive: true });
  const copy = await mkdtemp(join(cache, 'react-'));
  await cp(root, copy, { recursive: true, filter: (path) => !path.endsWith('.spec.js') });
  await cp(join(root, '../tsconfig.json'), join(copy, 'tsconfig.json'));
  const edit = async (name, before, after) =>
    writeFile(join(copy, name), (await readFile(join(copy, name), 'utf8')).replace(before, after));

  try {
    const complaints = complaintsOf(page);
    await page.goto((await serve({ root: copy })).url);
    await vote(page, 'Apple', 'Pear', 'Pear');
    const loadedAt = await page.evaluate(() => performance.timeOrigin);

    await edit('votes.ts', 'b.value - a.value', 'a.value - b.value');
    await expect(page.getByRole('listitem')).toHaveText(['Apple: 1', 'Pear: 2']);
    await vote(page, 'Pear');
    await edit('app.tsx', 'Votes:', 'Ballots:');
    await expect(page.getByRole('status')).toHaveText('Ballots: 4');
    await vote(page, 'Apple');
    await expect(page.getByRole('listitem')).toHaveText(['Apple: 2', 'Pear: 3']);

    expect(await page.evaluate(() => performance.timeOrigin)).toBe(loadedAt);
    expect(complaints).toEqual([]);
  } finally {
    await page.close();
    await rm(copy, { recursive: true });
  }
});
