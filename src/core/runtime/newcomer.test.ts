import { defer, retry, share, Subject } from 'rxjs';
import {
  count,
  createJob,
  mapAsync,
  memoryStore,
  tumbling,
  union,
  windowAll,
  withProcessingTime,
  withWatermark,
} from 'tidemark';
import { record } from 'tidemark/testing';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { observe } from '../../../test/support/streams.js';

const timed = (options = {}) => withWatermark({ timestamp: Number, ...options });
const counts = (seen) => seen.values.map(({ value }) => value);
const newJob = () => createJob('test', { store: memoryStore(), checkpointEvery: Infinity });

beforeEach(() => {
  vi.useFakeTimers({ now: 0 });
});

describe.each([
  ['an operator of a job', (source) => source],
  ['a mapAsync', mapAsync((ts) => ts, { id: 'calls' })],
  ['a share', share()],
  ['a shared union', (source) => union(source).pipe(share())],
])('a later subscriber of %s', (_, step) => {
  async function running() {
    const job = newJob();
    const event$ = new Subject();
    const shared$ = job.source('events', event$).pipe(timed({ idleAfter: 50 }), step);
    shared$.subscribe();
    event$.next(100);
    await job.drain();
    await vi.advanceTimersByTimeAsync(50);
    return { job, shared$ };
  }

  it('learns its watermark, and that it is idle', async () => {
    const { job, shared$ } = await running();
    const output = record(shared$);
    await job.checkpoint();
    expect(output).toMatchObject({ watermarks: [99], idle: true });
    await job.close();
  });

  it('learns nothing from before a reset', async () => {
    const { job, shared$ } = await running();
    await job.reset();
    const output = record(shared$);
    await job.checkpoint();
    expect(output).toMatchObject({ watermarks: [], idle: false });
    await job.close();
  });
});

describe('outside a job', () => {
  it('an input that was idle holds a union back again after a retry', () => {
    let left$ = new Subject();
    const right$ = new Subject();
    const output = record(
      union(defer(() => left$).pipe(timed({ idleAfter: 50 }), retry()), right$.pipe(timed())),
    );
    vi.advanceTimersByTime(50);
    const broken$ = left$;
    left$ = new Subject();
    broken$.error(new Error('lost'));
    left$.next(5);
    right$.next(100);
    expect(output.watermarks).toEqual([4]);
  });

  it("a shared clock closes a window that another input's event has opened", () => {
    const clock$ = new Subject().pipe(withProcessingTime(), share());
    const event$ = new Subject();
    clock$.subscribe();
    const seen = observe(
      union(clock$, event$.pipe(withProcessingTime())).pipe(windowAll(tumbling(10), count())),
    );
    event$.next('x');
    vi.advanceTimersByTime(10);
    expect(counts(seen)).toEqual([1]);
  });
});
