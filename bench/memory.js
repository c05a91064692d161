// The heap that a key takes, and whether the heap grows while keys come and go.
import { Subject } from 'rxjs';
import { createJob } from 'tidemark';
import { fileStore } from 'tidemark/node';
import { temporaryFolder } from './folder.js';
import { atMost, heapUsed, printTable } from './measure.js';
import { operators, timed } from './operators.js';
import { workloads } from './workloads.js';

const store = fileStore(temporaryFolder());
let jobs = 0;

/** Connects a pipeline, in a job or not. `push` sends the events from `from` up to `to`, and waits for their checkpoint. */
async function start(isInJob, connect, eventAt) {
  const job = isInJob && createJob(`memory-${jobs++}`, { store });
  const event$ = new Subject();
  const subscription = connect(
    job ? job.source('events', event$) : event$,
    job ? { id: 'state' } : {},
  ).subscribe();
  if (job) await job.ready;
  return {
    async push(from, to) {
      for (let index = from; index < to; index++) {
        event$.next(eventAt(index));
        if (job && index % 100_000 === 99_999) await job.checkpoint();
      }
    },
    stop: () => (job ? job.close() : subscription.unsubscribe()),
  };
}

const keys = Array.from({ length: 1_000_000 }, (_, index) => `key-${index}`);
const perKey = [];
for (const isInJob of [false, true]) {
  const connect = (event$, options) => event$.pipe(workloads[0].pipeline(options));
  const run = await start(isInJob, connect, (index) => ({ key: keys[index], v: index + 0.5 }));
  const before = heapUsed();
  await run.push(0, keys.length);
  const bytes = (heapUsed() - before) / keys.length;
  perKey.push({ Where: isInJob ? 'in a job' : 'without a job', Bytes: atMost(bytes, 200) });
  await run.stop();
}
printTable('Heap for each of 1,000,000 keys of a running sum, the key aside', perKey);

/** Each key has ten events within a second, and never returns. */
const passing = (index) => ({
  key: `key-${100 * Math.floor(index / 1000) + (index % 100)}`,
  ts: index,
  v: index % 7,
});
const rows = [];
for (const [name, operator] of Object.entries(operators)) {
  const run = await start(true, (event$, options) => operator(timed(event$, 100), 2000, options), passing);
  await run.push(0, 1_000_000);
  const early = heapUsed();
  await run.push(1_000_000, 10_000_000);
  rows.push({ Operator: name, 'Growth in kB': (heapUsed() - early) / 1000 });
  await run.stop();
}
printTable('Heap of a job from its 1,000,000th to its 10,000,000th event, while keys come and go', rows);
