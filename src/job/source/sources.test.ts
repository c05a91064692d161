import { concat, from, NEVER, of, retry, take, throwError } from 'rxjs';
import { count, keyBy, memoryStore, tumbling, windowBy, withProcessingTime, withWatermark } from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { countingJob, faulty, newJob, numbered, statusOf, totals } from '../../../test/support/jobs.js';
import { at, describeResult, observe } from '../../../test/support/streams.js';
import { nextTask } from '../../common/slices.js';

describe('replayable sources', () => {
  const kinds = {
    array: (items) => items,
    Observable: (items) => from(items),
    async *generator(items) {
      yield* items;
    },
  };
  it.each(Object.keys(kinds))('goes on after the stored offset: %s', async (kind) => {
    const store = memoryStore();
    const afters = [];
    for (const values of [
      ['a', 'a'],
      ['a', 'a', 'a'],
    ]) {
      const job = newJob(store);
      const replay = (after) => (afters.push(after), kinds[kind](numbered(values)(after)));
      await job
        .replayable('log', replay)
        .pipe(totals())
        .forEach(() => {});
      await job.close();
      expect(job.get('totals', 'a')).toBe(values.length);
    }
    expect(afters).toEqual([undefined, 1]);
  });

  it('checkpoints while an endless iterable is read, and closes it', async () => {
    const job = newJob();
    let isClosed = false;
    function* endless() {
      try {
        for (let offset = 0; ; offset++) yield { value: 'a', offset };
      } finally {
        isClosed = true;
      }
    }
    job.replayable('log', endless).pipe(totals()).subscribe();
    await job.checkpoint();
    const early = job.get('totals', 'a');
    await nextTask();
    await nextTask();
    await job.close();
    expect(job.get('totals', 'a')).toBeGreaterThan(early);
    expect(statusOf(job).sources.log).toMatchObject({
      events: job.get('totals', 'a'),
      offset: job.get('totals', 'a') - 1,
    });
    expect(isClosed).toBe(true);
  });

  it('stops at the event on which its subscriber leaves', async () => {
    const job = newJob();
    await job
      .replayable('log', numbered(Array(5).fill('a')))
      .pipe(totals(), take(2))
      .forEach(() => {});
    await job.checkpoint();
    expect([job.get('totals', 'a'), statusOf(job).sources.log.offset]).toEqual([2, 1]);
  });

  it('keeps its state over an error, and retry reconnects from the last offset for every subscriber', async () => {
    const job = newJob();
    const replay = (after = -1) =>
      after < 2
        ? concat(
            of({ value: 'a', offset: after + 1 }),
            throwError(() => 'down'),
          )
        : NEVER;
    const total$ = job.replayable('log', replay).pipe(totals());
    const seen = [observe(total$.pipe(retry())), observe(total$.pipe(retry()))];
    await vi.waitFor(() => expect(seen[1].values).toHaveLength(3));
    expect(seen.map(({ values }) => values.map(({ value }) => value))).toEqual([
      [1, 2, 3],
      [1, 2, 3],
    ]);
  });

  it.each([[() => [1]], [() => [{ value: 1 }]], [() => 5], [() => Promise.resolve([])]])(
    'refuses %s',
    async (replay) => {
      await expect(
        newJob()
          .replayable('log', replay)
          .forEach(() => {}),
      ).rejects.toMatchObject({ code: 'INVALID_RESULT' });
    },
  );

  it('counts neither time spent closed nor a backlog as silence', async () => {
    vi.useFakeTimers({ now: 0 });
    const store = memoryStore();
    const run = async (replay) => {
      const job = newJob(store);
      const seen = observe(
        job.replayable('log', replay).pipe(
          withWatermark({ timestamp: (e) => e.ts, advanceAfter: 100 }),
          keyBy((e) => e.key),
          windowBy(tumbling(10), count(), { id: 'w' }),
        ),
      );
      await job.checkpoint();
      return { job, seen };
    };
    await (await run(numbered([at('a@1')]))).job.close();
    vi.advanceTimersByTime(60_000);
    const { seen } = await run(function* () {
      for (const offset of [1, 2]) {
        vi.advanceTimersByTime(1000);
        yield { value: at('a@2'), offset };
      }
      yield { value: at('a@10'), offset: 3 };
    });
    await vi.waitFor(() => expect(seen.completed).toBe(true));
    expect(seen.values.map(describeResult)).toEqual(['a [0,10) = 3']);
  });
});

describe('time in a job', () => {
  it('keeps timers in the checkpoint (case 3)', async () => {
    const control = faulty();
    const first = countingJob(control.store);
    first.push('a@1');
    await first.job.checkpoint();
    const second = countingJob(control.restart());
    second.push('b@10');
    await second.job.ready;
    expect(second.fired()).toEqual(['a [0,10) = 1']);
  });

  it('never lets one fast clock move the stored watermark (case 2)', async () => {
    vi.useFakeTimers({ now: 0 });
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    const store = memoryStore();
    const first = countingJob(store);
    first.push('a@1', 'b@86400000', 'a@2');
    await first.job.close();
    const second = countingJob(store);
    second.push('a@3', 'a@10');
    await second.job.ready;
    expect(second.fired()).toEqual(['a [0,10) = 3']);
    expect(statusOf(second.job).sources.events).toMatchObject({ invalid: 1, watermark: 9 });
    expect(warn.mock.calls).toEqual([[expect.stringContaining('86400000')]]);
  });

  it('counts time spent closed for a live source', async () => {
    vi.useFakeTimers({ now: 0 });
    const store = memoryStore();
    const first = countingJob(store, { watermark: { advanceAfter: 100 } });
    first.push('a@1');
    await first.job.close();
    vi.advanceTimersByTime(100);
    const second = countingJob(store, { watermark: { advanceAfter: 100 } });
    await second.job.ready;
    expect([first.fired(), second.fired()]).toEqual([[], ['a [0,10) = 1']]);
  });

  it('stamps an event that waited for the restore with its arrival', async () => {
    vi.useFakeTimers({ now: 5 });
    const job = newJob();
    const seen = observe(
      job.source('events', concat(of('a'), NEVER)).pipe(
        withProcessingTime(),
        keyBy((e) => e),
        windowBy(tumbling(10), count(), { id: 'w' }),
      ),
    );
    vi.advanceTimersByTime(100);
    await job.ready;
    vi.advanceTimersByTime(1);
    expect(seen.values.map(describeResult)).toEqual(['a [0,10) = 1']);
  });

  it('writes nothing and runs no timer while nothing changes', async () => {
    vi.useFakeTimers({ now: 0 });
    const control = faulty();
    const { push, fired } = countingJob(control.store, {
      checkpointEvery: '1s',
      watermark: { advanceAfter: 100, idleAfter: 200 },
    });
    push('a@1');
    await vi.advanceTimersByTimeAsync(999);
    expect(control.writes).toEqual([]);
    await vi.advanceTimersByTimeAsync(1);
    expect([control.writes.length, vi.getTimerCount(), fired()]).toEqual([1, 0, ['a [0,10) = 1']]);
  });

  it('checkpoints on the interval even if the clock is fixed', async () => {
    const control = faulty();
    vi.useFakeTimers({ toFake: ['Date'] });
    countingJob(control.store, { checkpointEvery: 5 }).push('a@1');
    await expect(
      new Promise((resolve) => (control.beforeWrite = async () => resolve('written'))),
    ).resolves.toBe('written');
  });
});
