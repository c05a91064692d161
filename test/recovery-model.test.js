// Random pipelines, events, checkpoints, failed commits and crashes, against a run that has only the events.
// SEED=2 RUNS=5000 explores further.
import fc from 'fast-check';
import { concat, filter, map, pipe, Subject } from 'rxjs';
import { createJob, deliver, keyBy, mapAsync, memoryStore, reduce, withWatermark } from 'tidemark';
import { beforeEach, expect, it, vi } from 'vitest';
import { faulty, statusOf } from './support/jobs.js';
import { LAST_STEPS, TIMED_STEPS } from './support/operators.js';

const STEPS = {
  ...TIMED_STEPS,
  mapAsync: (keyed$, options) =>
    keyed$.pipe(
      mapAsync((event) => ticks(event.value.n * 3).then(() => event), { concurrency: 2, ...options }),
    ),
};
const ALL_STEPS = { ...STEPS, ...LAST_STEPS };

async function ticks(count) {
  for (let left = count; left > 0; left--) await Promise.resolve();
}

/** Turns any result into an event for the next step, such that a wrong result is likely to give another. */
function toEvent({ key, value }) {
  const text = JSON.stringify(value) ?? '';
  const n = Buffer.from(text).reduce((hash, byte) => (hash * 31 + byte) % 9973, 0);
  return { key, value: { n: n % 9, ts: n } };
}

/** State that makes some checkpoints longer than a chunk, so that they can be torn. */
const ballast = pipe(
  filter(({ value }) => value.n > 6),
  map(({ value }) => ({ key: value.ts, value: 'x'.repeat(33_000) })),
  reduce((first) => first, { id: 'ballast' }),
);

/** A store whose next write can be made to fail after keeping none, some or all of its chunks. */
function tearing() {
  const inner = memoryStore();
  const store = { ...inner, keeps: undefined };
  store.open = async (name) => {
    const log = await inner.open(name);
    const write = (method) => async (chunks) => {
      const { keeps } = store;
      if (keeps === undefined) return log[method](chunks);
      store.keeps = undefined;
      if (keeps === 'all') await log[method](chunks);
      if (keeps === 'some' && method === 'append') await log.append(chunks.slice(0, -1));
      throw new Error('failed');
    };
    return { ...log, append: write('append'), replace: write('replace') };
  };
  return store;
}

/** A job with its input and its receiver, which both outlive it. Each method is a thing that can happen. */
class World {
  received = [];
  #setup;
  #disk = tearing();
  #control = faulty(this.#disk);
  #log = [];
  #ids = new Map();
  #losesReply = false;
  /** How many events an awaited call has promised to keep. */
  #promised = 0;
  #life;

  constructor(setup) {
    this.#setup = setup;
  }

  async start() {
    const job = createJob('model', { store: this.#control.restart(), checkpointEvery: Infinity });
    const life = (this.#life = { job, item$: new Subject(), errors: [] });
    const { isLive, maxDelay, branches } = this.#setup;
    const options = { onEnd: 'flush' };
    const source = isLive
      ? job.source('events', life.item$.pipe(map(({ value }) => value)), options)
      : job.replayable('events', (after = -1) => concat(this.#log.slice(after + 1), life.item$), options);
    const keyed$ = source.pipe(
      withWatermark({ timestamp: (event) => event.ts, maxDelay }),
      keyBy((event) => event.key),
    );

    for (const [branch, [first, last]] of branches.entries()) {
      const input$ = first ? STEPS[first](keyed$, { id: `first ${branch}` }).pipe(map(toEvent)) : keyed$;
      const send = (batch) => (life === this.#life ? this.#receive(branch, batch) : new Promise(() => {}));
      ALL_STEPS[last](input$, { id: `last ${branch}` })
        .pipe(deliver({ id: `send ${branch}`, send }))
        .subscribe({ error: (error) => life.errors.push(error) });
    }
    keyed$.pipe(ballast).subscribe();
    await job.ready;
    await ticks(20);
    // What a live source has lost is pushed again, as its producer could.
    const { events } = statusOf(job).sources.events;
    expect(events).toBeGreaterThanOrEqual(this.#promised);
    if (isLive) for (const item of this.#log.slice(events)) life.item$.next(item);
  }

  push(events) {
    for (const { key, n, step, delay } of events) {
      const time = (this.#log.at(-1)?.time ?? 20) + step;
      const value = { key, n, ts: time - delay };
      this.#log.push({ value, offset: this.#log.length, time });
      this.#life.item$.next(this.#log.at(-1));
    }
  }

  async checkpoint() {
    if (await this.#succeeds(this.#life.job.checkpoint())) this.#promised = this.#log.length;
  }

  /** The next thing happens in the middle of it. */
  beginCheckpoint(count) {
    this.#life.job.checkpoint().catch(() => {});
    return ticks(count);
  }

  failCommit(keeps) {
    this.#disk.keeps = keeps;
    return this.checkpoint();
  }

  async crashInCommit(keeps) {
    await this.failCommit(keeps);
    await this.crash();
  }

  loseReply() {
    this.#losesReply = true;
  }

  crash() {
    expect(this.#life.errors).toEqual([]);
    return this.start();
  }

  async close() {
    // If the last checkpoint fails, the inbox has the live events.
    if ((await this.#succeeds(this.#life.job.close())) || this.#setup.isLive)
      this.#promised = this.#log.length;
    await this.crash();
  }

  async move() {
    const snapshot = await this.#life.job.export();
    this.#life = undefined;
    this.#control.restart();
    this.#control = faulty((this.#disk = tearing()));
    await createJob('model', { store: this.#control.store }).import(snapshot);
    await this.start();
  }

  async finish() {
    const { job, item$, errors } = this.#life;
    this.#disk.keeps = undefined;
    item$.complete();
    const drained = job.drain();
    await vi.runAllTimersAsync();
    await drained;
    await job.close();
    expect(errors).toEqual([]);
    return this.received;
  }

  #succeeds(call) {
    return call.then(
      () => true,
      (error) => expect(error).toMatchObject({ code: 'STORE_FAILED' }) && false,
    );
  }

  #receive(branch, batch) {
    for (const { id, value } of batch) {
      if (!this.#ids.has(id)) (this.received[branch] ??= []).push(value);
      this.#ids.set(id, value);
    }
    if (!this.#losesReply) return;
    this.#losesReply = false;
    throw new Error('no reply');
  }
}

const small = (max) => fc.integer({ min: 0, max });
const event = fc.record({
  key: fc.constantFrom('a', 'b', 1),
  n: small(8),
  step: small(9),
  delay: small(12),
});
const happening = fc.oneof(
  { weight: 6, arbitrary: fc.tuple(fc.constant('push'), fc.array(event, { maxLength: 5 })) },
  {
    weight: 6,
    arbitrary: fc.tuple(
      fc.constantFrom('checkpoint', 'checkpoint', 'crash', 'crash', 'close', 'move', 'loseReply'),
    ),
  },
  fc.tuple(fc.constant('beginCheckpoint'), small(25)),
  {
    weight: 3,
    arbitrary: fc.tuple(
      fc.constantFrom('failCommit', 'crashInCommit'),
      fc.constantFrom('none', 'some', 'all'),
    ),
  },
);
const nameIn = (steps) => fc.constantFrom(...Object.keys(steps));
const setups = fc.record({
  isLive: fc.boolean(),
  maxDelay: small(12),
  branches: fc.array(fc.tuple(fc.option(nameIn(STEPS), { freq: 2 }), nameIn(ALL_STEPS)), {
    minLength: 1,
    maxLength: 3,
  }),
});

async function play(setup, history) {
  const world = new World(setup);
  await world.start();
  for (const [what, detail] of history) await world[what](detail);
  return world.finish();
}

beforeEach(() => {
  vi.useFakeTimers();
  vi.spyOn(console, 'warn').mockImplementation(() => {});
});

it('delivers the results of an uninterrupted run, each once and in order, whatever happens', async () => {
  await fc.assert(
    fc.asyncProperty(setups, fc.array(happening, { maxLength: 40, size: 'max' }), async (setup, history) => {
      const expected = await play(
        setup,
        history.filter(([what]) => what === 'push'),
      );
      expect(await play(setup, history)).toEqual(expected);
    }),
    { numRuns: Number(process.env.RUNS ?? 200) },
  );
});
