import { defer, firstValueFrom, lastValueFrom, map, of, retry, Subject, take, toArray } from 'rxjs';
import { aggregate, count, deliver, keyBy, memoryStore, sum, TidemarkError, toDeltas } from 'tidemark';
import { toView, tumbling, windowAll, withProcessingTime } from 'tidemark';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { startJob } from './thread.js';

function numberOf({ n }) {
  if (n === 'poison') throw Object.assign(new RangeError('no number', { cause: () => {} }), { code: 'MINE' });
  return n;
}

function pipelines({ events }) {
  const sums = events.pipe(
    keyBy((e) => e.key),
    aggregate(sum(numberOf), { id: 'sums' }),
  );
  return { sums, rows: sums.pipe(toDeltas({ id: 'rows' })), functions: sums.pipe(map(() => () => {})) };
}

/** Powers of ten, so that each digit of a sum says how often one event has counted. */
const push = (event$, ...numbers) => numbers.forEach((n) => event$.next({ key: 'a', n }));
const errorOf = (view$) => lastValueFrom(view$).catch((error) => error);

beforeEach(() => void vi.spyOn(console, 'warn').mockImplementation(() => {}));

describe('views', () => {
  it('send the whole table to each subscriber, and then only the rows that change', async () => {
    const { job, event$ } = startJob(pipelines);
    const deltas = [];
    job.view('rows').subscribe((changes) => deltas.push(changes));
    for (const key of ['a', 'b', 'a']) {
      event$.next({ key, n: 1 });
      await job.checkpoint();
    }

    expect(deltas.at(-1)).toEqual([{ key: 'a', before: 1, after: 2 }]);
    expect(await firstValueFrom(job.view('rows'))).toEqual([
      { key: 'a', after: 2 },
      { key: 'b', after: 1 },
    ]);
  });

  it('miss nothing of a source that ends before the page has subscribed', async () => {
    const { job } = startJob(pipelines, { event$: of({ key: 'a', n: 1 }, { key: 'a', n: 10 }) });

    expect(await lastValueFrom(job.view('sums').pipe(toArray()))).toMatchObject([
      { value: 1 },
      { value: 11 },
    ]);
    expect(await lastValueFrom(job.view('sums').pipe(toArray()))).toEqual([]);
  });

  it('fail alone if unknown, or if they cannot be posted', async () => {
    const { job, event$ } = startJob(pipelines);
    const errors = Promise.all([errorOf(job.view('sum')), errorOf(job.view('functions'))]);
    push(event$, 1);

    expect(await errors).toMatchObject([
      { code: 'UNKNOWN_ID', message: expect.stringContaining('sums') },
      { code: 'UNSTORABLE' },
    ]);
    expect(await job.get('sums', 'a')).toBe(1);
  });
});

describe('events', () => {
  it('have the time at which the page pushed them', async () => {
    vi.useFakeTimers({ toFake: ['Date', 'performance'] });
    const pushedAt = Date.now();
    const { job, event$ } = startJob(({ events }) => ({
      times: events.pipe(
        withProcessingTime(),
        windowAll(tumbling(1), count(), { id: 'millis' }),
        toView({ id: 'times' }),
      ),
    }));
    let rows;
    job.view('times').subscribe((latest) => (rows = latest));
    push(event$, 1);
    vi.advanceTimersByTime(5000);

    await expect.poll(() => rows, { timeout: 60_000 }).toMatchObject([{ window: { start: pushedAt } }]);
  });

  it("may be proxies, as a framework's reactive objects are", async () => {
    const { job, event$ } = startJob(pipelines);
    push(event$, 1);
    event$.next(new Proxy({ key: 'a', n: 10 }, {}));
    event$.next({ key: new Proxy(['b'], {}), n: 5 });
    push(event$, 100);

    expect(await Promise.all([job.get('sums', 'a'), job.get('sums', ['b'])])).toEqual([111, 5]);
  });

  it('are kept by the page until they are durable, though their source is no longer read', async () => {
    const store = memoryStore();
    const written = [];
    const inbox = store.inbox.bind(store);
    store.inbox = (name) => ({ ...inbox(name), put: async (records) => written.push(...records.values()) });
    const page = new EventTarget();
    vi.stubGlobal('document', {}).stubGlobal('addEventListener', page.addEventListener.bind(page));
    vi.stubGlobal('removeEventListener', () => {});
    const { job, event$ } = startJob(({ events }) => pipelines({ events: events.pipe(take(1)) }), { store });
    vi.stubGlobal('document', undefined);
    await job.ready;
    event$.next({ key: 'read', n: 1 });
    await job.describe();
    event$.next({ key: 'ignored', n: 1 });
    await job.describe();
    page.dispatchEvent(new Event('pagehide'));

    expect(written).toEqual([expect.stringContaining('"read"')]);
    expect(written[0]).not.toContain('ignored');
  });

  it('come again from a source that has failed, once a pipeline retries', async () => {
    const sockets = [];
    const event$ = defer(() => (sockets[sockets.length] = new Subject()));
    const { job } = startJob((sources) => ({ sums: pipelines(sources).sums.pipe(retry()) }), { event$ });
    await job.ready;
    push(sockets[0], 1);
    sockets[0].error(new Error('dropped'));
    await expect.poll(() => sockets, { timeout: 60_000 }).toHaveLength(2);
    push(sockets[1], 10);

    expect(await job.get('sums', 'a')).toBe(11);
  });

  it('come again once a failed job is reset and has a subscriber', async () => {
    const { job, event$ } = startJob(pipelines);
    await job.ready;
    push(event$, 'poison', 1);
    await errorOf(job.view('rows'));
    await job.reset();
    job.view('rows').subscribe();
    await job.ready;
    push(event$, 10);

    expect(await job.get('sums', 'a')).toBe(10);
  });

  it.each([
    ['INVALID_KEY', { key: {}, n: 1 }],
    ['UNSTORABLE', { key: 'a', n: new URLSearchParams() }],
  ])('error the views with %s', async (code, event) => {
    const { job, event$ } = startJob(pipelines);
    const error = errorOf(job.view('rows'));
    event$.next(event);

    expect(await error).toBeInstanceOf(TidemarkError);
    expect(await error).toMatchObject({ code });
    await job.describe();
    expect(console.warn).toHaveBeenCalledWith(
      expect.stringContaining('"sums" has failed'),
      expect.anything(),
    );
  });
});

describe('a job in a worker', () => {
  it('describes and explains itself', async () => {
    const { job, event$ } = startJob(pipelines);
    push(event$, 1);
    await job.checkpoint();

    const { nodes } = await job.describe();
    expect(new Set(nodes.map(({ id }) => id))).toEqual(new Set(['events', 'sums', 'rows']));
    expect((await job.explain('sums', 'a')).sentence).toContain('"sums"');
  });

  it('saves at close, completes its views and ends its worker', async () => {
    const { job, event$, worker, store } = startJob(pipelines);
    const last = lastValueFrom(job.view('rows'));
    push(event$, 1, 10);
    await job.close();

    expect(await last).toMatchObject([{ key: 'a', after: 11 }]);
    expect([event$.observed, worker.isTerminated]).toEqual([false, true]);
    await expect(job.checkpoint()).rejects.toMatchObject({ code: 'JOB_CLOSED' });
    expect(await startJob(pipelines, { store }).job.get('sums', 'a')).toBe(11);
  });

  it('gives way to a second job of its name, as at a hot reload', async () => {
    const { job, event$, store } = startJob(pipelines);
    const error = errorOf(job.view('rows'));
    push(event$, 1);
    const second = startJob(pipelines, { store, event$ });
    push(event$, 10);

    expect(await second.job.get('sums', 'a')).toBe(11);
    expect(await error).toMatchObject({ code: 'JOB_REPLACED' });
  });

  it('passes on what a callback throws, and keeps the events before and after the one to blame', async () => {
    const { job, event$, store } = startJob(pipelines);
    const error = errorOf(job.view('rows'));
    await job.ready;
    push(event$, 1, 'poison', 10);

    expect(await error).toMatchObject({ name: 'RangeError', code: 'MINE', message: 'no number' });
    expect(await firstValueFrom(job.status$)).toMatchObject({
      phase: 'failed',
      errors: [{ message: 'no number' }],
    });
    expect(await startJob(pipelines, { store }).job.get('sums', 'a')).toBe(11);
  });

  const sending = ({ events }) => ({ sent: events.pipe(deliver({ id: 'up', send() {}, atUnload: true })) });

  it.each([
    ['version must be that of workerJob, 1; got 2', pipelines, { version: 2 }],
    ['atUnload', sending, {}],
  ])('says why it cannot start, and keeps the events: %s', async (message, refused, options) => {
    const { job, event$, store } = startJob(refused, options);
    push(event$, 1, 10);

    expect(await errorOf(job.view('rows'))).toMatchObject({
      code: 'INVALID_OPTION',
      message: expect.stringContaining(message),
    });
    expect(await startJob(pipelines, { store }).job.get('sums', 'a')).toBe(11);
  });
});
