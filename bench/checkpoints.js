// What a checkpoint on fileStore costs as the state grows, and how large the store gets.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Subject } from 'rxjs';
import { createJob } from 'tidemark';
import { fileStore } from 'tidemark/node';
import { temporaryFolder } from './folder.js';
import { atMost, median, printTable } from './measure.js';
import { workloads } from './workloads.js';

const CHANGED = 1000;

async function jobWith(keys) {
  const folder = temporaryFolder();
  const job = createJob('sums', { store: fileStore(folder), checkpointEvery: '1h' });
  const event$ = new Subject();
  job
    .source('events', event$)
    .pipe(workloads[0].pipeline({ id: 'sums' }))
    .subscribe();
  await job.ready;
  let next = 0;
  // A prime stride scatters the changed keys over the state.
  const change = (count) => {
    for (let done = 0; done < count; done++) event$.next({ key: `key-${(next++ * 7919) % keys}`, v: 1 });
  };
  for (let filled = 0; filled < keys; filled += 10_000) {
    change(10_000);
    await job.checkpoint();
  }
  let status;
  job.status$.subscribe((latest) => (status = latest));
  const measured = { times: [], bytes: [], stored: [] };
  async function checkpoint() {
    change(CHANGED);
    const began = performance.now();
    await job.checkpoint();
    measured.times.push(performance.now() - began);
    measured.bytes.push(status.lastCheckpoint.bytes);
    measured.stored.push(
      readdirSync(folder).reduce((size, name) => size + statSync(join(folder, name)).size, 0),
    );
  }
  return { job, measured, checkpoint };
}

const jobs = [await jobWith(10_000), await jobWith(1_000_000)];
// Enough for the large one to compact as well.
for (let round = 0; round < 1200; round++) for (const { checkpoint } of jobs) await checkpoint();

const mean = (numbers) => numbers.reduce((a, b) => a + b) / numbers.length;
const [small, large] = jobs.map(({ measured }) => measured);
const live = await Promise.all(jobs.map(async ({ job }) => (await job.export()).length));
const compare = (what, of) => ({
  Figure: what,
  '10,000 keys': of(small),
  '1,000,000 keys': of(large),
  Ratio: atMost(of(large) / of(small), 2),
});
printTable('A checkpoint with 1,000 keys changed', [
  compare('median ms, with the sync to disk', ({ times }) => median(times)),
  compare('mean ms, with compactions', ({ times }) => mean(times)),
  compare('median bytes', ({ bytes }) => median(bytes)),
  compare('mean bytes, with compactions', ({ bytes }) => mean(bytes)),
  {
    Figure: 'largest store ÷ live state',
    '10,000 keys': atMost(Math.max(...small.stored) / live[0], 3),
    '1,000,000 keys': atMost(Math.max(...large.stored) / live[1], 3),
  },
]);
for (const { job } of jobs) await job.close();
