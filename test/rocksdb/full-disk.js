// Fills the small file system that a job is on, frees it again, and prints what it saw.
import { appendFileSync, existsSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Subject } from 'rxjs';
import { aggregate, count, createJob, keyBy } from 'tidemark';
import { rocksDbStore } from 'tidemark/rocksdb';

const KEYS = 400;
/** Long, to use up quickly the room that RocksDB has set aside for its log. */
const keyOf = (n) => `${n}`.padEnd(16_000);
const [folder] = process.argv.slice(2);
const filler = join(folder, 'filler');

function fill() {
  const { bavail, bsize } = statfsSync(folder);
  if (bavail * bsize > 2 ** 28) throw new Error(`${folder} is not on a small file system of its own.`);
  try {
    appendFileSync(filler, Buffer.alloc(bavail * bsize));
  } catch (error) {
    if (error.code !== 'ENOSPC') throw error;
  }
}

let rounds = 0;

async function start() {
  const store = rocksDbStore(folder, { cache: 1000 });
  const job = createJob('test', { store, checkpointEvery: Infinity, onStoreFailure: 'wait' });
  const event$ = new Subject();
  const keyed$ = job.source('events', event$).pipe(keyBy(keyOf));
  keyed$.pipe(aggregate(count(), { id: 'totals' })).subscribe({ error() {} });
  await job.ready;
  /** Counts each key once more, and tells how a checkpoint then goes. */
  const add = async () => {
    for (let n = 0; n < KEYS; n++) event$.next(n);
    const save = () => job.checkpoint().catch(({ code }) => code);
    let error = await save();
    // RocksDB looks for room every 5 seconds.
    for (let tries = 0; error && !existsSync(filler) && tries < 100; tries++)
      error = await setTimeout(200).then(save);
    const totals = new Set(job.keys('totals').map((key) => job.get('totals', key)));
    rounds++;
    return { roundsLost: Array.from(totals, (total) => rounds - total), error, health: job.status.health };
  };
  const addUntilFull = async () => {
    for (;;) {
      // In each round, since a compaction may have made room for good.
      fill();
      const seen = await add();
      if (seen.error) return seen;
    }
  };
  return { job, add, addUntilFull };
}

const seen = {};
const first = await start();
await first.add();
seen.full = await first.addUntilFull();
seen.stillFull = await first.add();
rmSync(filler);
seen.mended = await first.add();
await first.addUntilFull();
seen.closing = await first.job.close().catch(({ code }) => code);
rmSync(filler);
const second = await start();
seen.restarted = await second.add();
await second.job.close();
console.log(JSON.stringify(seen));
