// The heap that a key takes, and whether the heap grows while keys come and go.
import { Subject } from 'rxjs';
import * as tidemark from 'tidemark';
import { fileStore } from 'tidemark/node';
import { events as generate } from './by-hand.js';
import { temporaryFolder } from './folder.js';
import { atMost, heapUsed, printTable, scaled } from './measure.js';
import { operators, timed } from './operators.js';
import { fraudChecks, workloads } from './workloads.js';

const store = fileStore(temporaryFolder());
let jobs = 0;

/** Connects a pipeline, in a job or not. `push` sends the events from `from` up to `to`, and waits for their checkpoint. */
async function start(isInJob, connect, eventAt) {
  const job = isInJob && tidemark.createJob(`memory-${jobs++}`, { store });
  const event$ = new Subject();
  const subscription = connect(
    job ? job.source('events', event$) : event$,
    job ? { id: 'state' } : {},
  ).subscribe();
  if (job) await job.ready;
  return {
    async push(first, end) {
      for (let index = first; index < end; index++) {
        event$.next(eventAt(index));
        if (job && index % 50_000 === 49_999) await job.checkpoint();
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

const events = generate(200_000);
const held = [];
for (const { name, pipeline } of fraudChecks(tidemark)) {
  const row = { Workload: name };
  for (const isInJob of [false, true]) {
    const run = await start(
      isInJob,
      (event$, options) => event$.pipe(pipeline(options)),
      (index) => events[index],
    );
    const before = heapUsed();
    await run.push(0, events.length);
    const bytes = (heapUsed() - before) / 10_000;
    row[isInJob ? 'In a job' : 'Without a job'] = name.startsWith('trailing') ? atMost(bytes, 930) : bytes;
    await run.stop();
  }
  held.push(row);
}
printTable('Bytes of heap for each of 10,000 keys, the events aside', held);

/** Each key has ten events within a second, and never returns. */
const passing = (index) => ({
  key: `key-${100 * Math.floor(index / 1000) + (index % 100)}`,
  ts: index,
  v: index % 7,
});
const [from, to] = [scaled(50_000), scaled(500_000)];
const rows = [];
for (const [name, operator] of Object.entries(operators)) {
  const run = await start(true, (event$, options) => operator(timed(event$, 100), 2000, options), passing);
  await run.push(0, from);
  const early = heapUsed();
  await run.push(from, to);
  rows.push({ Operator: name, 'Growth in kB': (heapUsed() - early) / 1000 });
  await run.stop();
}
printTable(`Heap of a job from event ${from} to event ${to}, while keys come and go`, rows);
