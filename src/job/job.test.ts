import {
  defer,
  delay,
  from,
  interval,
  merge,
  mergeMap,
  NEVER,
  of,
  startWith,
  Subject,
  takeUntil,
} from 'rxjs';
import {
  aggregate,
  collect,
  combine,
  count,
  createJob,
  keyBy,
  memoryStore,
  sum,
  tumbling,
  union,
  windowBy,
  withWatermark,
} from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { countingJob, faulty, newJob, numbered, statusOf, totals } from '../../test/support/jobs.js';
import { at, describeResult, observe } from '../../test/support/streams.js';
import { nextTask } from '../common/slices.js';

describe('starting', () => {
  it('touches no storage and starts no timer until something subscribes', async () => {
    vi.useFakeTimers();
    const store = { ...memoryStore(), open: vi.fn(), inbox: vi.fn() };
    const job = createJob('test', { store });
    job.source('events', NEVER).pipe(totals());
    expect(statusOf(job).phase).toBe('idle');
    await job.close();
    expect([store.open.mock.calls, store.inbox.mock.calls, vi.getTimerCount()]).toEqual([[], [], 0]);
  });

  it('handles events that come before the restore in order, on the restored state', async () => {
    const store = memoryStore();
    const first = countingJob(store);
    first.push('a@1');
    await first.job.close();
    const second = countingJob(store);
    second.push('a@2', 'b@3', 'a@10');
    expect(second.totals.values).toEqual([]);
    await second.job.ready;
    expect(second.totals.values.map(({ key, value }) => key + value)).toEqual(['a2', 'b1', 'a3']);
    expect(second.fired()).toEqual(['a [0,10) = 2', 'b [0,10) = 1']);
  });

  it.each([false, true])(
    'shows a synchronous source to every pipeline of the tick (restored: %s)',
    async (isRestored) => {
      const job = newJob();
      if (isRestored) await job.ready;
      const live$ = job.source('live', of('a', 'a'));
      const log$ = job.replayable('log', numbered(['a', 'a']));
      const seen = [live$, live$, log$, log$].map((source, index) =>
        observe(source.pipe(totals(`t${index}`))),
      );
      await expect.poll(() => seen.map(({ values }) => values.at(-1)?.value)).toEqual([2, 2, 2, 2]);
    },
  );

  it('needs no timer for ready, checkpoint, drain or close', async () => {
    vi.useFakeTimers();
    const job = createJob('test', { store: memoryStore() });
    const keys = Array.from({ length: 50_000 }, (_, index) => `key ${index}`);
    observe(job.source('events', from(keys)).pipe(totals()));
    await job.ready;
    await job.checkpoint();
    await job.drain();
    await job.close();
    expect([job.get('totals', 'key 49999'), vi.getTimerCount()]).toEqual([1, 0]);
  });

  it('handles an event that a subscriber pushes after the current one', async () => {
    const job = newJob();
    const event$ = new Subject();
    const source = job.source('events', event$);
    const order = [];
    source
      .pipe(totals('first'))
      .subscribe(({ key }) => (order.push(`first ${key}`), key === 'a' && event$.next('b')));
    source.pipe(totals('second')).subscribe(({ key }) => order.push(`second ${key}`));
    await job.ready;
    event$.next('a');
    expect(order).toEqual(['first a', 'second a', 'first b', 'second b']);
  });
});

describe('ending', () => {
  it('fires nothing on completion, takeUntil, unsubscribing or close', async () => {
    const store = memoryStore();
    const stop$ = new Subject();
    const endings = [
      ({ event$ }) => event$.complete(),
      () => stop$.next(0),
      ({ seen }) => seen.subscription.unsubscribe(),
      () => {},
    ];
    for (const end of endings) {
      const job = newJob(store);
      const event$ = new Subject();
      const seen = observe(
        job.source('events', event$).pipe(
          withWatermark({ timestamp: (e) => e.ts }),
          takeUntil(stop$),
          keyBy((e) => e.key),
          windowBy(tumbling(10), count(), { id: 'windows' }),
        ),
      );
      await job.ready;
      event$.next(at('a@1'));
      end({ event$, seen });
      await job.close();
      expect([seen.values, seen.error]).toEqual([[], undefined]);
    }
    const last = countingJob(store);
    last.push('a@10');
    await last.job.close();
    expect([last.fired(), last.windows.completed]).toEqual([['a [0,10) = 4'], true]);
  });

  it('fires what is open on a flush, and then refuses input until a reset', async () => {
    const store = memoryStore();
    const options = { source: { onEnd: 'flush' } };
    const first = countingJob(store, options);
    first.push('a@1');
    first.event$.complete();
    await first.job.close();
    expect(first.fired()).toEqual(['a [0,10) = 1']);

    const second = countingJob(store, options);
    second.push('a@2');
    await second.job.reset();
    expect(second.windows.error).toMatchObject({ code: 'SOURCE_ENDED' });
    await second.job.close();

    const third = countingJob(store, options);
    third.push('a@3', 'a@10');
    await third.job.close();
    expect(third.fired()).toEqual(['a [0,10) = 1']);
  });

  it('does not wait for an input of a union that has ended (case 4)', async () => {
    const job = newJob();
    const [left, right] = [new Subject(), new Subject()];
    const timed = (id, event$) => job.source(id, event$).pipe(withWatermark({ timestamp: (e) => e.ts }));
    const seen = observe(
      union(timed('left', left), timed('right', right)).pipe(
        keyBy((e) => e.key),
        windowBy(tumbling(10), count(), { id: 'w' }),
      ),
    );
    await job.ready;
    for (const event of ['a@1', 'a@10']) right.next(at(event));
    left.complete();
    expect(seen.values).toEqual([]);
    right.next(at('a@11'));
    expect(seen.values.map(describeResult)).toEqual(['a [0,10) = 1']);
  });

  it('refuses work once closed', async () => {
    const job = newJob();
    await Promise.all([job.ready, job.close(), job.close()]);
    await expect(job.checkpoint()).rejects.toMatchObject({ code: 'JOB_CLOSED' });
    await expect(job.source('events', NEVER).forEach(() => {})).rejects.toMatchObject({ code: 'JOB_CLOSED' });
  });
});

describe('job.get', () => {
  it('says why it has no answer', async () => {
    const { job, push } = countingJob(memoryStore());
    push('__proto__@1', '@1');
    expect(() => job.get('totals', 'a')).toThrow(expect.objectContaining({ code: 'NOT_READY' }));
    await job.ready;
    expect(['__proto__', '', 'constructor'].map((key) => job.get('totals', key))).toEqual([1, 1, undefined]);
    for (const id of ['windows', 'nothing'])
      expect(() => job.get(id, 'a')).toThrow(expect.objectContaining({ code: 'UNKNOWN_ID' }));
    expect(() => job.get('totals', undefined)).toThrow(expect.objectContaining({ code: 'INVALID_KEY' }));
  });
});

describe('checkpoints', () => {
  it('hold only what changed, and only the new items of a list', async () => {
    const control = faulty();
    const job = newJob(control.store);
    const event$ = new Subject();
    const source = job.source('events', event$);
    observe(source.pipe(totals()));
    observe(
      source.pipe(
        keyBy(() => 'all'),
        aggregate(collect(), { id: 'list' }),
      ),
    );
    observe(
      source.pipe(
        keyBy(() => 'all'),
        aggregate(combine({ count: count(), list: collect() }), { id: 'combined' }),
      ),
    );
    for (let index = 0; index < 3000; index++) event$.next(`key ${index}`);
    await job.checkpoint();
    event$.next('key 7');
    await job.checkpoint();
    await job.checkpoint();
    expect(control.writes.map(({ bytes }) => (bytes > 50_000 ? 'large' : bytes < 1000 && 'small'))).toEqual([
      'large',
      'small',
    ]);
  });

  it('is one cut, though events come while it is encoded in slices', async () => {
    const control = faulty();
    const start = (store, event$) => {
      const job = newJob(store);
      const source = job.source('events', event$);
      source.pipe(totals('first')).subscribe();
      source
        .pipe(
          keyBy((key) => key),
          aggregate(
            sum(() => 1),
            { id: 'second' },
          ),
        )
        .subscribe();
      return job;
    };
    const event$ = new Subject();
    const job = start(control.store, event$);
    for (let index = 0; index < 60_000; index++) event$.next(`key ${index}`);
    await job.ready;
    let isDone = false;
    void job.checkpoint().then(() => (isDone = true));
    let pushed = 0;
    for (; !isDone; await nextTask()) event$.next(`key ${pushed++ && 0}`);
    const restored = start(control.restart(), NEVER);
    await restored.ready;
    expect(pushed).toBeGreaterThan(3);
    expect(job.get('second', 'key 0')).toBe(1 + pushed);
    expect(restored.get('second', 'key 0')).toBe(restored.get('first', 'key 0'));
    expect(restored.get('first', 'key 0')).toBe(statusOf(restored).sources.events.events - 59_999);
  });
});

describe('bad input', () => {
  it.each([
    [() => createJob(''), /name/],
    [() => createJob('a', { store: memoryStore }), /store/],
    [() => createJob('a', { checkpointEvery: '1 s' }), /checkpointEvery/],
    [() => createJob('a', { tabs: 'all' }), /tabs/],
    [() => createJob('a', { version: 0 }), /version/],
    [() => createJob('a', { stores: 1 }), /"stores"/],
    [() => createJob('a', { codec: { A: {} } }), /codec.A/],
    [() => newJob().source('a', [1]), /event\$/],
    [() => newJob().source('a', NEVER, { onEnd: 'fire' }), /onEnd/],
    [() => newJob(undefined, { tabs: 'shared' }).source('a', NEVER), /scope/],
    [() => newJob().replayable('a', [1]), /replay/],
  ])('throws at once for %s', (build, message) => {
    expect(build).toThrow(
      expect.objectContaining({ code: 'INVALID_OPTION', message: expect.stringMatching(message) }),
    );
  });

  it('refuses a live event that is not plain data on arrival, and keeps those before it', async () => {
    const { job, event$, push, totals: seen } = countingJob(memoryStore());
    push('a@1');
    event$.next({ key: 'a', ts: 2, cause: [new Event('click')] });
    await job.checkpoint();
    expect(seen.error).toMatchObject({
      code: 'UNSTORABLE',
      message: expect.stringMatching(/"events".*value\.cause\[0\] is an instance of Event/),
    });
    expect(job.get('totals', 'a')).toBe(1);
  });

  it('names the cure when a value has lost its job', async () => {
    const lose = [
      (source) => defer(() => source),
      delay(1),
      startWith(0),
      mergeMap(async (e) => e),
      (source) => merge(source, NEVER),
    ];
    for (const step of lose) {
      const result$ = newJob().source('events', interval(1)).pipe(step, totals());
      await expect(result$.forEach(() => {})).rejects.toMatchObject({
        code: 'NO_JOB',
        message: expect.stringMatching(/mapAsync, union or keepTime/),
      });
    }
  });
});
