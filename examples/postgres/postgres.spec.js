import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import pg from 'pg';
import { createJob, memoryStore } from 'tidemark';
import { expect } from 'tidemark/playwright';
import { startServer } from '../../test/servers/server.js';
import { test as base } from '../fixtures.js';
import { ranking } from './ranking.js';
import { serve } from './server.js';

const test = base.extend({
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  postgres: async ({}, use) => {
    const server = await startServer('postgres');
    await use(server.url);
    await server.stop();
  },
});

const TOP = `SELECT name || ': ' || sum(points) AS line FROM scores JOIN players ON players.id = player
  GROUP BY players.id ORDER BY sum(points) DESC LIMIT 10`;

test('shows what SQL gives, gets only the rows that change, and recovers from a lost socket', async ({
  page,
  postgres,
}) => {
  const database = new pg.Client(postgres);
  await database.connect();
  await database.query(readFileSync(new URL('schema.sql', import.meta.url), 'utf8'));
  const job = createJob('ranking', { store: memoryStore() });
  const delta$ = ranking(job, postgres);
  delta$.subscribe();
  let server = await serve(delta$, 0);
  const frames = [];
  page.on('websocket', (socket) =>
    socket.on('framereceived', ({ payload }) => frames.push(JSON.parse(payload))),
  );

  async function expectRankingAfter(sql) {
    await database.query(sql);
    await expect(page.getByRole('listitem')).toHaveText(
      (await database.query(TOP)).rows.map(({ line }) => line),
    );
  }
  await page.goto(`http://127.0.0.1:${server.port}/`);
  await expectRankingAfter('INSERT INTO scores (player, points) SELECT id, 10 * id FROM players');
  await expectRankingAfter("UPDATE players SET name = '<b>Bold</b>' WHERE id = 20");
  await expect
    .poll(() => frames.at(-1))
    .toEqual([{ key: [20, 20], after: { name: '<b>Bold</b>', points: 200 } }]);
  await expectRankingAfter('DELETE FROM players WHERE id = 25');

  await server.close();
  await expect(page.getByRole('status')).toHaveText('reconnecting');
  await database.query('UPDATE scores SET points = 999 WHERE player = 1');
  server = await serve(delta$, server.port);
  await expectRankingAfter('DELETE FROM scores WHERE player = 24');
  await Promise.all([server.close(), job.close(), database.end()]);
});

test('runs from its command', async ({ page, postgres }) => {
  const main = spawn(process.execPath, [fileURLToPath(new URL('main.js', import.meta.url)), postgres]);
  try {
    await page.goto(/http\S+/.exec(await once(main.stdout, 'data'))[0]);
    await expect(page.getByRole('listitem').nth(2)).toHaveText(/^Player \d+: \d+$/);
  } finally {
    main.kill();
  }
});
