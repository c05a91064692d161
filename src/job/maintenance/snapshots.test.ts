// What changes a job's state as a whole: export, import, reset, a new version, and the codec.
import { Subject } from 'rxjs';
import { aggregate, count, createJob, deliver, keyBy, memoryStore, toView } from 'tidemark';
import { fileStore } from 'tidemark/node';
import { describe, expect, it, vi } from 'vitest';
import { countingJob, faulty, statusOf, temporaryFolder } from '../../../test/support/jobs.js';
import { observe } from '../../../test/support/streams.js';

async function snapshotOf(events, options?) {
  const { job, push } = countingJob(memoryStore(), options);
  push(...events);
  return job.export();
}

describe('export and import', () => {
  it('carry state and timers to another store and name, durably', async () => {
    const folder = temporaryFolder();
    const first = countingJob(fileStore(folder), { name: 'other' });
    first.push('z@50');
    await first.job.import(await snapshotOf(['a@1', 'a@2']));
    first.push('b@10');
    await first.job.close();
    const second = countingJob(fileStore(folder), { name: 'other' });
    await second.job.ready;
    await second.job.close();
    expect(first.fired()).toEqual(['a [0,10) = 2']);
    expect(['a', 'b', 'z'].map((key) => second.job.get('totals', key))).toEqual([2, 1, undefined]);
  });

  it('leave the exporting job its unsaved changes', async () => {
    const control = faulty();
    const first = countingJob(control.store);
    first.push('a@1');
    await first.job.checkpoint();
    first.push('a@2');
    await first.job.export();
    first.push('b@3');
    await first.job.checkpoint();
    const { job } = countingJob(control.restart());
    await job.ready;
    expect([job.get('totals', 'a'), job.get('totals', 'b')]).toEqual([2, 1]);
  });

  it('rescue the state of a job whose store fails', async () => {
    const control = faulty();
    control.failure = new Error('denied');
    const stranded = countingJob(control.store);
    stranded.push('a@1');
    const { job } = countingJob(memoryStore());
    await job.import(await stranded.job.export());
    expect(job.get('totals', 'a')).toBe(1);
  });

  it('take a snapshot of many chunks that an editor has saved', async () => {
    const snapshot = await snapshotOf(Array.from({ length: 3000 }, (_, index) => `é\u2028${index}@1`));
    const { job } = countingJob(memoryStore());
    await job.import(`\ufeff${snapshot.replaceAll('\n', ' \r\n\r\n')}`);
    expect([snapshot.split('\n').length > 3, statusOf(job).operators.totals.keys]).toEqual([true, 3000]);
  });

  it.each([
    ['STORE_DAMAGED', () => ''],
    ['STORE_DAMAGED', () => '{"some":"json"}'],
    ['STORE_DAMAGED', (text) => text.slice(0, -5)],
    ['STORE_DAMAGED', (text) => text.replace('"b"', '"c"')],
    ['STORE_NEWER', (text) => text.replace('tidemark 1', 'tidemark 2')],
    ['STORE_NEWER', () => snapshotOf(['b@1'], { version: 2 })],
    ['INVALID_OPTION', (text) => Buffer.from(text)],
  ])('refuse with %s, and change nothing: %s', async (code, spoil) => {
    const { job, push } = countingJob(memoryStore());
    push('a@1');
    const error = await job.import(await spoil(await snapshotOf(['b@1']))).catch((thrown) => thrown);
    expect(error).toMatchObject({ code, message: expect.stringContaining('snapshot') });
    expect(error.message).not.toContain('job.reset');
    push('a@2');
    await job.checkpoint();
    expect(job.get('totals', 'a')).toBe(2);
  });

  it('bring back a job whose store is damaged', async () => {
    const store = memoryStore();
    await (await store.open('test')).replace(['nonsense']);
    const { job } = countingJob(store);
    await expect(job.ready).rejects.toMatchObject({ code: 'STORE_DAMAGED' });
    await job.import(await snapshotOf(['a@1']));
    await job.ready;
    const next = countingJob(store);
    await next.job.ready;
    expect(next.job.get('totals', 'a')).toBe(1);
  });

  it('send a replayable source back to the offset of the snapshot', async () => {
    const job = createJob('test', { store: memoryStore() });
    const item$ = new Subject();
    const replay = vi.fn(() => item$);
    observe(job.replayable('log', replay));
    await job.checkpoint();
    item$.next({ value: 'a', offset: 1 });
    const snapshot = await job.export();
    item$.next({ value: 'b', offset: 2 });
    await job.import(snapshot);
    await job.reset('log');
    expect(replay.mock.calls.map(([after]) => after)).toEqual([undefined, 1, undefined]);
  });
});

describe('reset', () => {
  it('empties everything, time too, for good, and subscribers stay', async () => {
    const control = faulty();
    const first = countingJob(control.store);
    first.push('a@50');
    await first.job.reset();
    first.push('b@1', 'b@10');
    const second = countingJob(control.restart());
    await second.job.ready;
    expect([first.fired(), statusOf(second.job).sources.events.events]).toEqual([['b [0,10) = 1'], 0]);
    expect(second.job.get('totals', 'a')).toBeUndefined();
  });

  it.each([true, false])('goes before a close that follows at once (restored: %s)', async (isRestored) => {
    const store = memoryStore();
    const first = countingJob(store);
    first.push('a@1');
    await first.job.close();
    const { job } = countingJob(store);
    if (isRestored) await job.ready;
    await Promise.all([job.reset(), job.close()]);
    const last = countingJob(store);
    await last.job.ready;
    expect(last.job.get('totals', 'a')).toBeUndefined();
  });

  it('and import, called at once on a job that has failed, take effect in order', async () => {
    const snapshot = await snapshotOf(['a@1']);
    const store = memoryStore();
    const { job, event$ } = countingJob(store);
    await job.ready;
    event$.next({ key: 'a', ts: 'never' });
    expect(statusOf(job).phase).toBe('failed');
    await Promise.all([job.reset(), job.reset(), job.import(snapshot)]);
    await job.close();
    const next = countingJob(store).job;
    await next.ready;
    expect(next.get('totals', 'a')).toBe(1);
  });

  it('of a source does not hide from an absent operator what is read afterwards', async () => {
    const store = memoryStore();
    async function run(length, ids, reset?) {
      const job = createJob('test', { store });
      if (reset) await job.reset(reset);
      const items = Array.from({ length }, (_, offset) => ({ value: 'k', offset }));
      const keyed$ = job.replayable('log', (after = -1) => items.slice(after + 1)).pipe(keyBy((key) => key));
      const pipelines = ids.map((id) => keyed$.pipe(aggregate(count(), { id })).forEach(() => {}));
      await Promise.all(pipelines).finally(() => job.close());
    }
    await run(5, ['a', 'b']);
    await run(3, ['a'], 'log');
    await expect(run(4, ['b'])).rejects.toThrow('has moved on by 3 events');
  });

  it('of one id leaves the others, and refuses an id that has no state', async () => {
    const { job, push, fired } = countingJob(memoryStore());
    push('a@1');
    await job.reset('totals');
    await expect(job.reset('total')).rejects.toMatchObject({ code: 'UNKNOWN_ID' });
    push('a@10');
    expect([job.get('totals', 'a'), fired()]).toEqual([1, ['a [0,10) = 1']]);
  });
});

/** Adds numbers up under the key `k` with an aggregator of the test's, and shows the result. */
function adding(store, aggregator, options?) {
  const job = createJob('test', { store, ...options });
  const event$ = new Subject();
  const view = observe(
    job.source('events', event$).pipe(
      keyBy(() => 'k'),
      aggregate(aggregator, { id: 'sum' }),
      toView({ id: 'view' }),
    ),
  );
  const add = async (...events) => {
    for (const event of events) event$.next(event);
    await job.close();
    if (view.error) throw view.error;
    return job.get('sum', 'k');
  };
  return { job, view, add };
}

describe('version and migrate', () => {
  const plain = { create: () => 0, add: (total, n) => total + n, result: (total) => total };
  const boxed = { create: () => ({ n: 0 }), add: (a, b) => ({ n: a.n + b.n }), result: (total) => total };
  const box = (value, { part }) => (part === 'row' ? { ...value, value: { n: value.value } } : { n: value });

  it('pass each stored value through migrate once', async () => {
    const store = memoryStore();
    await adding(store, plain).add(1, 2);
    const migrate = vi.fn(box);
    for (const n of [7, 11])
      expect(await adding(store, boxed, { version: 3, migrate }).add({ n: 4 })).toEqual({ n });
    expect(migrate.mock.calls).toHaveLength(2);
    expect(migrate).toHaveBeenCalledWith(3, { from: 1, id: 'sum', part: 'accumulator', key: 'k' });
    expect(migrate).toHaveBeenCalledWith(
      { key: 'k', value: 3 },
      { from: 1, id: 'view', part: 'row', key: 'k' },
    );
  });

  it('migrate the events of the inbox', async () => {
    const control = faulty();
    control.beforeWrite = () => Promise.reject(new Error('full'));
    await expect(adding(control.store, plain).add(5)).rejects.toMatchObject({ code: 'STORE_FAILED' });
    const migrate = vi.fn(box);
    expect(await adding(control.inner, boxed, { version: 2, migrate }).add()).toEqual({ n: 5 });
    expect(migrate.mock.calls).toEqual([[5, { from: 1, id: 'events', part: 'event', key: undefined }]]);
  });

  it('migrate an imported snapshot', async () => {
    const store = memoryStore();
    await adding(store, plain).add(3);
    const { job, add } = adding(memoryStore(), boxed, { version: 2, migrate: box });
    await job.import(await createJob('test', { store }).export());
    expect(await add({ n: 1 })).toEqual({ n: 4 });
  });

  it('leave undelivered results as they are, since their ids may have been sent', async () => {
    const store = memoryStore();
    const run = (options, send) => {
      const job = createJob('test', { store, ...options });
      observe(
        job
          .replayable('log', (after) => (after ? [] : [{ value: 5, offset: 1 }]))
          .pipe(deliver({ id: 'out', send })),
      );
      return job;
    };
    await run({}, () => new Promise(() => {})).checkpoint();
    const send = vi.fn();
    await run({ version: 2, migrate: box }, send).drain();
    expect(send.mock.calls[0][0]).toMatchObject([{ value: 5 }]);
  });

  it.each([
    ['is missing', undefined, { code: 'STATE_MISMATCH' }],
    ['returns nothing', () => {}, { code: 'INVALID_RESULT' }],
    [
      'throws halfway',
      (value, context) => (context.id === 'sum' ? JSON.parse('') : box(value, context)),
      { name: 'SyntaxError' },
    ],
    [
      'throws on the other half',
      (value, context) => (context.id === 'view' ? JSON.parse('') : box(value, context)),
      { name: 'SyntaxError' },
    ],
  ])('leave the old version its state when migrate %s', async (_, migrate, error) => {
    const store = memoryStore();
    await adding(store, plain).add(3);
    const { job, view } = adding(store, boxed, { version: 2, migrate });
    await job.checkpoint().catch(() => {});
    expect(view.error).toMatchObject(error);
    expect(await adding(store, plain).add(1)).toBe(4);
  });

  it('keep an older program away from newer state', async () => {
    const store = memoryStore();
    await adding(store, boxed, { version: 2 }).add({ n: 1 });
    await expect(adding(store, plain).add()).rejects.toMatchObject({ code: 'STORE_NEWER' });
    expect(await adding(store, boxed, { version: 2 }).add()).toEqual({ n: 1 });
  });
});

describe('codec', () => {
  class Money {
    constructor(readonly cents: bigint) {}
    plus(other) {
      return new Money(this.cents + other.cents);
    }
  }
  const codec = {
    Money: { type: Money, encode: (money) => money.cents, decode: (cents) => new Money(cents) },
  };
  const total = { create: () => new Money(0n), add: (a, b) => a.plus(b), result: (money) => money };

  it('restores instances, and a job without it refuses them and leaves them stored', async () => {
    const store = memoryStore();
    await adding(store, total, { codec }).add(new Money(5n));
    await expect(adding(store, total).add()).rejects.toMatchObject({
      code: 'STATE_MISMATCH',
      message: expect.stringContaining('Money'),
    });
    expect(await adding(store, total, { codec }).add(new Money(2n))).toStrictEqual(new Money(7n));
  });

  it('is the cure that state of an unknown class names, and the events wait for it in the inbox', async () => {
    const store = memoryStore();
    await expect(adding(store, total).add({ cents: 5n })).rejects.toMatchObject({
      code: 'UNSTORABLE',
      message: expect.stringMatching(/for the key .*k.*instance of Money.*codec/),
    });
    expect(await adding(store, total, { codec }).add()).toStrictEqual(new Money(5n));
  });
});
