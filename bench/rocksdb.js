// node --expose-gc bench/rocksdb.js [hot | uniform], with SCALE=0.2 for a shorter run.
// The RocksDB backend against the heap's while the keys fit its cache, and against the bare driver when they do not.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { RocksDatabase } from '@harperfast/rocksdb-js';
import { createJob } from 'tidemark';
import { fileStore } from 'tidemark/node';
import { rocksDbStore } from 'tidemark/rocksdb';
import { events as generate } from './by-hand.js';
import { temporaryFolder } from './folder.js';
import { threeWays } from './in-job.js';
import { atLeast, inTurns, median, printTable, speedRatio } from './measure.js';
import { Tally, workloads } from './workloads.js';

const SCALE = Number(process.env.SCALE ?? 1);
const ROUNDS = 3;
const folder = temporaryFolder();
const rate = (events, { times }) => (1000 * events) / median(times);

async function hotKeys() {
  const events = generate(2_000_000 * SCALE);
  // Room for the 600,000 rows of the sliding windows, which an operator may hold a quarter of the cache in.
  const stores = [fileStore(folder), rocksDbStore(folder, { cache: 4_000_000 })];
  const rows = [];
  for (const workload of workloads) {
    const [heap, rocks] = await inTurns(
      stores.map((store) => threeWays(workload, events, store)[1]),
      ROUNDS,
    );
    assert.equal(rocks.result, heap.result, workload.name);
    rows.push({
      Workload: workload.name,
      'fileStore, events/s': rate(events.length, heap),
      'rocksDbStore, events/s': rate(events.length, rocks),
      Share: atLeast(speedRatio(rocks, heap), 0.5),
    });
  }
  printTable('10,000 keys, all in the cache', rows);
}

/** Both go on from round to round, and have seen every key before the first. */
async function uniformKeys() {
  const [keys, events] = [1_000_000 * SCALE, 400_000 * SCALE];
  const eventAt = (offset) => {
    const mixed = Math.imul(offset ^ (offset >>> 11), 0x9e3779b1);
    const key = offset < keys ? offset : (Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 0) % keys;
    return { key: `key-${key}`, v: offset % 10 };
  };
  let [jobEnd, loopEnd] = [keys, keys];

  async function inJob() {
    jobEnd += events;
    const job = createJob('uniform', { store: rocksDbStore(folder, { cache: keys / 50 }) });
    const tally = new Tally();
    await job
      .replayable('events', function* (after = -1) {
        for (let offset = after + 1; offset < jobEnd; offset++) yield { value: eventAt(offset), offset };
      })
      .pipe(workloads[0].pipeline({ id: 'sums' }))
      .forEach(({ value }) => tally.add(value));
    await job.close();
    return String(tally);
  }

  let next = 0;
  function bareLoop() {
    const database = RocksDatabase.open(join(folder, 'bare'));
    const tally = new Tally();
    for (loopEnd += events; next < loopEnd; next++) {
      const { key, v } = eventAt(next);
      const total = (database.getSync(key) ?? 0) + v;
      database.putSync(key, total);
      tally.add(total);
    }
    database.close();
    return String(tally);
  }

  const [loop, job] = await inTurns([bareLoop, inJob], ROUNDS);
  assert.equal(job.result, loop.result);
  printTable(`${keys.toLocaleString('en')} uniform keys, with a fiftieth of them in the cache`, [
    {
      Workload: workloads[0].name,
      'getSync and putSync, events/s': rate(events, loop),
      'rocksDbStore, events/s': rate(events, job),
      Share: atLeast(speedRatio(job, loop), 0.7),
    },
  ]);
}

const parts = { hot: hotKeys, uniform: uniformKeys };
for (const [name, part] of Object.entries(parts)) if ((process.argv[2] ?? name) === name) await part();
