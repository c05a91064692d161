import { Subject } from 'rxjs';
import { collect, count, createJob, keyBy, memoryStore, trailing, withWatermark } from 'tidemark';
import { record } from 'tidemark/testing';
import { expect, it, vi } from 'vitest';

/** The answers without a job, and in one. The clock is set to each event's time. */
async function bothWays(metrics, events, time) {
  vi.useFakeTimers();
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const job = createJob('test', { store: memoryStore() });
  const event$ = new Subject();
  const answers = (source$, options) =>
    record(
      source$.pipe(
        withWatermark({ timestamp: (event) => event.ts, ...time }),
        keyBy((event) => event.key),
        trailing(metrics, options),
      ),
    );
  const outputs = [answers(event$), answers(job.source('events', event$), { id: 'recent' })];
  await job.ready;
  for (const event of events) {
    vi.setSystemTime(event.ts);
    event$.next(event);
  }
  await job.close();
  return outputs.map(({ values }) => values.map(({ value }) => value));
}

it('does not bring an expired bucket back when event time starts again', async () => {
  const start = 1.7e12;
  const events = [
    { key: 'a', ts: 0 },
    { key: 'a', ts: 500 },
    { key: 'a', ts: 900 },
    // `a` is swept here, and not again until its newest bucket has expired.
    { key: 'b', ts: 1001 },
    // The rewind takes time on to 1501, and so frees the bucket at 500.
    { key: 'b', ts: 499 },
    { key: 'a', ts: 950 },
  ].map(({ key, ts }) => ({ key, ts: start + ts }));
  const metrics = { n: { span: 1000, of: count() }, all: { span: 1000, of: collect() } };
  const [alone, inJob] = await bothWays(metrics, events, { maxAhead: 100 });
  expect(alone.at(-1).n).toBe(2);
  expect(alone).toEqual(inJob);
});
