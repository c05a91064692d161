import { map, Subject } from 'rxjs';
import { aggregate, count, createJob, keyBy, memoryStore, reduce } from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { countingJob, faulty, statusOf } from '../../../test/support/jobs.js';
import { observe } from '../../../test/support/streams.js';
import { MAX_UNSAVED } from '../inbox/inbox.js';

const codesOf = (job) => statusOf(job).errors.map(({ code }) => code);

/** The count of `a` that a job finds after a crash. */
async function countAfterCrash(control) {
  const { job } = countingJob(control.restart());
  await job.ready;
  return job.get('totals', 'a');
}

describe('a store that fails', () => {
  const full = new Error('no space left');

  it('rejects a checkpoint with the cause, and leaves the one before (case 8)', async () => {
    const control = faulty();
    const first = countingJob(control.store);
    first.push('a@1');
    await first.job.checkpoint();
    control.failure = full;
    first.push('a@2');
    await expect(first.job.checkpoint()).rejects.toMatchObject({ code: 'STORE_FAILED', cause: full });
    const second = countingJob(control.restart());
    control.failure = undefined;
    second.push('a@10');
    await second.job.ready;
    expect(second.fired()).toEqual(['a [0,10) = 1']);
  });

  it('is reported and retried with backoff, while the job runs on in memory', async () => {
    vi.useFakeTimers({ now: 0 });
    const control = faulty();
    const { job, push, fired } = countingJob(control.store, { checkpointEvery: '1s' });
    await job.ready;
    const attempts = [];
    control.beforeWrite = async () => void attempts.push(Date.now() / 1000);
    control.failure = full;
    push('a@1');
    await vi.advanceTimersByTimeAsync(70_000);
    push('a@10');
    expect([statusOf(job).phase, codesOf(job), fired()]).toEqual([
      'running',
      ['STORE_FAILED'],
      ['a [0,10) = 1'],
    ]);
    control.failure = undefined;
    await vi.runAllTimersAsync();
    expect([attempts, codesOf(job)]).toEqual([[1, 2, 4, 8, 16, 32, 62, 92], []]);
    expect(await countAfterCrash(control)).toBe(2);
  });

  it.each([0, 2])(
    'from the start has new events added to the %i that it holds, once it is back',
    async (held) => {
      const control = faulty();
      const first = countingJob(control.store);
      first.push(...Array(held).fill('a@1'));
      await first.job.close();
      control.failure = full;
      const { job, push } = countingJob(control.store);
      push('a@2');
      await job.ready;
      expect([job.get('totals', 'a'), codesOf(job)]).toEqual([1, ['STORE_FAILED']]);
      await expect(job.reset()).rejects.toMatchObject({ cause: full });
      control.failure = undefined;
      await job.checkpoint();
      expect([job.get('totals', 'a'), codesOf(job), await countAfterCrash(control)]).toEqual([
        held + 1,
        [],
        held + 1,
      ]);
    },
  );

  it('from the start until after a replayable source has ended says that this did not count', async () => {
    const control = faulty();
    const read = (job, length) => {
      const items = Array.from({ length }, (_, offset) => ({ value: 'a', offset }));
      const event$ = job.replayable('log', (after = -1) => items.slice(after + 1));
      return event$
        .pipe(
          keyBy((key) => key),
          aggregate(count(), { id: 'totals' }),
        )
        .forEach(() => {});
    };
    const first = createJob('test', { store: control.store });
    await read(first, 2);
    await first.close();
    control.failure = full;
    const job = createJob('test', { store: control.store });
    await read(job, 5);
    control.failure = undefined;
    await expect(job.drain()).rejects.toThrow('source "log": ended before the store could be opened');
    await read(job, 5);
    await job.close();
    expect(job.get('totals', 'a')).toBe(5);
  });

  it('has only so many events kept for it, and still gets all the state once it is back', async () => {
    const control = faulty();
    const { job, push } = countingJob(control.store);
    await job.ready;
    control.failure = full;
    for (let index = 0; index < MAX_UNSAVED + 1; index++) push('a@1');
    await job.checkpoint().catch(() => {});
    expect(codesOf(job).sort()).toEqual(['LIMIT_REACHED', 'STORE_FAILED']);
    control.failure = undefined;
    await job.checkpoint();
    expect([codesOf(job), await countAfterCrash(control)]).toEqual([[], MAX_UNSAVED + 1]);
  });

  it('at the last checkpoint makes close reject, and gets the live events in its inbox', async () => {
    const control = faulty();
    const { job, push } = countingJob(control.store);
    push('a@1');
    await job.checkpoint();
    push('a@2');
    control.beforeWrite = () => Promise.reject(full);
    await expect(job.close()).rejects.toMatchObject({ cause: full });
    expect([statusOf(job).phase, await countAfterCrash(control)]).toEqual(['closed', 2]);
  });
});

describe('a user function that throws', () => {
  const error = new Error('poison');

  /** Counts each event, and then sums it, which throws for those that `isPoison` picks. */
  function summing(store, isPoison, read = (job, event$) => job.source('events', event$)) {
    const job = createJob('test', { store, checkpointEvery: Infinity });
    const event$ = new Subject();
    const keyed$ = read(job, event$).pipe(keyBy(() => 'all'));
    const add = (total, next) => {
      if (isPoison(next)) throw error;
      return total + next;
    };
    return {
      job,
      seen: [aggregate(count(), { id: 'count' }), reduce(add, { id: 'sum' })].map((step) =>
        observe(keyed$.pipe(step)),
      ),
      push: (...numbers) => numbers.forEach((number) => event$.next(number)),
      figures: () => job.checkpoint().then(() => ['count', 'sum'].map((id) => job.get(id, 'all'))),
    };
  }

  it('fails the job, saves nothing of that event, and keeps the other live events', async () => {
    const store = memoryStore();
    const first = summing(store, (number) => number === 100);
    first.push(1);
    await first.job.checkpoint();
    first.push(10, 100);
    await expect(first.job.checkpoint()).rejects.toBe(error);
    expect(first.seen.map((seen) => seen.error)).toEqual([error, error]);
    expect(statusOf(first.job)).toMatchObject({ phase: 'failed', errors: [error] });
    await first.job.close();
    expect(await summing(store, () => false).figures()).toEqual([2, 11]);
  });

  it('keeps the events that were waiting behind it', async () => {
    const store = memoryStore();
    const first = summing(store, (number) => number === 10);
    first.push(1, 10, 100);
    await expect(first.job.checkpoint()).rejects.toBe(error);
    expect(await summing(store, () => false).figures()).toEqual([2, 101]);
  });

  it('saves no half of an event when it is in an RxJS operator between ours', async () => {
    const store = memoryStore();
    const job = createJob('test', { store });
    const event$ = new Subject();
    const seen = observe(
      job.source('events', event$).pipe(
        keyBy(() => 'all'),
        aggregate(count(), { id: 'count' }),
        map(({ key, value }) => ({ key, value: value === 2 ? JSON.parse('') : 1 })),
        reduce((a, b) => a + b, { id: 'sum' }),
      ),
    );
    await job.ready;
    for (const number of [1, 1]) event$.next(number);
    await job.close();
    expect(seen.error).toBeInstanceOf(SyntaxError);
    expect(await summing(store, () => false).figures()).toEqual([1, 1]);
  });

  it('lets a mended program read a replayable source on from the last checkpoint', async () => {
    // Or on a busy machine the checkpoint comes between two slices of the log.
    vi.spyOn(performance, 'now').mockReturnValue(0);
    const store = memoryStore();
    const log = (numbers) => (job) =>
      job.replayable('log', (after = -1) =>
        numbers.map((value, offset) => ({ value, offset })).slice(after + 1),
      );
    expect(await summing(store, () => false, log([1])).figures()).toEqual([1, 1]);
    await expect(summing(store, (number) => number === 100, log([1, 10, 100])).figures()).rejects.toBe(error);
    expect(await summing(store, () => false, log([1, 10, 100])).figures()).toEqual([3, 111]);
  });

  it('on the inbox twice has that set aside and reported, until a reset', async () => {
    const store = memoryStore();
    const first = summing(store, (number) => number === 100);
    first.push(1);
    await first.job.checkpoint();
    first.push(10, 100);
    const start = () => summing(store, (number) => number === 10);
    for (let attempt = 0; attempt < 2; attempt++) await expect(start().figures()).rejects.toBe(error);

    const setAside = [{ code: 'INBOX_SET_ASIDE', cause: [{ source: 'events', value: 10 }] }];
    let life;
    for (let attempt = 0; attempt < 2; attempt++) {
      life = start();
      expect([await life.figures(), statusOf(life.job).errors]).toMatchObject([[1, 1], setAside]);
    }
    await life.job.reset();
    expect([statusOf(life.job).errors, (await store.inbox('test').read()).size]).toEqual([[], 0]);
  });
});

it('replays the inbox ahead of new events, though the clock has not moved', async () => {
  vi.useFakeTimers();
  const control = faulty();
  const first = countingJob(control.store);
  first.push('a@1', 'a@2');
  control.beforeWrite = () => Promise.reject(new Error('full'));
  await first.job.close().catch(() => {});
  const second = countingJob(control.inner);
  second.push('a@10');
  await second.job.ready;
  expect(second.fired()).toEqual(['a [0,10) = 2']);
});

it('sets a damaged inbox record aside, with its text', async () => {
  const store = memoryStore();
  await store.inbox('test').put(new Map([['a-1-1', 'tidemark 1 5 last [']]), false);
  const { job } = countingJob(store);
  await job.checkpoint();
  expect(statusOf(job).errors).toMatchObject([{ code: 'INBOX_SET_ASIDE', cause: ['tidemark 1 5 last ['] }]);
});

it('refuses the event after a million that wait for the restore, and keeps those', async () => {
  const job = createJob('test', { store: memoryStore() });
  const event$ = new Subject();
  const seen = observe(job.source('events', event$));
  for (let index = 0; index <= 1_000_000; index++) event$.next(0);
  await job.close();
  expect([seen.values.length, seen.error]).toMatchObject([1_000_000, { code: 'LIMIT_REACHED' }]);
});
