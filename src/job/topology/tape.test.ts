import { Subject } from 'rxjs';
import { aggregate, count, createJob, keyBy, tumbling, windowBy, withWatermark } from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { countingJob, faulty } from '../../../test/support/jobs.js';
import { at, describeResult, observe } from '../../../test/support/streams.js';

/** A job whose inbox has a@2, a@3 and b@10, and the ways to subscribe each of the pipelines that stored it. */
async function reopened(hadCheckpoint) {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const control = faulty();
  const first = countingJob(control.store);
  if (hadCheckpoint) await first.job.checkpoint();
  first.push('a@2', 'a@3', 'b@10');
  control.beforeWrite = () => Promise.reject(new Error('full'));
  await first.job.close().catch(() => {});

  const job = createJob('test', { store: control.inner });
  const event$ = new Subject();
  const keyed$ = job.source('events', event$).pipe(
    withWatermark({ timestamp: (e) => e.ts }),
    keyBy((e) => e.key),
  );
  return {
    job,
    keyed$,
    push: (event) => event$.next(at(event)),
    totals: () => observe(keyed$.pipe(aggregate(count(), { id: 'totals' }))),
    windows: () => observe(keyed$.pipe(windowBy(tumbling(10), count(), { id: 'windows' }))),
  };
}

describe.each([true, false])(
  'a pipeline that is subscribed after the restore (checkpointed: %s)',
  (hadCheckpoint) => {
    it("gets the inbox's events, and no other pipeline gets them twice", async () => {
      const { job, keyed$, push, totals, windows } = await reopened(hadCheckpoint);
      totals();
      await job.checkpoint();
      const plain = observe(keyed$);
      await job.checkpoint();
      const late = windows();
      push('b@20');
      await job.checkpoint();
      expect(late.values.map(describeResult)).toEqual(['a [0,10) = 2', 'b [10,20) = 1']);
      expect([job.get('totals', 'a'), job.get('totals', 'b'), plain.values.length]).toEqual([2, 2, 1]);
      expect(job.status.operators.windows).toMatchObject({ missed: 0, late: 0 });
    });

    it('gets them once, though the first has left, and both come back together', async () => {
      const { job, totals, windows } = await reopened(hadCheckpoint);
      const results = [];
      for (const subscribe of [[windows], [windows, totals], [totals, windows]]) {
        const seen = subscribe.map((each) => each());
        await job.checkpoint();
        results.push(seen.map(({ values }) => values.length));
        for (const { subscription } of seen) subscription.unsubscribe();
      }
      expect([results, job.get('totals', 'a')]).toEqual([[[1], [0, 3], [0, 0]], 2]);
    });

    it('gets none after a reset', async () => {
      const { job, totals, windows } = await reopened(hadCheckpoint);
      windows();
      await job.reset();
      totals();
      await job.checkpoint();
      expect(job.get('totals', 'a')).toBeUndefined();
    });
  },
);
