import fc from 'fast-check';
import { map, NEVER, Subject } from 'rxjs';
import * as t from 'tidemark';
import { fileStore } from 'tidemark/node';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { countingJob, faulty, storedText, temporaryFolder } from '../../../test/support/jobs.js';
import { at, observe } from '../../../test/support/streams.js';

beforeEach(() => void vi.spyOn(console, 'warn').mockImplementation(() => {}));

/** Every kind of state at once, with results that are never delivered. */
function everything(store) {
  const job = t.createJob('test', { store, checkpointEvery: Infinity });
  const event$ = new Subject();
  const keyed$ = job.source('events', event$).pipe(
    t.withWatermark({ timestamp: (e) => e.ts, maxDelay: 100 }),
    t.keyBy((e) => e.key),
  );
  const views = [
    keyed$.pipe(
      t.aggregate(t.count(), { id: 'totals', ttl: '1h' }),
      t.deliver({ id: 'out', send: () => NEVER }),
    ),
    keyed$.pipe(t.windowBy(t.session(5), t.count(), { id: 'sessions' })),
    keyed$.pipe(t.windowBy(t.sliding(20, 10), t.count(), { id: 'slides' })),
    keyed$.pipe(t.trailing({ n: { span: 500, of: t.count() } }, { id: 'recent' })),
    keyed$.pipe(
      t.toTable({ id: 'latest' }),
      t.groupRows(() => 'all', t.count(), { id: 'users' }),
    ),
  ].map((result$, index) => observe(result$.pipe(t.toView({ id: `view ${index}` }))));
  return {
    job,
    push: (...events) => events.forEach((event) => event$.next(at(event))),
    shown: () => views.map(({ values, error }) => error ?? values.at(-1)),
  };
}

describe('forget', () => {
  it('leaves no byte of a key, and the results of a run that never had it', async () => {
    const events = fc.array(fc.tuple(fc.constantFrom('secret', 'bob', 'cy'), fc.nat(60)), { maxLength: 15 });
    const way = fc.constantFrom('secret', (key) => key.toString().startsWith('sec'));
    await fc.assert(
      fc.asyncProperty(events, events, way, fc.boolean(), async (before, after, what, restarts) => {
        const spelt = (list) => list.map((event) => event.join('@'));
        const others = (list) => spelt(list.filter(([key]) => key !== 'secret'));
        const store = t.memoryStore();
        let life = everything(store);
        life.push(...spelt(before));
        if (restarts) life = await life.job.close().then(() => everything(store));
        await life.job.forget(what);
        expect(await storedText(store)).not.toContain('secret');
        const clean = everything(t.memoryStore());
        clean.push(...others(before));
        for (const { job, push } of [life, clean]) {
          push(...spelt(after), 'end@1000');
          await job.close();
        }
        const sorted = ({ shown }) => shown().map((rows) => rows.map((row) => JSON.stringify(row)).sort());
        expect(sorted(life)).toEqual(sorted(clean));
      }),
      { numRuns: 30 },
    );
  });

  const table = t.toTable({ id: 'table' });
  const totals = t.aggregate(t.count(), { id: 'totals' });
  const nest = ({ key }) => ({ user: { name: key } });

  it.each([
    ['the rows of a view', [totals, t.toView({ id: 'view', every: '1h' })]],
    ['deltas', [table, t.toDeltas({ id: 'deltas', every: '1h' })]],
    ['a table of windows', [t.windowBy(t.tumbling(5), t.count(), { id: 'windows' }), table]],
    ['nested events', [map(nest)]],
    ['results of mapAsync', [totals, t.mapAsync(nest, { id: 'async' })]],
  ])("takes a key out of undelivered %s, and leaves the others'", async (_, operators) => {
    for (const what of ['secret', (key) => key === 'secret']) {
      const store = t.memoryStore();
      const job = t.createJob('test', { store });
      const [event$, received] = [new Subject(), []];
      const send = vi.fn().mockRejectedValue(new Error('down'));
      observe(
        job.source('events', event$).pipe(
          t.withWatermark({ timestamp: (e) => e.ts }),
          t.keyBy((e) => e.key),
          ...operators,
          t.deliver({ id: 'out', send }),
        ),
      );
      for (const event of ['secret@1', 'bob@2', 'cy@10']) event$.next(at(event));
      await job.checkpoint();
      await job.checkpoint();
      await job.forget(what);
      expect(await storedText(store)).not.toContain('secret');
      send.mockImplementation((batch) => received.push(...batch));
      await job.drain();
      await job.close();
      expect(JSON.stringify(received)).toContain('bob');
    }
  });

  it.each(['secret', (key) => key === 'secret'])(
    'drops held events that have no key yet: %s',
    async (what) => {
      const store = t.memoryStore();
      const job = t.createJob('test', { store });
      const event$ = new Subject();
      let release;
      const released = new Promise((resolve) => (release = resolve));
      const timed$ = job
        .source('events', event$)
        .pipe(t.withWatermark({ timestamp: (e) => e.ts, maxDelay: 50 }));
      const seen = [
        t.sortByTime({ id: 'sort' }),
        t.mapAsync((e) => released.then(() => e), { id: 'async' }),
      ].map((operator) =>
        observe(
          timed$.pipe(
            operator,
            map((e) => e.user),
          ),
        ),
      );
      for (const [user, ts] of [
        ['secret', 1],
        ['bob', 1],
        ['secret', 2],
      ])
        event$.next({ user, ts });
      await job.forget(what);
      expect(await storedText(store)).not.toContain('secret');
      release();
      event$.next({ user: 'cy', ts: 100 });
      await job.drain();
      await job.close();
      expect(seen.map(({ values }) => values)).toEqual([['bob'], ['bob', 'cy']]);
    },
  );

  it('tells a test the id of each operator', async () => {
    const { job, push, fired } = countingJob(t.memoryStore());
    push('a@1');
    await job.forget((_key, id) => id === 'windows');
    push('b@10');
    expect([job.get('totals', 'a'), fired()]).toEqual([1, []]);
  });

  it('reaches an operator that has been unsubscribed', async () => {
    const store = t.memoryStore();
    const { job, push, totals, windows } = countingJob(store);
    push('secret@1', 'bob@1');
    await job.checkpoint();
    for (const { subscription } of [totals, windows]) subscription.unsubscribe();
    await job.forget('secret');
    expect([(await storedText(store)).includes('secret'), job.get('totals', 'bob')]).toEqual([false, 1]);
  });

  it.each(['secret', (key) => key === 'secret'])(
    'names an operator that it cannot open, if that has the key: %s',
    async (what) => {
      const store = t.memoryStore();
      const first = countingJob(store);
      first.push('secret@1');
      await first.job.close();
      const job = t.createJob('test', { store });
      observe(job.source('events', NEVER).pipe(t.keyBy(String), t.aggregate(t.count(), { id: 'totals' })));
      await job.forget('bob');
      await expect(job.forget(what)).rejects.toMatchObject({
        code: 'NOT_READY',
        message: expect.stringContaining('["windows"]'),
      });
      expect(job.get('totals', 'secret')).toBeUndefined();
      await job.prune();
      await job.forget(what);
      expect(await storedText(store)).not.toContain('secret');
    },
  );

  it.each(['secret', (key) => key.startsWith('sec')])(
    'takes out of the inbox the events that have %s in them',
    async (what) => {
      const control = faulty();
      const first = countingJob(control.store);
      first.push('bob@1', 'secret@2', 'bob@3');
      control.beforeWrite = () => Promise.reject(new Error('full'));
      await first.job.close().catch(() => {});
      await control.inner.inbox('test').put(new Map([['a-1-1', 'torn "secret"']]), false);

      const job = t.createJob('test', { store: control.inner });
      await job.forget(what);
      expect(await storedText(control.inner)).not.toContain('secret');
      observe(
        job.source('events', NEVER).pipe(
          t.keyBy((e) => e.key),
          t.aggregate(t.count(), { id: 'totals' }),
        ),
      );
      await job.checkpoint();
      expect([job.keys('totals'), job.get('totals', 'bob'), job.status.errors]).toEqual([['bob'], 2, []]);
    },
  );

  it('is not undone by an event that is skipped', async () => {
    const { job, push, event$ } = countingJob(t.memoryStore(), { onEventError: () => 'skip' });
    observe(
      job.source('more', event$).pipe(
        t.keyBy((e) => e.key),
        t.aggregate(
          t.sum((e) => e.ts),
          { id: 'sums' },
        ),
      ),
    );
    push('secret@1');
    await job.forget('secret');
    event$.next({ key: 'bob', ts: 'no number' });
    expect([job.keys('sums'), job.status.sources.more.skipped]).toEqual([[], 1]);
  });

  it.each([undefined, {}, async () => true])('refuses %s', async (what) => {
    const { job, push } = countingJob(t.memoryStore());
    push('a@1');
    await expect(job.forget(what)).rejects.toThrow('job.forget');
    expect(job.get('totals', 'a')).toBe(1);
  });
});

it.each([
  ['forget', (job) => job.forget('secret')],
  ['reset', (job) => job.reset()],
  ['destroy', (job) => job.destroy()],
])("%s leaves no byte in the files, not even in an older version's fork", async (_, erase) => {
  const store = fileStore(temporaryFolder());
  const newer = { version: 2, migrate: (value) => value };
  for (const options of [newer, { onNewer: 'fork' }]) {
    const { job, push } = countingJob(store, options);
    push('secret@1');
    await job.close();
  }
  const { job, push } = countingJob(store, newer);
  push('secret@2');
  expect(await storedText(store)).toContain('secret');
  await erase(job);
  expect(await storedText(store)).not.toContain('secret');
  await job.close();
});

describe('destroy', () => {
  it('stops the job, and the next starts empty', async () => {
    const store = t.memoryStore();
    const { job, push, totals } = countingJob(store);
    push('a@1');
    await job.destroy();
    expect([job.status.phase, totals.completed, job.get('totals', 'a')]).toEqual(['closed', true, undefined]);
    const next = countingJob(store);
    await next.job.ready;
    expect(next.job.status.sources.events.events).toBe(0);
  });

  it('empties the store of a job that has failed on it', async () => {
    const store = t.memoryStore();
    await (await store.open('test')).replace(['secret']);
    const job = t.createJob('test', { store });
    await job.ready.catch(() => {});
    await job.destroy();
    expect(await storedText(store)).not.toContain('secret');
  });

  it('rejects if the store fails', async () => {
    const control = faulty();
    const { job } = countingJob(control.store);
    await job.checkpoint();
    control.failure = new Error('denied');
    await expect(job.destroy()).rejects.toMatchObject({ code: 'STORE_FAILED', cause: control.failure });
  });
});

it('prunes what has not been subscribed in this job, and keeps what has completed', async () => {
  const store = t.memoryStore();
  const first = countingJob(store);
  first.push('secret@1');
  await first.job.close();
  const job = t.createJob('test', { store });
  const log$ = job.replayable('log', () => [{ value: 'a', offset: 1 }]);
  await log$.pipe(t.keyBy(String), t.aggregate(t.count(), { id: 'kept' })).forEach(() => {});
  expect([(await job.prune()).sort(), await job.prune()]).toEqual([['events', 'totals', 'windows'], []]);
  expect([Object.keys(job.status.operators), Object.keys(job.status.sources), job.get('kept', 'a')]).toEqual([
    ['kept'],
    ['log'],
    1,
  ]);
  expect(await storedText(store)).not.toContain('secret');
});
