// Change data capture against real servers: `npm run bench -- changes`. It needs PostgreSQL and MariaDB or MySQL.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import ZongJi from '@vlasky/zongji';
import { LogicalReplicationService, PgoutputPlugin } from 'pg-logical-replication';
import { filter, firstValueFrom } from 'rxjs';
import { createJob, groupRows, memoryStore, sum, tableOf, toView } from 'tidemark';
import { changesOf, createDatabase, numbers } from '../test/servers/databases/support.js';
import { startServer } from '../test/servers/server.js';
import { atLeast, median, printTable, quantile } from './measure.js';

const ROWS = 10_000;
const CHANGES = Number(process.env.CHANGES ?? 200_000);
const ROUNDS = Number(process.env.ROUNDS ?? 3);
const CHECKPOINTS = { default: undefined, none: Infinity };

/** Each marks the present place in the log, and gives a function that counts the updates from there on. */
const BARE = {
  async postgres({ url, name, sql }) {
    await sql("SELECT pg_create_logical_replication_slot('bare', 'pgoutput')");
    return async (onUpdates) => {
      const acknowledge = { auto: false, timeoutSeconds: 0 };
      const service = new LogicalReplicationService({ connectionString: url }, { acknowledge });
      await new Promise((resolve, reject) => {
        service.on('data', (_, { tag }) => tag === 'update' && onUpdates(1) && resolve());
        service
          .subscribe(new PgoutputPlugin({ protoVersion: 1, publicationNames: [name] }), 'bare')
          .catch(reject);
      });
      await service.stop();
      await sleep(200);
      await sql("SELECT pg_drop_replication_slot('bare')");
    };
  },
  async mysql({ url, sql }) {
    const { Log_name: filename, File_size: position } = (await sql('SHOW BINARY LOGS')).at(-1);
    return async (onUpdates) => {
      const log = new ZongJi(url);
      await new Promise((resolve, reject) => {
        log.on('binlog', ({ rows }) => rows && onUpdates(rows.length) && resolve()).on('error', reject);
        log.start({ serverId: 2, filename, position });
      });
      log.stop();
    };
  },
};

function totals(db, store, { every, checkpointEvery } = {}) {
  const job = createJob('bench', { store, checkpointEvery });
  const db$ = job.replayable('db', changesOf(db.url, ['orders']));
  const view$ = db$.pipe(
    tableOf('orders', { id: 'orders' }),
    groupRows(
      (order) => order.region,
      sum((order) => order.amount),
      { id: 'regions' },
    ),
    toView({ id: 'view', every }),
  );
  view$.subscribe();
  const caughtUp = firstValueFrom(job.status$.pipe(filter(({ sources }) => sources.db?.caughtUp)));
  const totalOf = (rows) => rows.reduce((all, { value }) => all + value, 0);
  const reaches = (total) => firstValueFrom(view$.pipe(filter((rows) => totalOf(rows) === total)));
  return { job, db$, caughtUp, reaches };
}

/** Each change adds one to an amount. */
async function write(db, size) {
  const statements = Array.from({ length: CHANGES / size }, (_, index) => {
    const first = 1 + ((index * size) % ROWS);
    return `BEGIN; UPDATE orders SET amount = amount + 1 WHERE id BETWEEN ${first} AND ${first + size - 1}; COMMIT`;
  });
  while (statements.length > 0) await db.sql(statements.splice(0, 500).join(';'));
}

/** Times `task(count)` from the first changes that it counts to the last. `count` says whether those were the last. */
async function timed(task) {
  globalThis.gc();
  let counted = 0;
  let began, usage, times;
  await task((changes) => {
    if (counted === 0) [began, usage] = [performance.now(), process.cpuUsage()];
    if ((counted += changes) < CHANGES) return false;
    const { user, system } = process.cpuUsage(usage);
    times = { wall: performance.now() - began, cpu: (user + system) / 1000 };
    return true;
  });
  assert.equal(counted, CHANGES);
  return times;
}

const speeds = [];
const delays = [];
for (const name of Object.keys(BARE)) {
  const server = await startServer(name);
  const db = await createDatabase(server);
  await db.sql(`CREATE TABLE orders (id int PRIMARY KEY, region int, amount int, customer varchar(20), placed timestamp);
    INSERT INTO orders SELECT n, n % 20, 0, concat('customer ', n), '2026-03-01 10:00:00' FROM ${numbers(ROWS)}`);
  const store = memoryStore();
  const first = totals(db, store);
  await first.caughtUp;
  await first.job.close();
  let total = 0;

  for (const size of [4, 1000]) {
    const rounds = [];
    while (rounds.length < ROUNDS) {
      const round = {};
      for (const [checkpoints, checkpointEvery] of Object.entries(CHECKPOINTS)) {
        const readBare = await BARE[name](db);
        await write(db, size);
        total += CHANGES;
        const bare = await timed(readBare);
        const ours = await timed(async (count) => {
          const { job, db$, reaches } = totals(db, store, { checkpointEvery });
          db$.subscribe(({ changes }) => count(changes.length));
          await reaches(total);
          await job.close();
        });
        round[checkpoints] = { bare, ours };
      }
      rounds.push(round);
    }
    for (const checkpoints of Object.keys(CHECKPOINTS)) {
      const of = (figure) => median(rounds.map((round) => figure(round[checkpoints])));
      speeds.push({
        Server: name,
        'Rows a transaction': size,
        Checkpoints: checkpoints,
        'Driver, changes/s': of(({ bare }) => (1000 * CHANGES) / bare.wall),
        'Tidemark, changes/s': of(({ ours }) => (1000 * CHANGES) / ours.wall),
        Ratio: atLeast(
          of(({ bare, ours }) => bare.wall / ours.wall),
          0.5,
        ),
        'In CPU time': of(({ bare, ours }) => bare.cpu / ours.cpu),
      });
    }
  }

  const { job, caughtUp, reaches } = totals(db, store, { every: 0 });
  await caughtUp;
  const times = [];
  while (times.length < 200) {
    await Promise.all([db.sql('BEGIN; UPDATE orders SET amount = amount + 1 WHERE id = 1'), sleep(25)]);
    const began = performance.now();
    await Promise.all([reaches(++total), db.sql('COMMIT')]);
    times.push(performance.now() - began);
  }
  delays.push({ Server: name, Median: median(times), '99th percentile': quantile(times, 0.99) });
  await job.close();
  await db.close();
  await server.stop();
}
printTable(
  'A backlog of updates through tableOf, groupRows and toView in a job, against the bare driver',
  speeds,
);
printTable('Milliseconds from sending COMMIT to a view with every: 0', delays);
