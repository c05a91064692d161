import { mock } from 'node:test';
import { map, NEVER, Subject } from 'rxjs';
import { TestScheduler } from 'rxjs/testing';
import { count, createJob, memoryStore, tumbling, windowAll, withWatermark } from 'tidemark';
import { record } from 'tidemark/testing';
import { beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { countingJob, faulty } from '../../../test/support/jobs.js';

const DAY = 86_400_000;
const timed = (options) => withWatermark({ timestamp: (ts) => ts, ...options });
const step = (millis) => vi.setSystemTime(Date.now() + millis);

/** Counts in windows of `size`, with `advanceAfter: 100`, on a source of that kind. */
async function counting(kind, size) {
  const event$ = new Subject();
  const job = kind === 'plain' ? undefined : createJob('test', { store: memoryStore() });
  onTestFinished(() => job?.close());
  const source$ =
    kind === 'replayable'
      ? job.replayable('s', () => event$.pipe(map((value, offset) => ({ value, offset }))))
      : (job?.source('s', event$) ?? event$);
  const late = [];
  const options = { id: job && 'w', onLate: ({ value }) => late.push(value) };
  const counts = [];
  source$
    .pipe(timed({ advanceAfter: 100 }), windowAll(tumbling(size), count(), options))
    .subscribe(({ value }) => counts.push(value));
  await job?.ready;
  return { event$, counts, late };
}

beforeEach(() => void vi.useFakeTimers({ now: 10 * DAY }));

describe('a late event', () => {
  describe.each(['plain', 'live', 'replayable'])('of a %s source', (kind) => {
    it.each([[[500]], [[1050]], [[1040, 1050, 500]]])('does not hold time up: %j', async (late) => {
      const { event$, counts } = await counting(kind, 10_000);
      event$.next(1000);
      vi.advanceTimersByTime(8000);
      for (const ts of late) event$.next(ts);
      vi.advanceTimersByTime(999);
      expect(counts).toEqual([]);
      vi.advanceTimersByTime(1);
      expect(counts).toEqual([1 + late.length]);
    });
  });

  it('does not put the silence off, however many follow it', async () => {
    const { event$, counts } = await counting('plain', 1000);
    event$.next(1500);
    for (let ts = 0; ts < 10; ts++) {
      event$.next(ts);
      vi.advanceTimersByTime(50);
    }
    expect(counts).toEqual([1]);
  });

  it.each([50, 500])('is waited for if its sender has paused, and then sends every %i ms', async (gap) => {
    const { event$, late } = await counting('plain', 10);
    event$.next(0);
    vi.advanceTimersByTime(2000);
    for (let ts = gap; ts <= 10_000; ts += gap) {
      event$.next(ts);
      vi.advanceTimersByTime(gap);
    }
    expect(Math.max(...late)).toBeLessThanOrEqual(3000);
  });

  it('ends idleness', () => {
    const event$ = new Subject();
    const output = record(event$.pipe(timed({ idleAfter: 100, advanceAfter: 50 })));
    event$.next(1000);
    vi.advanceTimersByTime(100);
    expect(output.idle).toBe(true);
    event$.next(5);
    vi.advanceTimersByTime(99);
    expect(output.idle).toBe(false);
    vi.advanceTimersByTime(1);
    expect(output.idle).toBe(true);
  });
});

describe.each([DAY, -DAY])('a step of the wall clock by %i ms', (millis) => {
  it.each(['plain', 'live', 'replayable'])('is no silence of a %s source, and delays none', async (kind) => {
    const { event$, counts, late } = await counting(kind, 1000);
    event$.next(1);
    step(millis);
    vi.advanceTimersByTime(99);
    event$.next(100);
    vi.advanceTimersByTime(500);
    step(millis);
    vi.advanceTimersByTime(399);
    expect(counts).toEqual([]);
    vi.advanceTimersByTime(1);
    expect([counts, late]).toEqual([[2], []]);
  });

  it('moves neither idleAfter nor the ticks of a generator', () => {
    const onTick = vi.fn();
    const output = record(NEVER.pipe(timed({ idleAfter: 100, generator: { onTick, every: 30 } })));
    step(millis);
    vi.advanceTimersByTime(99);
    expect([output.idle, onTick.mock.calls.length]).toEqual([false, 3]);
    vi.advanceTimersByTime(1);
    expect(output.idle).toBe(true);
  });

  it('does not count towards the time for which a job was closed', async () => {
    const store = memoryStore();
    const watermark = { advanceAfter: 100 };
    const first = countingJob(store, { watermark });
    first.push('a@1');
    await first.job.checkpoint();
    step(millis);
    await first.job.close();
    vi.advanceTimersByTime(50);
    const second = countingJob(store, { watermark });
    await second.job.ready;
    vi.advanceTimersByTime(49);
    expect(second.fired()).toEqual([]);
    vi.advanceTimersByTime(1);
    expect(second.fired()).toEqual(['a [0,10) = 1']);
    await second.job.close();
  });
});

it('is measured between the arrivals of events that had to wait', async () => {
  const { job, push, fired } = countingJob(faulty().store, { watermark: { advanceAfter: 100 } });
  push('a@1');
  vi.advanceTimersByTime(99);
  push('a@2');
  vi.advanceTimersByTime(100);
  push('a@3', 'a@105');
  vi.advanceTimersByTime(5000);
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  await job.ready;
  expect(fired()).toEqual(['a [0,10) = 2', 'a [100,110) = 1']);
  await job.close();
});

it('goes on from the watermark after a restart of a replayable source', async () => {
  const store = memoryStore();
  const run = async (...events) => {
    const job = createJob('test', { store });
    const event$ = new Subject();
    const time$ = job.replayable('s', () => event$).pipe(timed({ advanceAfter: 100 }));
    record(time$.pipe(windowAll(tumbling(900), count(), { id: 'short' })));
    const { values } = record(time$.pipe(windowAll(tumbling(1500), count(), { id: 'long' })));
    await job.ready;
    for (const value of events) event$.next({ value, offset: value });
    vi.advanceTimersByTime(900);
    await job.close();
    return values.length;
  };
  expect([await run(0), await run()]).toEqual([0, 1]);
});

describe('tests can drive it', () => {
  it.each([true, false])('with marbles, while the timers are real: %s', (isReal) => {
    if (isReal) vi.useRealTimers();
    else vi.useFakeTimers({ now: 0 });
    new TestScheduler((actual, expected) => expect(actual).toEqual(expected)).run(
      ({ hot, expectObservable }) => {
        const count$ = hot('a 49ms b', { a: 1, b: 2 }).pipe(
          timed({ advanceAfter: 100 }),
          windowAll(tumbling(10), count()),
          map(({ value }) => value),
        );
        expectObservable(count$).toBe('150ms c', { c: 2 });
      },
    );
  });

  it('with fake timers that leave performance alone', async () => {
    vi.useRealTimers();
    vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
    const { event$, counts } = await counting('plain', 10);
    event$.next(1);
    vi.advanceTimersByTime(50);
    event$.next(2);
    vi.advanceTimersByTime(99);
    expect(counts).toEqual([]);
    vi.advanceTimersByTime(1);
    expect(counts).toEqual([2]);
  });

  it("with the mock timers of Node's test runner", async () => {
    vi.useRealTimers();
    mock.timers.enable({ apis: ['Date', 'setInterval'] });
    onTestFinished(() => mock.timers.reset());
    const { event$, counts } = await counting('plain', 10);
    event$.next(1);
    mock.timers.tick(99);
    expect(counts).toEqual([]);
    mock.timers.tick(1);
    expect(counts).toEqual([1]);
  });

  it('with a wall clock that is fixed', async () => {
    vi.spyOn(Date, 'now').mockReturnValue(DAY);
    const { event$, counts } = await counting('plain', 10);
    for (let ts = 0; ts < 10; ts++) {
      event$.next(ts);
      vi.advanceTimersByTime(60);
    }
    expect(counts).toEqual([]);
    vi.advanceTimersByTime(140);
    expect(counts).toEqual([10]);
  });
});
