// The half of the Chromium benchmarks that runs in the page.
import { openDB } from 'idb';
import { Subject } from 'rxjs';
import { createJob } from 'tidemark';
import { indexedDbStore } from 'tidemark/indexeddb';
import { events as generate } from './by-hand.js';
import { threeWays } from './in-job.js';
import { workloads } from './workloads.js';

const KEYS = 100_000;

function startSums() {
  const job = createJob('sums', { store: indexedDbStore('sums'), tabs: 'shared' });
  const event$ = new Subject();
  job
    .source('events', event$, { scope: 'tab' })
    .pipe(workloads[0].pipeline({ id: 'sums' }))
    .subscribe();
  let count = 0;
  const push = (events) => {
    for (let done = 0; done < events; done++)
      event$.next({ key: `key-${(count++ * 7919) % KEYS}`, v: count % 10 });
  };
  return { job, push };
}

let sums;

export async function fill() {
  sums = startSums();
  await sums.job.ready;
  sums.push(KEYS);
  await sums.job.checkpoint();
}

/** Pushes 10,000 events a second, and gives the size of each checkpoint meanwhile. */
export async function stream(seconds) {
  const checkpoints = new Set();
  sums.job.status$.subscribe(({ lastCheckpoint }) => checkpoints.add(lastCheckpoint));
  const began = performance.now();
  for (let pushed = 0; pushed < seconds * 10_000;) {
    await new Promise((resolve) => setTimeout(resolve, 10));
    console.timeStamp('input');
    const due = Math.floor((performance.now() - began) * 10) - pushed;
    sums.push(due);
    pushed += due;
  }
  await sums.job.close();
  return [...checkpoints].slice(1).map(({ bytes }) => bytes);
}

export async function restore() {
  const began = performance.now();
  const { job } = startSums();
  await job.ready;
  const millis = performance.now() - began;
  const result = job.get('sums', 'key-0');
  await job.close();
  return { millis, result };
}

export async function readAndParse() {
  const began = performance.now();
  const database = await openDB('sums');
  const chunks = (await database.getAll('log')).filter((text) => text.startsWith('tidemark'));
  const parsed = chunks.map((text) => JSON.parse(text.slice(text.indexOf('['))));
  const millis = performance.now() - began;
  database.close();
  return { millis, result: parsed.length };
}

const { port1, port2 } = new MessageChannel();
const nextTask = () =>
  new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(0);
  });

let ways;

/** Runs one of the workloads' `threeWays`. */
export function runWay(index) {
  if (!ways) {
    const events = generate(2_000_000);
    ways = workloads.flatMap((workload) => threeWays(workload, events, indexedDbStore('ways'), nextTask));
  }
  return ways[index]();
}
