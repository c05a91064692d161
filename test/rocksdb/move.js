// node test/rocksdb/move.js [KEYS]
// Moves a state from files to RocksDB and back, each step in a process of its own. Those on RocksDB have a heap that is
// smaller than the snapshot. Those on files do not, since a job on files has all its state in memory.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createReadStream, createWriteStream, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { getHeapStatistics } from 'node:v8';
import { aggregate, createJob } from 'tidemark';
import { fileStore } from 'tidemark/node';
import { rocksDbStore } from 'tidemark/rocksdb';
import { keyAt, paymentsOf, SMALL_HEAP } from './workloads.js';

const [size = '400000', step, folder] = process.argv.slice(2);
const keys = Number(size);
assert(Number.isInteger(keys) && keys > 0, 'Give the number of keys, as in: move.js 1000000');
const noteOf = (offset) => `${offset}`.padEnd(400, '.');
const at = (name) => join(folder, name);

async function withJob(store, task) {
  const job = createJob('move', { store, checkpointEvery: Infinity });
  await task(job);
  await job.close();
}

/** Resolves to how many events it has read. */
async function keepNotes(job) {
  const note = { create: () => '', add: (_, event) => noteOf(event.time), result: (text) => text };
  let events = 0;
  await paymentsOf(job, { keys, events: keys, onEnd: 'keep' })
    .pipe(aggregate(note, { id: 'notes' }))
    .forEach(() => events++);
  return events;
}

async function onRocksDb(task) {
  await withJob(rocksDbStore(at('rocksdb')), task);
  const [snapshot, heap] = [statSync(at('there')).size, getHeapStatistics().heap_size_limit];
  assert(snapshot > heap, 'The snapshot fits in the heap, which proves nothing. Give more keys.');
  const [snapshotMb, heapMb] = [snapshot, heap].map((bytes) => Math.round(bytes / 2 ** 20));
  const resident = Math.round(process.resourceUsage().maxRSS / 1024);
  console.log(
    `${step}: ${keys} keys and ${snapshotMb} MB, in a heap of ${heapMb} MB with ${resident} MB resident.`,
  );
}

const STEPS = {
  'out of files': () =>
    withJob(fileStore(at('before')), async (job) => {
      await keepNotes(job);
      await pipeline(job.exportStream(), createWriteStream(at('there')));
    }),
  'into RocksDB': () => onRocksDb((job) => job.importStream(createReadStream(at('there')))),
  'out of RocksDB': () => onRocksDb((job) => pipeline(job.exportStream(), createWriteStream(at('back')))),
  async 'into files'() {
    await withJob(fileStore(at('after')), (job) => job.importStream(createReadStream(at('back'))));
    await withJob(fileStore(at('after')), async (job) => {
      // Nothing is left for the source to give, if its offset has moved with the state.
      assert.equal(await keepNotes(job), 0);
      assert.equal(job.keys('notes').length, keys);
      for (let offset = 0; offset < keys; offset++)
        assert.equal(job.get('notes', keyAt(offset, keys)), noteOf(offset));
    });
    console.log(`${step}: every key has its value.`);
  },
};

if (step) await STEPS[step]();
else {
  const root = mkdtempSync(join(tmpdir(), 'tidemark-move-'));
  process.on('exit', () => rmSync(root, { recursive: true }));
  for (const name of Object.keys(STEPS)) {
    const flags = name.endsWith('RocksDB') ? SMALL_HEAP : [];
    execFileSync(process.execPath, [...flags, fileURLToPath(import.meta.url), size, name, root], {
      stdio: 'inherit',
    });
  }
}
