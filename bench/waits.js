// How long a live event waits for its result, while a job with a million keys takes checkpoints and compacts its log.
import { setTimeout as sleep } from 'node:timers/promises';
import { Subject } from 'rxjs';
import { aggregate, createJob, keyBy, sum } from 'tidemark';
import { fileStore } from 'tidemark/node';
import { temporaryFolder } from './folder.js';
import { atMost, printTable, quantile } from './measure.js';

const KEYS = 1_000_000;
const EVENTS_PER_MILLI = 100;
const SECONDS = Number(process.env.SECONDS_EACH ?? 30);

const job = createJob('sums', { store: fileStore(temporaryFolder()), checkpointEvery: '1s' });
const event$ = new Subject();
/** For each millisecond's events: when they were due, and then how long the last of them has waited. */
const waits = new Float64Array(SECONDS * 1000);
let results = -KEYS;
job
  .source('events', event$)
  .pipe(
    keyBy((event) => event.key),
    aggregate(
      sum((event) => event.amount),
      { id: 'sums' },
    ),
  )
  .subscribe(() => {
    const milli = ++results / EVENTS_PER_MILLI - 1;
    if (milli >= 0 && Number.isInteger(milli)) waits[milli] = performance.now() - waits[milli];
  });
await job.ready;

let sent = 0;
// A prime stride scatters the changed keys over the state.
function send(count) {
  for (let done = 0; done < count; done++) event$.next({ key: `key-${(sent++ * 7919) % KEYS}`, amount: 1 });
}
while (sent < KEYS) {
  send(100_000);
  await job.checkpoint();
}

const sizes = new Map();
job.status$.subscribe(({ lastCheckpoint }) => sizes.set(lastCheckpoint.time, lastCheckpoint.bytes));
const pauses = [];
new PerformanceObserver((list) => pauses.push(...list.getEntries())).observe({ type: 'gc' });
const began = performance.now();
for (let milli = 0; milli < waits.length; milli++) {
  while (performance.now() < began + milli) await sleep(1);
  waits[milli] = began + milli;
  send(EVENTS_PER_MILLI);
}
await job.close();

const paused = (from, to) =>
  pauses.reduce(
    (total, { startTime, duration }) =>
      total + Math.max(0, Math.min(to, startTime + duration) - Math.max(from, startTime)),
    0,
  );
const compactions = [...sizes.values()].filter((bytes) => bytes > 10 * KEYS).length;
const row = (what, millis) => ({
  'Wait, ms': what,
  Median: quantile(millis, 0.5),
  '99th percentile': quantile(millis, 0.99),
  Longest: atMost(Math.max(...millis), 16),
});
printTable(
  `${EVENTS_PER_MILLI},000 events a second on fileStore: ${sizes.size} checkpoints, ${compactions} compactions`,
  [
    row('in all', waits),
    row(
      "less the garbage collector's pauses",
      waits.map((wait, milli) => wait - paused(began + milli, began + milli + wait)),
    ),
  ],
);
