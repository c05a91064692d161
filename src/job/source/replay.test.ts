import fc from 'fast-check';
import { concat, NEVER, of, tap } from 'rxjs';
import { count, createJob, keyBy, memoryStore, tumbling, union, windowBy, withWatermark } from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { faulty } from '../../../test/support/jobs.js';
import { observe } from '../../../test/support/streams.js';

const newJob = (store = memoryStore()) => createJob('test', { store, checkpointEvery: Infinity });
const never = () => new Promise(() => {});
const item = (offset) => ({ value: offset, offset });

/** Subscribes a source that the test drives through its context. */
async function driven(job) {
  const source = { afters: [] };
  const replay = (after, context) => {
    source.afters.push(after);
    Object.assign(source, context);
    return {
      subscribe: (subscriber) => void (source.give = (offset) => subscriber.next(item(offset))),
    };
  };
  source.seen = observe(job.replayable('feed', replay));
  await job.checkpoint();
  return source;
}

describe('signal', () => {
  it.each([
    ['close', (job) => job.close()],
    ['reset', (job) => job.reset()],
    ['unsubscribe', (_, seen) => seen.subscription.unsubscribe()],
  ])('aborts a blocked read on %s, and the error of that is ignored', async (_, stop) => {
    const job = newJob();
    const signals = [];
    const seen = observe(
      job.replayable('feed', async function* (_after, { signal }) {
        signals.push(signal);
        yield await new Promise((_resolve, reject) => (signal.onabort = () => reject(signal.reason)));
      }),
    );
    await job.checkpoint();
    expect(signals[0].aborted).toBe(false);
    await stop(job, seen);
    await job.close();
    expect([signals[0].aborted, seen.error, job.status.errors]).toEqual([true, undefined, []]);
  });
});

describe('onCommit', () => {
  it('hears each offset once it is durable, and no other', async () => {
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const control = faulty();
    const job = newJob(control.store);
    const source = await driven(job);
    const heard = [];
    source.onCommit((offset) => heard.push(offset));
    source.give(1);
    control.beforeWrite = async () => source.give(2);
    await job.checkpoint();
    expect([heard, job.status.sources.feed]).toMatchObject([[1], { offset: 2, committed: 1 }]);
    control.beforeWrite = () => Promise.reject(new Error('full'));
    await job.checkpoint().catch(() => {});
    expect(heard).toEqual([1]);
    control.beforeWrite = async () => {};
    for (let round = 0; round < 2; round++) await job.checkpoint();
    expect(heard).toEqual([1, 2]);
  });

  it('is awaited by close, and tells the next run what is stored', async () => {
    const store = memoryStore();
    const heard = [];
    for (const offsets of [[7], []]) {
      const job = newJob(store);
      const source = await driven(job);
      source.onCommit((offset) => new Promise((resolve) => setTimeout(() => resolve(heard.push(offset)), 5)));
      offsets.forEach(source.give);
      await job.close();
    }
    expect(heard).toEqual([7, 7]);
  });

  it('shows what it throws on the status, and the job goes on', async () => {
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const job = newJob();
    const source = await driven(job);
    source.onCommit((offset) => offset === 1 && JSON.parse(''));
    const healths = [];
    for (const offset of [1, 2]) {
      source.give(offset);
      await job.checkpoint();
      await job.checkpoint();
      healths.push(job.status.health);
    }
    expect(healths).toEqual(['degraded', 'ok']);
  });
});

it('stores an offset that has moved without an event', async () => {
  const store = memoryStore();
  const job = newJob(store);
  (await driven(job)).setOffset(9);
  await job.close();
  expect([job.status.sources.feed.events, (await driven(newJob(store))).afters]).toEqual([0, [9]]);
});

it('shows the problem of a source for as long as that says so', async () => {
  const job = newJob();
  observe(job.status$);
  const source = await driven(job);
  source.setError('reconnecting');
  expect(job.status.errors).toEqual(['reconnecting']);
  source.setError();
  expect(job.status.errors).toEqual([]);
});

describe('caughtUp', () => {
  const caughtUp = (job) => job.status.sources.feed.caughtUp;

  it('waits for a source that has a backlog, however silent, and starts again with a reset', async () => {
    vi.useFakeTimers();
    const job = newJob();
    const source = await driven(job);
    source.setBacklog(true);
    await vi.advanceTimersByTimeAsync(60_000);
    const states = [caughtUp(job)];
    for (const isBehind of [false, true]) {
      source.setBacklog(isBehind);
      states.push(caughtUp(job));
    }
    await job.reset();
    expect([...states, caughtUp(job)]).toEqual([false, true, true, false]);
  });

  it.each([
    ['an Observable', () => concat(of(item(1)), NEVER)],
    [
      'a generator',
      async function* () {
        yield item(1);
        await never();
      },
    ],
  ])('is announced for %s that says nothing, after half a second of silence', async (_, replay) => {
    vi.useFakeTimers();
    const job = newJob();
    observe(job.replayable('feed', replay));
    await job.checkpoint();
    const seen = observe(job.status$);
    await vi.advanceTimersByTimeAsync(499);
    expect(caughtUp(job)).toBe(false);
    await vi.advanceTimersByTimeAsync(1);
    expect([seen.values.at(-1).sources.feed.caughtUp, vi.getTimerCount()]).toEqual([true, 0]);
  });

  it('holds once a source has ended', async () => {
    const job = newJob();
    await job.replayable('feed', () => [item(1)]).forEach(() => {});
    expect(caughtUp(job)).toBe(true);
  });
});

describe('replayable sources that meet', () => {
  const timed = (job, id, replay) =>
    job.replayable(id, replay).pipe(withWatermark({ timestamp: (time) => time }));
  const counted = (inputs, log = () => {}) =>
    union(...inputs).pipe(
      tap(log),
      keyBy(() => 'k'),
      windowBy(tumbling(10), count(), { id: 'windows' }),
    );

  it('are read one event ahead of the slowest at most', async () => {
    const times = fc.uniqueArray(fc.nat(300), { maxLength: 30 }).map((list) => list.sort((a, b) => a - b));
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.tuple(times, fc.boolean()), { minLength: 2, maxLength: 3 }),
        async (logs) => {
          const job = newJob();
          const read = logs.map(() => []);
          const leads = [];
          const inputs = logs.map(([list, isAsync], index) => {
            function* items() {
              for (const time of list) {
                const unfinished = read.filter((each, other) => each.length < logs[other][0].length);
                const slowest = Math.min(...unfinished.map((each) => each.at(-1) ?? -1));
                leads.push(read[index].filter((earlier) => earlier > slowest).length);
                read[index].push(time);
                yield item(time);
              }
            }
            return timed(
              job,
              `log ${index}`,
              isAsync
                ? async function* () {
                    yield* items();
                  }
                : items,
            );
          });
          let total = 0;
          await counted(inputs, () => total++).forEach(() => {});
          expect(total).toBe(logs.flatMap(([list]) => list).length);
          expect(Math.max(0, ...leads)).toBeLessThanOrEqual(1);
        },
      ),
    );
  });

  it('do not wait for one that has caught up, nor for one that they do not meet', async () => {
    vi.useFakeTimers();
    const job = newJob();
    const silent = async function* () {
      yield item(1);
      await never();
    };
    const many = () => [5, 6, 7].map(item);
    observe(counted([timed(job, 'silent', silent), timed(job, 'meets', many)]));
    observe(timed(job, 'apart', many));
    const events = () => ['meets', 'apart'].map((id) => job.status.sources[id].events);
    await vi.advanceTimersByTimeAsync(100);
    expect(events()).toEqual([1, 3]);
    await vi.advanceTimersByTimeAsync(500);
    expect(events()).toEqual([3, 3]);
  });
});
