import { of, Subject } from 'rxjs';
import { aggregate, count, createJob, keyBy, memoryStore, toView, withWatermark } from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { countingJob, faulty, statusOf } from '../../test/support/jobs.js';
import { observe } from '../../test/support/streams.js';

const byValue = keyBy((value) => value);

describe.each([
  ['MISSING_ID', [aggregate(count())]],
  ['MISSING_ID', [aggregate(count()), toView({ id: 'view' })]],
  ['DUPLICATE_ID', [aggregate(count(), { id: 'a' }), toView({ id: 'a' })]],
])('a pipeline that is refused with %s', (code, steps) => {
  it.each([
    ['live', (job) => job.source('events', of(1))],
    ['replayable', (job) => job.replayable('events', () => [{ value: 1, offset: 1 }])],
  ])('gets the error and reads nothing, though its %s source would end at once', async (_, source) => {
    const job = createJob('test', { store: memoryStore() });
    const seen = observe(source(job).pipe(byValue, ...steps));
    await job.close();
    await vi.waitFor(() => expect(seen.error).toMatchObject({ code }));
    expect(statusOf(job).sources.events?.events ?? 0).toBe(0);
  });
});

it('warns once of a failing store, unless the status has a subscriber', async () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const control = faulty();
  const { job, push } = countingJob(control.store);
  await job.ready;
  const outage = async () => {
    control.failure = new Error('disk full');
    push('a@1');
    for (let attempt = 0; attempt < 2; attempt++) await expect(job.checkpoint()).rejects.toThrow('disk full');
    control.failure = undefined;
    await job.checkpoint();
  };
  await outage();
  observe(job.status$);
  await outage();
  expect(warn.mock.calls).toEqual([[expect.stringContaining('disk full')]]);
});

it('expires what was stored before there was a ttl or a keep', async () => {
  const store = memoryStore();
  async function run(span, times) {
    const job = createJob('test', { store });
    const time$ = new Subject();
    const seen = observe(
      job
        .source('events', time$)
        .pipe(
          withWatermark({ timestamp: (time) => time }),
          byValue,
          aggregate(count(), { id: 'counts', ttl: span }),
          toView({ id: 'view', keep: span }),
        ),
    );
    for (const time of times) time$.next(time);
    await job.close();
    return [seen.values.at(-1).map(({ key }) => key), statusOf(job).operators.counts.keys];
  }
  expect(await run(undefined, [1, 100])).toEqual([[1, 100], 2]);
  expect(await run(10, [109])).toEqual([[1, 100, 109], 3]);
  expect(await run(10, [110])).toEqual([[109, 110], 2]);
});
