// `npm run test:databases [-- postgres | mysql]`: loads that are too large for CI. It takes a few minutes and 2 GB.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { createJob, memoryStore, tableOf } from 'tidemark';
import { changesOf, createDatabase, numbers } from './databases/support.js';
import { startServer } from './server.js';

const MILLION = Number(process.env.MILLION ?? 1_000_000);

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

function megabytesHeld() {
  collect();
  const { heapUsed, external } = process.memoryUsage();
  return Math.round((heapUsed + external) / 2 ** 20);
}

async function until(condition) {
  while (!condition()) await sleep(50);
}

function follow(db, table) {
  const job = createJob('long', { store: memoryStore() });
  return {
    job,
    db$: job.replayable('db', changesOf(db.url, [table])),
    isCaughtUp: () => job.status.sources.db?.caughtUp,
  };
}

const fill = (table, count, from = 0) =>
  `INSERT INTO ${table} SELECT n + ${from}, n % 100, concat('customer ', n) FROM ${numbers(count)}`;
const create = (table) => `CREATE TABLE ${table} (id int PRIMARY KEY, amount int, customer varchar(20))`;

/** With no operator to hold rows, all that is held is the connector's. */
async function largeSnapshot(db) {
  await db.sql(create('large'));
  for (let part = 0; part < 5; part++) await db.sql(fill('large', MILLION, part * MILLION));
  const before = megabytesHeld();
  const began = performance.now();
  const { job, db$, isCaughtUp } = follow(db, 'large');
  let [rows, ids, pieces, most] = [0, 0, 0, 0];
  db$.subscribe(({ changes }) => {
    for (const { op, key } of changes) if (op === 'read') [rows, ids] = [rows + 1, ids + key];
    if (pieces++ % 100 === 0) most = Math.max(most, megabytesHeld() - before);
  });
  await until(isCaughtUp);
  await job.close();
  assert.deepEqual([rows, ids], [5 * MILLION, (rows * (rows + 1)) / 2]);
  assert.ok(most < 50, `held ${most} MB`);
  return `a snapshot of ${rows} rows took ${Math.round((performance.now() - began) / 1000)} s, and held at most ${most} MB`;
}

async function largeTransaction(db) {
  await db.sql(create('orders'));
  const { job, db$, isCaughtUp } = follow(db, 'orders');
  const sizes = [];
  let rows = 0;
  db$.subscribe(({ changes }) => changes[0].op === 'insert' && sizes.push(changes.length));
  db$.pipe(tableOf('orders', { id: 'orders' })).subscribe(() => rows++);
  await until(isCaughtUp);
  await db.sql(fill('orders', MILLION));
  const began = performance.now();
  await until(() => rows > 0);
  assert.deepEqual([sizes, rows], [[MILLION], MILLION]);
  const seconds = Math.round((performance.now() - began) / 1000);
  await job.close();
  return `a transaction of ${rows} rows came as one event, ${seconds} s after its commit`;
}

/** Past the limit of 512 MB. */
async function oversizedTransaction(db, name) {
  await db.sql(`CREATE TABLE wide (id int PRIMARY KEY, body ${name === 'mysql' ? 'mediumtext' : 'text'})`);
  const { job, db$, isCaughtUp } = follow(db, 'wide');
  const changed = [];
  db$.pipe(tableOf('wide', { id: 'wide' })).subscribe(({ key }) => changed.push(key));
  await until(isCaughtUp);
  await db.sql(
    `BEGIN; INSERT INTO wide SELECT n, repeat('x', 1000000) FROM ${numbers(600)}; DELETE FROM wide WHERE id > 1; COMMIT`,
  );
  await until(() => changed.length > 0);
  assert.deepEqual(changed, [1]);
  await job.close();
  return 'a snapshot made up for a transaction of 600 MB';
}

for (const name of process.argv[2] ? [process.argv[2]] : ['postgres', 'mysql']) {
  const server = await startServer(name);
  for (const check of [largeSnapshot, largeTransaction, oversizedTransaction]) {
    const db = await createDatabase(server);
    console.log(`${name}: ${await check(db, name)}`);
    await db.close();
  }
  await server.stop();
}
