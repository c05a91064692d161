import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Subject } from 'rxjs';
import { aggregate, count, createJob, keyBy, memoryStore, tumbling, windowBy, withWatermark } from 'tidemark';
import { onTestFinished } from 'vitest';
import { at, describeResult, observe } from './streams.js';

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'tidemark-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The present status of a job. */
export function statusOf(job) {
  const seen = observe(job.status$);
  seen.subscription.unsubscribe();
  return seen.values[0];
}

/** All that a store holds of a job, in its log and its inbox. Of a file store, every file. */
export async function storedText(store, name = 'test') {
  if (existsSync(store.location)) {
    const entries = readdirSync(store.location, { recursive: true, withFileTypes: true });
    const files = entries.filter((entry) => entry.isFile());
    return files.map((file) => readFileSync(join(file.parentPath, file.name), 'utf8')).join('\n');
  }
  const log = await store.open(name);
  return [...(await log.read()), ...(await store.inbox(name).read()).values()].join('\n');
}

let lives = 0;

/**
 * Wraps a store so that a test can make it fail, watch its writes, and cut it off as a crash would.
 * `restart()` cuts off the jobs that use `store` now, and gives a store on the same data for the next.
 */
export function faulty(inner = memoryStore()) {
  const control = { inner, failure: undefined, writes: [], beforeWrite: async () => {}, store: undefined };
  control.restart = () => {
    const guard =
      (call, isWrite) =>
      async (...args) => {
        if (isWrite) await control.beforeWrite();
        if (control.store !== store) return new Promise(() => {});
        if (control.failure) throw control.failure;
        return call(...args);
      };
    const write = (log, method) =>
      guard(async (chunks) => {
        await log[method](chunks);
        control.writes.push({ method, bytes: chunks.join('').length });
      }, true);
    const store = {
      location: `faulty store ${++lives}`,
      open: guard(async (name) => {
        const log = await inner.open(name);
        return {
          read: guard(() => log.read()),
          append: write(log, 'append'),
          replace: write(log, 'replace'),
          close: () => log.close(),
        };
      }),
      inbox(name) {
        const inbox = inner.inbox(name);
        return Object.fromEntries(
          ['put', 'read', 'delete'].map((method) => [method, guard((...args) => inbox[method](...args))]),
        );
      },
    };
    return (control.store = store);
  };
  control.restart();
  return control;
}

/** A job on a live source that counts per key, in all and in windows of 10 ms. Push events as `'a@5'`. */
export function countingJob(store, { name = 'test', watermark, source, ...options } = {}) {
  const job = createJob(name, { store, checkpointEvery: Infinity, ...options });
  const event$ = new Subject();
  const keyed$ = job.source('events', event$, source).pipe(
    withWatermark({ timestamp: (e) => e.ts, ...watermark }),
    keyBy((e) => e.key),
  );
  const windows = observe(keyed$.pipe(windowBy(tumbling(10), count(), { id: 'windows' })));
  const totals = observe(keyed$.pipe(aggregate(count(), { id: 'totals' })));
  return {
    job,
    event$,
    windows,
    totals,
    fired: () => windows.values.map(describeResult),
    push: (...events) => events.forEach((event) => event$.next(at(event))),
  };
}

/** Counts events that are their own keys. */
export const totals =
  (id = 'totals', options = {}) =>
  (source) =>
    source.pipe(
      keyBy((key) => key),
      aggregate(count(), { id, ...options }),
    );

/** A replay of these values, each at its index. */
export const numbered =
  (values) =>
  (after = -1) =>
    values.map((value, offset) => ({ value, offset })).slice(after + 1);

export const newJob = (store = memoryStore(), options = {}) =>
  createJob('test', { store, checkpointEvery: Infinity, ...options });
