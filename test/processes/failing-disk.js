// Makes a real folder fail under a job, mends it, and prints what it saw. Run it with --expose-gc.
import { chmodSync, chownSync, readdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { firstValueFrom, Subject } from 'rxjs';
import { aggregate, count, createJob, keyBy } from 'tidemark';
import { fileStore } from 'tidemark/node';

const NOBODY = 65_534;
const [folder, fault] = process.argv.slice(2);
const filler = join(folder, 'filler');
const { spoil, mend } = {
  // Only on a small file system of its own. One block stays free, so that a write is torn.
  full: {
    spoil: () => {
      const { bavail, bsize } = statfsSync(folder);
      writeFileSync(filler, Buffer.alloc((bavail - 1) * bsize));
    },
    mend: () => rmSync(filler),
  },
  'read-only': { spoil: () => setModes(0o500), mend: () => setModes(0o700) },
}[fault];

function setModes(mode) {
  for (const name of ['.', ...readdirSync(folder)]) chmodSync(join(folder, name), mode);
}

// Permissions do not bind root.
if (fault === 'read-only' && process.getuid() === 0) {
  chownSync(folder, NOBODY, NOBODY);
  process.setuid(NOBODY);
}

function start() {
  const job = createJob('test', { store: fileStore(folder), checkpointEvery: 10 });
  const event$ = new Subject();
  job
    .source('events', event$)
    .pipe(
      keyBy((n) => n % 1000),
      aggregate(count(), { id: 'totals' }),
    )
    .subscribe();
  /** Pushes that many events for each of the keys, and tells how a checkpoint then goes. */
  const add = async (each) => {
    await job.ready;
    for (let n = 0; n < each * 1000; n++) event$.next(n);
    const cause = await job.checkpoint().catch((error) => error.cause.code);
    const { errors } = await firstValueFrom(job.status$);
    return { total: job.get('totals', 0), cause, errors: errors.map(({ code }) => code) };
  };
  return { job, add };
}

function heapUsed() {
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

const seen = {};
const first = start();
async function addMillion() {
  for (let round = 0; round < 5; round++) await first.add(200);
}
await first.add(1);
spoil();
seen.failing = await first.add(1);
await addMillion();
const before = heapUsed();
await addMillion();
seen.bytesPerEvent = (heapUsed() - before) / 1_000_000;
mend();
seen.mended = await first.add(0);

spoil();
await first.add(1);
seen.closing = await first.job.close().catch((error) => error.code);
const second = start();
seen.restarted = await second.add(1);
mend();
await second.job.close();
seen.last = await start().add(0);
console.log(JSON.stringify(seen));
