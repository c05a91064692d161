import { concat, NEVER, of, Subject } from 'rxjs';
import {
  aggregate,
  count,
  keyBy,
  mean,
  memoryStore,
  reduce,
  toView,
  tumbling,
  union,
  windowBy,
  withWatermark,
} from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { countingJob, faulty, newJob, numbered, statusOf, totals } from '../../../test/support/jobs.js';
import { observe } from '../../../test/support/streams.js';

describe('identity', () => {
  it('runs an operator once for all its subscribers, and continues it on resubscribing', async () => {
    const job = newJob();
    const event$ = new Subject();
    const reducer = vi.fn((a, b) => a + b);
    const build = () =>
      job.source('events', event$).pipe(
        keyBy(() => 'k'),
        reduce(reducer, { id: 'sum' }),
      );
    const sum$ = build();
    const seen = [observe(sum$), observe(sum$)];
    await job.ready;
    event$.next(1);
    event$.next(2);
    for (const { subscription } of seen) subscription.unsubscribe();
    seen.push(observe(build()));
    event$.next(3);
    await job.checkpoint();
    expect(seen.map(({ values }) => values.map(({ value }) => value))).toEqual([[1, 3], [1, 3], [6]]);
    expect(reducer).toHaveBeenCalledTimes(2);
  });

  it('keeps an event whose pipeline left before the restore for the next subscriber', async () => {
    const store = memoryStore();
    const first = countingJob(store);
    first.push('a@1');
    for (const { subscription } of [first.windows, first.totals]) subscription.unsubscribe();
    await first.job.close();
    const second = countingJob(store);
    await second.job.ready;
    expect(second.job.get('totals', 'a')).toBe(1);
  });

  it('gives a late subscriber of a view its rows, and a restored view its rows at once', async () => {
    const store = memoryStore();
    const view = (job, event$) =>
      job.source('events', concat(event$, NEVER)).pipe(totals(), toView({ id: 'view' }));
    const job = newJob(store);
    const view$ = view(job, of('a', 'a'));
    observe(view$);
    await job.checkpoint();
    expect(observe(view$).values).toEqual([[{ key: 'a', value: 2 }]]);
    await job.close();
    const next = newJob(store);
    const seen = observe(view(next, NEVER));
    await next.ready;
    expect(seen.values).toEqual([[{ key: 'a', value: 2 }]]);
  });

  it.each([
    [
      'no id',
      'MISSING_ID',
      /aggregate/,
      (source) =>
        source.pipe(
          keyBy((e) => e),
          aggregate(count()),
        ),
    ],
    [
      'one id twice',
      'DUPLICATE_ID',
      /"same"/,
      (source) => union(source.pipe(totals('same')), source.pipe(totals('same'))),
    ],
    [
      'a second withWatermark',
      'DUPLICATE_ID',
      /own id/,
      (source) => source.pipe(withWatermark({ timestamp: () => 1 }), withWatermark({ timestamp: () => 2 })),
    ],
  ])('refuses %s', async (_, code, message, build) => {
    await expect(build(newJob().source('events', NEVER)).forEach(() => {})).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
  });

  it.each([
    ['another window size', windowBy(tumbling(20), count(), { id: 'windows' })],
    ['another operator', aggregate(count(), { id: 'windows' })],
    [
      'another aggregator',
      windowBy(
        tumbling(10),
        mean((e) => e.ts),
        { id: 'windows' },
      ),
    ],
  ])(
    'refuses state of %s by its id, keeps it, and takes it after a reset of that id',
    async (_, operator) => {
      const store = memoryStore();
      const first = countingJob(store);
      first.push('a@1');
      await first.job.close();

      const job = newJob(store);
      const result$ = job.source('events', NEVER).pipe(
        withWatermark({ timestamp: (e) => e.ts }),
        keyBy((e) => e.key),
        operator,
      );
      await expect(result$.forEach(() => {})).rejects.toMatchObject({
        code: 'STATE_MISMATCH',
        message: expect.stringContaining('"windows"'),
      });
      expect(statusOf(job).operators.windows.entries).toBeGreaterThan(0);
      await job.reset('windows');
      const seen = observe(result$);
      await job.checkpoint();
      expect([
        seen.error,
        statusOf(job).operators.windows.entries,
        statusOf(job).operators.totals.entries,
      ]).toEqual([undefined, 0, 1]);
    },
  );

  it('keeps state that no operator uses, through compactions', async () => {
    const control = faulty();
    const first = countingJob(control.store);
    first.push('a@1');
    await first.job.close();
    const other = newJob(control.store);
    const event$ = new Subject();
    observe(other.source('other', event$).pipe(totals('other')));
    for (let round = 0; round < 100; round++) {
      event$.next('x');
      await other.checkpoint();
    }
    await other.close();
    expect(control.writes.filter(({ method }) => method === 'replace').length).toBeGreaterThan(1);
    const last = countingJob(control.store);
    last.push('a@10');
    await last.job.close();
    expect(last.fired()).toEqual(['a [0,10) = 1']);
  });

  it('refuses an operator that a replayable source has left behind, unless it skips the gap', async () => {
    const job = newJob();
    const log$ = job.replayable('log', numbered(['a', 'b']));
    await log$.pipe(totals('early')).forEach(() => {});
    await expect(log$.pipe(totals('late')).forEach(() => {})).rejects.toMatchObject({
      code: 'SOURCE_GAP',
      message: expect.stringMatching(/"late".*"log"/),
    });
    await log$.pipe(totals('late', { onGap: 'skip' })).forEach(() => {});
    await log$.pipe(totals('early')).forEach(() => {});
    expect(statusOf(job).operators).toMatchObject({ early: { missed: 0 }, late: { missed: 2 } });
  });

  it('counts the live events that an operator misses', async () => {
    const store = memoryStore();
    const first = countingJob(store);
    await first.job.ready;
    first.totals.subscription.unsubscribe();
    first.push('a@1', 'a@2');
    await first.job.close();
    const second = countingJob(store);
    await second.job.ready;
    expect(statusOf(second.job).operators).toMatchObject({ windows: { missed: 0 }, totals: { missed: 2 } });
  });

  it('hands over to a second job of the same name, and counts each event once', async () => {
    const store = memoryStore();
    const event$ = new Subject();
    const start = () => {
      const job = newJob(store);
      return { job, seen: observe(job.source('events', event$).pipe(totals())) };
    };
    const lives = [start()];
    event$.next('a');
    lives.push(start());
    event$.next('a');
    await lives[1].job.ready;
    lives.push(start());
    event$.next('a');
    await lives[2].job.checkpoint();
    expect(
      lives.map(({ seen }) => [seen.values.map(({ value }) => value), seen.error?.code, seen.completed]),
    ).toEqual([
      [[1], 'JOB_REPLACED', false],
      [[2], 'JOB_REPLACED', false],
      [[3], undefined, false],
    ]);
  });

  it('lets jobs of one name in different stores run side by side', async () => {
    const jobs = [countingJob(memoryStore()), countingJob(memoryStore())];
    await Promise.all(jobs.map(({ job }) => job.checkpoint()));
    expect(jobs.map(({ job }) => statusOf(job).phase)).toEqual(['running', 'running']);
  });
});
