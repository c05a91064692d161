import fc from 'fast-check';
import { from, of, Subject } from 'rxjs';
import {
  count,
  createJob,
  lateEvents,
  memoryStore,
  session,
  sliding,
  tumbling,
  windowAll,
  withWatermark,
} from 'tidemark';
import { expect, it } from 'vitest';
import { observe } from '../../test/support/streams.js';

const timed = () => withWatermark({ timestamp: (ts) => ts });

it('keeps what is at or behind the watermark, and lets a window count it', () => {
  const late$ = of(12, 12, 11, 3, 25, 4).pipe(timed(), lateEvents());
  expect(observe(late$).values).toEqual([11, 3, 4]);
  expect(observe(late$.pipe(windowAll(tumbling(10), count()))).values.map(({ value }) => value)).toEqual([
    2, 1,
  ]);
});

it('gives exactly the events that the windows drop', () => {
  const assigners = fc.constantFrom(tumbling(10), sliding(10, 3), sliding(4, 9));
  fc.assert(
    fc.property(fc.array(fc.nat(60)), assigners, fc.nat(8), (times, windows, allowedLateness) => {
      const event$ = from(times).pipe(timed());
      const dropped = [];
      const onLate = ({ value }) => dropped.push(value);
      observe(event$.pipe(windowAll(windows, count(), { allowedLateness, onLate })));
      expect(observe(event$.pipe(lateEvents({ windows, allowedLateness }))).values).toEqual(dropped);
    }),
  );
});

it('judges by the stored watermark after a restart, also an event that came before the restore', async () => {
  const store = memoryStore();
  const run = async (...events) => {
    const job = createJob('test', { store });
    const event$ = new Subject();
    const seen = observe(job.source('events', event$).pipe(timed(), lateEvents()));
    for (const ts of events) event$.next(ts);
    await job.ready;
    await job.close();
    return seen.values;
  };
  expect([await run(10), await run(9, 10)]).toEqual([[], [9]]);
});

it('needs time, and windows that do not merge', () => {
  expect(observe(of(1).pipe(lateEvents())).error).toMatchObject({ code: 'NO_TIME' });
  for (const windows of [session(5), 5, null]) expect(() => lateEvents({ windows })).toThrow(/use onLate/);
});
