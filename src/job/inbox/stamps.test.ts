import fc from 'fast-check';
import { filter, Subject } from 'rxjs';
import { keyBy, keyedProcess, memoryStore } from 'tidemark';
import { expect, it, vi } from 'vitest';
import { newJob, totals } from '../../../test/support/jobs.js';
import { observe } from '../../../test/support/streams.js';

/** Gives the time of each event that `asks`. A `'poison'` fails the job, which leaves its events in the inbox. */
async function start(store) {
  const job = newJob(store);
  const event$ = new Subject();
  const onEvent = (event, context) => {
    if (event === 'poison') throw new Error('poisoned');
    return [context.now];
  };
  const seen = observe(
    job.source('events', event$).pipe(
      filter((event) => event !== 'quiet'),
      keyBy(() => null),
      keyedProcess({ onEvent }, { id: 'times' }),
    ),
  );
  await job.ready;
  return { job, event$, times: () => seen.values.map(({ value }) => value) };
}

it('gives an operator the exact arrival of an event, and the same again from the inbox', async () => {
  const step = fc.record({
    event: fc.constantFrom('quiet', 'quiet', 'asks'),
    wait: fc.nat(2),
    endsTask: fc.constantFrom(false, false, true),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(step), async (steps) => {
      vi.useFakeTimers({ now: 0 });
      const store = memoryStore();
      const first = await start(store);
      const expected = [];
      for (const { event, wait, endsTask } of steps) {
        vi.advanceTimersByTime(wait);
        if (event === 'asks') expected.push(Date.now());
        first.event$.next(event);
        if (endsTask) await Promise.resolve();
      }
      first.event$.next('poison');
      await first.job.close().catch(() => {});
      vi.advanceTimersByTime(100);
      const second = await start(store);
      await second.job.close();
      expect([first.times(), second.times()]).toEqual([expected, expected]);
    }),
  );
});

it('reads the clock only for the first event of a task, if no operator asks', async () => {
  const job = newJob();
  const event$ = new Subject();
  observe(job.source('events', event$).pipe(totals()));
  await job.ready;
  event$.next('a');
  const now = vi.spyOn(Date, 'now');
  for (let pushed = 0; pushed < 1000; pushed++) event$.next('a');
  expect([now.mock.calls.length, job.get('totals', 'a')]).toEqual([0, 1001]);
  now.mockRestore();
});
