import {
  concat,
  defer,
  delay,
  from,
  interval,
  merge,
  mergeMap,
  NEVER,
  of,
  retry,
  startWith,
  Subject,
  take,
  takeUntil,
  throwError,
} from 'rxjs';
import {
  aggregate,
  collect,
  combine,
  count,
  createJob,
  keyBy,
  mean,
  memoryStore,
  reduce,
  sum,
  toView,
  tumbling,
  union,
  windowBy,
  withProcessingTime,
  withWatermark,
} from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { countingJob, faulty, statusOf } from '../../test/support/jobs.js';
import { at, describeResult, observe } from '../../test/support/streams.js';
import { nextTask } from '../common/slices.js';

const totals =
  (id = 'totals', options = {}) =>
  (source) =>
    source.pipe(
      keyBy((key) => key),
      aggregate(count(), { id, ...options }),
    );
const numbered =
  (values) =>
  (after = -1) =>
    values.map((value, offset) => ({ value, offset })).slice(after + 1);
const newJob = (store = memoryStore(), options = {}) =>
  createJob('test', { store, checkpointEvery: Infinity, ...options });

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
      await job.checkpoint();
      expect(seen.map(({ values }) => values.at(-1).value)).toEqual([2, 2, 2, 2]);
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

describe('replayable sources', () => {
  const kinds = {
    array: (items) => items,
    Observable: (items) => from(items),
    async *generator(items) {
      yield* items;
    },
  };
  it.each(Object.keys(kinds))('goes on after the stored offset: %s', async (kind) => {
    const store = memoryStore();
    const afters = [];
    for (const values of [
      ['a', 'a'],
      ['a', 'a', 'a'],
    ]) {
      const job = newJob(store);
      const replay = (after) => (afters.push(after), kinds[kind](numbered(values)(after)));
      await job
        .replayable('log', replay)
        .pipe(totals())
        .forEach(() => {});
      await job.close();
      expect(job.get('totals', 'a')).toBe(values.length);
    }
    expect(afters).toEqual([undefined, 1]);
  });

  it('checkpoints while an endless iterable is read, and closes it', async () => {
    const job = newJob();
    let isClosed = false;
    function* endless() {
      try {
        for (let offset = 0; ; offset++) yield { value: 'a', offset };
      } finally {
        isClosed = true;
      }
    }
    job.replayable('log', endless).pipe(totals()).subscribe();
    await job.checkpoint();
    const early = job.get('totals', 'a');
    await nextTask();
    await nextTask();
    await job.close();
    expect(job.get('totals', 'a')).toBeGreaterThan(early);
    expect(statusOf(job).sources.log).toMatchObject({
      events: job.get('totals', 'a'),
      offset: job.get('totals', 'a') - 1,
    });
    expect(isClosed).toBe(true);
  });

  it('stops at the event on which its subscriber leaves', async () => {
    const job = newJob();
    await job
      .replayable('log', numbered(Array(5).fill('a')))
      .pipe(totals(), take(2))
      .forEach(() => {});
    await job.checkpoint();
    expect([job.get('totals', 'a'), statusOf(job).sources.log.offset]).toEqual([2, 1]);
  });

  it('keeps its state over an error, and retry reconnects from the last offset for every subscriber', async () => {
    const job = newJob();
    const replay = (after = -1) =>
      after < 2
        ? concat(
            of({ value: 'a', offset: after + 1 }),
            throwError(() => 'down'),
          )
        : NEVER;
    const total$ = job.replayable('log', replay).pipe(totals());
    const seen = [observe(total$.pipe(retry())), observe(total$.pipe(retry()))];
    await vi.waitFor(() => expect(seen[1].values).toHaveLength(3));
    expect(seen.map(({ values }) => values.map(({ value }) => value))).toEqual([
      [1, 2, 3],
      [1, 2, 3],
    ]);
  });

  it.each([[() => [1]], [() => [{ value: 1 }]], [() => 5], [() => Promise.resolve([])]])(
    'refuses %s',
    async (replay) => {
      await expect(
        newJob()
          .replayable('log', replay)
          .forEach(() => {}),
      ).rejects.toMatchObject({ code: 'INVALID_RESULT' });
    },
  );

  it('counts neither time spent closed nor a backlog as silence', async () => {
    vi.useFakeTimers({ now: 0 });
    const store = memoryStore();
    const run = async (replay) => {
      const job = newJob(store);
      const seen = observe(
        job.replayable('log', replay).pipe(
          withWatermark({ timestamp: (e) => e.ts, advanceAfter: 100 }),
          keyBy((e) => e.key),
          windowBy(tumbling(10), count(), { id: 'w' }),
        ),
      );
      await job.checkpoint();
      return { job, seen };
    };
    await (await run(numbered([at('a@1')]))).job.close();
    vi.advanceTimersByTime(60_000);
    const { seen } = await run(function* () {
      for (const offset of [1, 2]) {
        vi.advanceTimersByTime(1000);
        yield { value: at('a@2'), offset };
      }
      yield { value: at('a@10'), offset: 3 };
    });
    await vi.waitFor(() => expect(seen.completed).toBe(true));
    expect(seen.values.map(describeResult)).toEqual(['a [0,10) = 3']);
  });
});

describe('time in a job', () => {
  it('keeps timers in the checkpoint (case 3)', async () => {
    const control = faulty();
    const first = countingJob(control.store);
    first.push('a@1');
    await first.job.checkpoint();
    const second = countingJob(control.restart());
    second.push('b@10');
    await second.job.ready;
    expect(second.fired()).toEqual(['a [0,10) = 1']);
  });

  it('never lets one fast clock move the stored watermark (case 2)', async () => {
    vi.useFakeTimers({ now: 0 });
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    const store = memoryStore();
    const first = countingJob(store);
    first.push('a@1', 'b@86400000', 'a@2');
    await first.job.close();
    const second = countingJob(store);
    second.push('a@3', 'a@10');
    await second.job.ready;
    expect(second.fired()).toEqual(['a [0,10) = 3']);
    expect(statusOf(second.job).sources.events).toMatchObject({ invalid: 1, watermark: 9 });
    expect(warn.mock.calls).toEqual([[expect.stringContaining('86400000')]]);
  });

  it('counts time spent closed for a live source', async () => {
    vi.useFakeTimers({ now: 0 });
    const store = memoryStore();
    const first = countingJob(store, { watermark: { advanceAfter: 100 } });
    first.push('a@1');
    await first.job.close();
    vi.advanceTimersByTime(100);
    const second = countingJob(store, { watermark: { advanceAfter: 100 } });
    await second.job.ready;
    expect([first.fired(), second.fired()]).toEqual([[], ['a [0,10) = 1']]);
  });

  it('stamps an event that waited for the restore with its arrival', async () => {
    vi.useFakeTimers({ now: 5 });
    const job = newJob();
    const seen = observe(
      job.source('events', concat(of('a'), NEVER)).pipe(
        withProcessingTime(),
        keyBy((e) => e),
        windowBy(tumbling(10), count(), { id: 'w' }),
      ),
    );
    vi.advanceTimersByTime(100);
    await job.ready;
    vi.advanceTimersByTime(1);
    expect(seen.values.map(describeResult)).toEqual(['a [0,10) = 1']);
  });

  it('writes nothing and runs no timer while nothing changes', async () => {
    vi.useFakeTimers({ now: 0 });
    const control = faulty();
    const { push, fired } = countingJob(control.store, {
      checkpointEvery: '1s',
      watermark: { advanceAfter: 100, idleAfter: 200 },
    });
    push('a@1');
    await vi.advanceTimersByTimeAsync(999);
    expect(control.writes).toEqual([]);
    await vi.advanceTimersByTimeAsync(1);
    expect([control.writes.length, vi.getTimerCount(), fired()]).toEqual([1, 0, ['a [0,10) = 1']]);
  });

  it('checkpoints on the interval even if the clock is fixed', async () => {
    const control = faulty();
    vi.useFakeTimers({ toFake: ['Date'] });
    countingJob(control.store, { checkpointEvery: 5 }).push('a@1');
    await expect(
      new Promise((resolve) => (control.beforeWrite = async () => resolve('written'))),
    ).resolves.toBe('written');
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

  it('keeps state that nobody claims, through compactions', async () => {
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
