// The job of the stored fixture: every step side by side, on one live source, and a replayable one.
import { Subject } from 'rxjs';
import { createJob, deliver, keyBy, mapAsync, reduce, toView, withWatermark } from 'tidemark';
import { LAST_STEPS, TIMED_STEPS, WALL_STEPS } from '../support/operators.js';
import { TABLE_STEPS } from '../support/table-operators.js';

/** Both are in format 1. The first release recorded `1`; `1-tables` has the operators that came after it. */
export const FIXTURES = {
  1: { ...TIMED_STEPS, ...LAST_STEPS, ...WALL_STEPS },
  '1-tables': TABLE_STEPS,
};

export const folderOf = (fixture) => new URL(`${fixture}/`, import.meta.url);

/** The time at which the fixture's clock stands. */
export const NOW = Date.UTC(2026, 0, 1);

/** Somewhat out of order. The fixture has the first 61 in its log, and the next 4 in its inbox. */
export const EVENTS = Array.from({ length: 100 }, (_, index) => ({
  key: index % 3 ? 'a' : ['b', 1],
  ts: index * 2 + ((index * 7) % 5) + 10 * Math.floor(index / 25),
  n: (index ** 2 % 23) % 9,
}));
export const [IN_LOG, IN_INBOX] = [61, 65];

class Money {
  constructor(cents) {
    this.cents = cents;
  }
}

/** A value for each tag of the codec. */
export const VALUES = [
  [undefined, -0, NaN, -Infinity, 1n, new Date(5), new Map([[1, 'é\ud800']]), new Set([null]), new Money(5)],
  [{ $: 1 }, Object.assign(Object.create(null), { a: 1 }), BigInt64Array.of(-1n), BigUint64Array.of(1n)],
  [Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array].map((type) => type.of(1)),
  [Uint32Array, Float32Array, Float64Array].map((type) => type.of(1.5)),
].flat();

/** Until `release` is called, no async call ends and no batch is received. `outputs` has what came out, by id. */
export function startJob(store, fixture = '1', jobOptions = {}) {
  const codec = { Money: { type: Money, encode: ({ cents }) => cents, decode: (cents) => new Money(cents) } };
  const job = createJob('fixture', { store, codec, checkpointEvery: Infinity, ...jobOptions });
  const event$ = new Subject();
  const [outputs, errors] = [{}, []];
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const receive = (batch) => released.then(() => outputs.received.push(...batch.map(({ value }) => value)));

  const steps = {
    ...FIXTURES[fixture],
    mapAsync: (keyed$, options) => keyed$.pipe(mapAsync((event) => released.then(() => event), options)),
    toView: (keyed$, options) =>
      TIMED_STEPS.continuousTrigger(keyed$, { id: 'rows' }).pipe(toView({ keep: 200, every: 0, ...options })),
    deliver: (keyed$, options) => keyed$.pipe(deliver({ send: receive, ...options })),
  };
  const keyed$ = job.source('events', event$, { onEnd: 'flush' }).pipe(
    withWatermark({ timestamp: (event) => event.ts, maxDelay: 6 }),
    keyBy((event) => event.key),
  );
  const streams = Object.entries(steps).map(([id, step]) => [id, step(keyed$, { id })]);
  const value$ = job
    .replayable('values', (after = -1) =>
      VALUES.map((value, offset) => ({ value: { offset, value }, offset })).slice(after + 1),
    )
    .pipe(
      keyBy(({ offset }) => offset),
      reduce(() => 'read twice', { id: 'values' }),
    );

  outputs.received = [];
  for (const [id, result$] of [...streams, ['values', value$]]) {
    outputs[id] = [];
    result$.subscribe({ next: (result) => outputs[id].push(result), error: (error) => errors.push(error) });
  }
  const push = (from, to) => EVENTS.slice(from, to).forEach((event) => event$.next(event));
  return { job, ids: Object.keys(steps), outputs, errors, release, push, end: () => event$.complete() };
}
