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
import { atLeast, inTurns, median, printTable, speedRatio } from './measure.js';
import { Tally, workloads } from './workloads.js';

const SCALE = Number(process.env.SCALE ?? 1);
const ROUNDS = 3;
const folder = temporaryFolder();
const rate = (events, { times }) => (1000 * events) / median(times);

let jobs = 0;

function cpuMillis() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/**
 * Runs a job with a checkpoint after each second of CPU time, as the default interval gives on an idle machine.
 * By the wall clock, a busy machine would take several times as many for the same work.
 */
async function run({ pipeline }, { name, store, eventAt, end, onEnd }) {
  const job = createJob(name, { store, checkpointEvery: Infinity });
  const tally = new Tally();
  function* replay(after = -1) {
    let due = cpuMillis() + 1000;
    for (let offset = after + 1; offset < end; offset++) {
      if (offset % 4096 === 0 && cpuMillis() > due) {
        due = Infinity;
        void job.checkpoint().then(() => (due = cpuMillis() + 1000));
      }
      yield { value: eventAt(offset), offset };
    }
  }
  await job
    .replayable('events', replay, { onEnd })
    .pipe(pipeline({ id: 'sums' }))
    .forEach(({ value }) => tally.add(value));
  await job.close();
  return String(tally);
}

async function hotKeys() {
  const events = generate(2_000_000 * SCALE);
  // Room for the 600,000 rows of the sliding windows, which an operator may hold a quarter of the cache in.
  const stores = [fileStore(folder), rocksDbStore(folder, { cache: 4_000_000 })];
  const input = { eventAt: (offset) => events[offset], end: events.length, onEnd: 'flush' };
  const rows = [];
  for (const workload of workloads) {
    const [heap, rocks] = await inTurns(
      stores.map((store) => () => run(workload, { name: `hot-${jobs++}`, store, ...input })),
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

  const store = rocksDbStore(folder, { cache: keys / 50 });
  const inJob = () => run(workloads[0], { name: 'uniform', store, eventAt, end: (jobEnd += events) });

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
