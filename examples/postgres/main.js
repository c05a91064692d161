// node examples/postgres/main.js URL. It makes two tables in that database, and adds random scores to them.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { createJob, memoryStore } from 'tidemark';
import { ranking } from './ranking.js';
import { serve } from './server.js';

const url = process.argv[2];
if (!url) {
  console.error('Give the URL of a database to play in, such as `npm run server -- postgres` prints.');
  process.exit(2);
}

const database = new pg.Client(url);
await database.connect();
await database.query(readFileSync(new URL('schema.sql', import.meta.url), 'utf8'));

// That server's data is new each time, and so is this state. With the default store it would go on where it was.
const delta$ = ranking(createJob('ranking', { store: memoryStore() }), url);
// The job runs for as long as it has a subscriber, so this one keeps it going between visitors.
delta$.subscribe();
console.log(`Open http://127.0.0.1:${(await serve(delta$, 0)).port}/`);

for (;;) {
  await database.query(
    'INSERT INTO scores (player, points) SELECT id, 1 + random() * 9 FROM players ORDER BY random() LIMIT 1',
  );
  await sleep(200);
}
