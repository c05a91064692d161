import { NEVER, Subject } from 'rxjs';
import {
  count,
  createJob,
  mapAsync,
  memoryStore,
  processEvents,
  tumbling,
  union,
  windowAll,
  withProcessingTime,
  withWatermark,
} from 'tidemark';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { observe } from '../../../test/support/streams.js';

beforeEach(() => {
  vi.useFakeTimers({ now: 0 });
});

describe('time that runs on with the clock', () => {
  it('fires a timer that was set in the past, and those after it', () => {
    const event$ = new Subject();
    const seen = observe(
      event$.pipe(
        withProcessingTime(),
        processEvents({
          onEvent: (_, { timers }) => [-5, 20].forEach((time) => timers.set(time)),
          onTimer: ({ time }) => [time],
        }),
      ),
    );
    event$.next('x');
    vi.advanceTimersByTime(21);
    expect([seen.values, vi.getTimerCount()]).toEqual([[-5, 20], 0]);
  });

  it.each([
    [
      'a silent input',
      (timed$, job) => union(timed$, job.source('silent', NEVER).pipe(withWatermark({ timestamp: Number }))),
    ],
    [
      'a call that hangs',
      (timed$) => timed$.pipe(mapAsync((ts) => (ts === 1 ? ts : new Promise(() => {})), { id: 'calls' })),
    ],
  ])('closes the windows of one pipeline while %s holds another back', async (_, held) => {
    const job = createJob('test', { store: memoryStore(), checkpointEvery: Infinity });
    const event$ = new Subject();
    const timed$ = job.source('events', event$).pipe(withWatermark({ timestamp: Number, advanceAfter: 5 }));
    const stuck = observe(held(timed$, job).pipe(windowAll(tumbling(10), count(), { id: 'stuck' })));
    const free = observe(timed$.pipe(windowAll(tumbling(100), count(), { id: 'free' })));
    await job.ready;
    event$.next(1);
    event$.next(2);
    await vi.advanceTimersByTimeAsync(200);
    expect([stuck.values, free.values.map(({ value }) => value), vi.getTimerCount()]).toEqual([[], [2], 0]);
    await job.close();
  });
});
