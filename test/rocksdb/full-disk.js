// node full-disk.js FOLDER log|compaction
// Fills the small file system that a job is on, frees it again, and prints what it saw.
import { randomBytes } from 'node:crypto';
import { appendFileSync, existsSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { RocksDatabase } from '@harperfast/rocksdb-js';
import { Subject } from 'rxjs';
import { aggregate, count, createJob, keyBy } from 'tidemark';
import { rocksDbStore } from 'tidemark/rocksdb';
import { databaseIn } from './support.js';

const [folder, scenario] = process.argv.slice(2);
const filler = join(folder, 'filler');
const BUSY = [
  'mem-table-flush-pending',
  'num-running-flushes',
  'compaction-pending',
  'num-running-compactions',
];

async function until(isDone) {
  while (!isDone()) await setTimeout(10);
}

/** After the flush, RocksDB has no room set aside for its log, and once it rests no work under way can make any. */
async function fill(database, spared) {
  database.flushSync();
  await until(() => BUSY.every((name) => database.getDBIntProperty(`rocksdb.${name}`) === 0));
  const { bavail, bsize } = statfsSync(folder);
  if (bavail * bsize > 2 ** 28) throw new Error(`${folder} is not on a small file system of its own.`);
  appendFileSync(filler, Buffer.alloc(bavail * bsize - spared));
}

let rounds = 0;

async function start() {
  const store = rocksDbStore(folder, { cache: 100 });
  const job = createJob('test', { store, checkpointEvery: Infinity, onStoreFailure: 'wait' });
  const event$ = new Subject();
  const keyed$ = job.source('events', event$).pipe(keyBy(String));
  keyed$.pipe(aggregate(count(), { id: 'totals' })).subscribe({ error() {} });
  await job.ready;
  /** Counts each key once more, and tells how a checkpoint then goes. */
  const add = async () => {
    for (let n = 0; n < 1000; n++) event$.next(n);
    const save = () => job.checkpoint().catch(({ code }) => code);
    let error = await save();
    // RocksDB looks for room every 5 seconds.
    while (error && !existsSync(filler)) error = await setTimeout(200).then(save);
    const totals = new Set(job.keys('totals').map((key) => job.get('totals', key)));
    rounds++;
    return { roundsLost: Array.from(totals, (total) => rounds - total), error, health: job.status.health };
  };
  // In one process, a second opening shares the job's database.
  return { job, add, database: RocksDatabase.open(databaseIn(folder)) };
}

/** A round's first batches fit in the log, and the next is torn. */
async function log() {
  const first = await start();
  await first.add();
  await fill(first.database, 8192);
  const seen = { full: await first.add(), stillFull: await first.add() };
  rmSync(filler);
  seen.mended = await first.add();
  await fill(first.database, 8192);
  first.database.close();
  await first.add();
  seen.closing = await first.job.close().catch(({ code }) => code);
  rmSync(filler);
  const second = await start();
  second.database.close();
  seen.restarted = await second.add();
  await second.job.close();
  return seen;
}

/** A write and a flush fit, but the compaction after them does not. From then on no flush succeeds. */
async function compaction() {
  const { job, add, database } = await start();
  const flush = () => database.flush().catch(() => {});
  // The fourth file starts a compaction.
  for (let file = 0; file < 3; file++) {
    await flush();
    for (let n = 0; n < 2000; n++) database.putSync(`pad ${n} ${file}`, randomBytes(1000));
    await add();
  }
  await fill(database, 2 ** 21);
  await add();
  await flush();
  await until(() => database.getLastError());
  const { reasonName } = database.getLastError();
  await add();
  await flush();
  await until(() => database.getLastError().writesDisabled);
  database.close();
  const full = await add();
  rmSync(filler);
  const mended = await add();
  await job.close();
  return { reasonName, full, mended };
}

console.log(JSON.stringify(await { log, compaction }[scenario]()));
