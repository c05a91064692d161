// node test/rocksdb/many-keys.js [KEYS [WORKLOAD…]]
// Gives each of 5 million keys an event, and a tenth of them a second, in a heap of 128 MB. Then it restarts the job,
// checks values, and ends time, so that windows fire all at once.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createJob } from 'tidemark';
import { rocksDbStore } from 'tidemark/rocksdb';
import { paymentsOf, SMALL_HEAP, WORKLOADS } from './workloads.js';

const [size = '5000000', ...names] = process.argv.slice(2);
const keys = Number(size);
assert(Number.isInteger(keys) && keys >= 10, 'Give the number of keys, as in: many-keys.js 200000 sessions');
const repeats = Math.floor(keys / 10);
const amountAt = (offset) => 1 + (offset % 7);

/** Runs a job to the end of its input. Gives how long it took to be ready, and the number and sum of its results. */
async function live(name, folder, events, onEnd) {
  const began = performance.now();
  const job = createJob(name, { store: rocksDbStore(folder) });
  const seen = { results: 0, total: 0 };
  const ended = paymentsOf(job, { keys, events, onEnd })
    .pipe(WORKLOADS[name]())
    .forEach(({ value }) => {
      seen.results++;
      seen.total += value.spend ?? value;
    });
  await job.ready;
  const readyMillis = Math.round(performance.now() - began);
  await ended;
  await job.close();
  return { readyMillis, seen };
}

/** The median time to be ready, on the full store and on a new one in turns. */
async function readyTimes(name, folder) {
  const [full, empty] = [[], []];
  for (let round = 0; round < 9; round++) {
    full.push((await live(name, folder, keys, 'keep')).readyMillis);
    empty.push((await live(name, join(folder, `empty-${round}`), 0, 'keep')).readyMillis);
  }
  return [full, empty].map((times) => times.sort((a, b) => a - b)[4]);
}

async function measure(name, folder) {
  const first = await live(name, folder, keys, 'keep');
  const [whenFull, whenEmpty] = await readyTimes(name, folder);
  const restart = await live(name, folder, keys + repeats, 'flush');
  const isWindow = first.seen.results === 0;
  let total = 0;
  for (let offset = 0; offset < keys + repeats; offset++)
    if (isWindow || offset < repeats || offset >= keys) total += amountAt(offset);
  assert.deepEqual(restart.seen, { results: isWindow ? keys : repeats, total });
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  const resident = Math.round(maxRSS / 1024);
  assert(resident < 1000, `${resident} MB resident`);
  console.log(
    `${name}: ${keys} keys, ${resident} MB resident at most, ${Math.round((userCPUTime + systemCPUTime) / 1e6)} s of CPU. ` +
      `Ready in ${whenFull} ms after a restart, and in ${whenEmpty} ms when empty.`,
  );
}

if (process.env.STATE_FOLDER) await measure(names[0], process.env.STATE_FOLDER);
else {
  for (const name of names.length > 0 ? names : ['aggregate', 'sessions', 'trailing']) {
    const folder = mkdtempSync(join(tmpdir(), 'tidemark-keys-'));
    const command = [...process.execArgv, fileURLToPath(import.meta.url), size, name];
    const options = { stdio: 'inherit', env: { ...process.env, STATE_FOLDER: folder } };
    const { status } = spawnSync(process.execPath, [...SMALL_HEAP, ...command], options);
    rmSync(folder, { recursive: true });
    if (status !== 0) process.exitCode = 1;
  }
}
