import { of, Subject } from 'rxjs';
import { createJob, keyBy, memoryStore, toView, toWatermarks, union, withWatermark } from 'tidemark';
import { expect, it, vi } from 'vitest';
import { observe } from '../../../test/support/streams.js';

const timed = (options?) => withWatermark({ timestamp: (ts) => ts, ...options });

it('emits each rise, but not the end of the input', () => {
  expect(observe(of(10, 8, 12).pipe(timed(), toWatermarks()))).toMatchObject({
    values: [9, 11],
    completed: true,
  });
  expect(
    observe(union(of(10, 20).pipe(timed()), of(5, 15).pipe(timed())).pipe(toWatermarks())).values,
  ).toEqual([4, 14]);
});

it('keeps step with time that runs on with the clock', () => {
  vi.useFakeTimers({ now: 0 });
  const event$ = new Subject();
  const seen = observe(event$.pipe(timed({ advanceAfter: 100 }), toWatermarks({ every: 500 })));
  vi.advanceTimersByTime(1000);
  event$.next(1);
  vi.advanceTimersByTime(1100);
  seen.subscription.unsubscribe();
  expect([seen.values, vi.getTimerCount()]).toEqual([[0, 100, 600, 1100], 0]);
});

it('starts from the stored watermark in a job, and can be put in a view', async () => {
  const store = memoryStore();
  const run = async (...events) => {
    const job = createJob('test', { store });
    const event$ = new Subject();
    const watermark$ = job.source('events', event$).pipe(timed(), toWatermarks());
    const seen = observe(watermark$);
    const view = observe(
      watermark$.pipe(
        keyBy(() => null),
        toView({ id: 'view' }),
      ),
    );
    await job.ready;
    for (const ts of events) event$.next(ts);
    await job.close();
    return [seen.values, view.values.at(-1)[0].value];
  };
  expect(await run(10)).toEqual([[9], 9]);
  expect(await run(5, 20)).toEqual([[9, 19], 19]);
});

it('needs time', () => {
  expect(observe(of(1).pipe(toWatermarks())).error).toMatchObject({ code: 'NO_TIME' });
});
