import fc from 'fast-check';
import { of, range, take, tap } from 'rxjs';
import { sortByTime, withWatermark } from 'tidemark';
import { record } from 'tidemark/testing';
import { expect, it, vi } from 'vitest';
import { restartable } from '../../../test/support/restartable.js';

it('emits a stable sort of the events ahead of the watermark, as it reaches them, through restarts', async () => {
  const step = fc.record({
    ahead: fc.integer({ min: -1, max: 6 }),
    advance: fc.nat(2),
    restarts: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 15 }), async (steps) => {
      const late = [];
      const sort = sortByTime({ id: 's', onLate: (n) => late.push(n) });
      const running = await restartable((event$) => event$.pipe(sort));
      const onTime = [];
      let watermark = 0;
      running.left.watermark(watermark);
      for (const [value, { ahead, advance, restarts }] of steps.entries()) {
        if (ahead > 0) onTime.push({ value, timestamp: watermark + ahead });
        running.left.push(value, watermark + ahead);
        running.left.watermark((watermark += advance));
        if (restarts) await running.restart();
        onTime.sort((a, b) => a.timestamp - b.timestamp);
        expect(running.events).toEqual(onTime.filter(({ timestamp }) => timestamp <= watermark));
      }
      running.left.end();
      await running.job.close();
      expect(running.events).toEqual(onTime);
      expect(late).toEqual([...steps.keys()].filter((n) => steps[n].ahead <= 0));
    }),
    { numRuns: 20 },
  );
});

it('warns once of late events that nobody takes', () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const output = record(of(5, 4, 3).pipe(withWatermark({ timestamp: (t) => t }), sortByTime()));
  expect(output).toMatchObject({ values: [5], completed: true });
  expect(warn).toHaveBeenCalledOnce();
});

it('stops a synchronous source when the subscriber leaves', () => {
  const read = vi.fn();
  record(range(100).pipe(tap(read), withWatermark({ timestamp: (t) => t }), sortByTime(), take(1)));
  expect(read).toHaveBeenCalledTimes(2);
});

it('needs event time', () => {
  expect(record(of(1).pipe(sortByTime())).error.code).toBe('NO_TIME');
});
