import { defer, EMPTY, NEVER, Subject, throwError } from 'rxjs';
import { createJob, deliver, mapAsync, memoryStore } from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { faulty, statusOf } from '../../../test/support/jobs.js';
import { observe } from '../../../test/support/streams.js';
import { nextTask } from '../../common/slices.js';

/** A job that delivers its events as they are. `batches` has every attempt. */
function delivering(store, { send = () => {}, ...options } = {}) {
  const job = createJob('test', { store, checkpointEvery: Infinity });
  const event$ = new Subject();
  const batches = [];
  const result$ = job.source('events', event$).pipe(
    deliver({
      id: 'out',
      send: (batch, context) => (batches.push(batch), send(batch, context)),
      ...options,
    }),
  );
  return {
    job,
    batches,
    result$,
    seen: observe(result$),
    sent: () => batches.map((batch) => batch.map(({ value }) => value)),
    push: (...values) => values.forEach((value) => event$.next(value)),
  };
}

const hang = () => new Promise(() => {});
const refuse = () => Promise.reject(new Error('down'));

describe('sending', () => {
  it('passes a result on at once, and sends it only once it is committed', async () => {
    const control = faulty();
    const { job, push, seen, sent } = delivering(control.store);
    await job.ready;
    control.failure = new Error('full');
    push('a', 'b');
    await expect(job.drain()).rejects.toMatchObject({ code: 'STORE_FAILED' });
    expect([seen.values, sent()]).toEqual([['a', 'b'], []]);
    control.failure = undefined;
    await job.drain();
    expect(sent()).toEqual([['a', 'b']]);
  });

  it('leaves a result that comes during a commit for the next', async () => {
    const control = faulty();
    const { job, push, sent } = delivering(control.store);
    push('a');
    control.beforeWrite = async () => push('b');
    await job.checkpoint();
    await nextTask();
    expect(sent()).toEqual([['a']]);
  });

  it('sends in order, 500 at most, one batch at a time', async () => {
    let running = 0;
    const overlaps = [];
    const send = () => (overlaps.push(running++), nextTask().then(() => running--));
    const { job, push, sent } = delivering(memoryStore(), { send });
    const values = Array.from({ length: 1001 }, (_, index) => index);
    push(...values);
    await job.drain();
    expect(sent()).toEqual([values.slice(0, 500), values.slice(500, 1000), [1000]]);
    expect([overlaps, statusOf(job).operators.out.entries]).toEqual([[0, 0, 0], 0]);
  });

  it('subscribes to an Observable that send returns, retries its error, and leaves it on closing', async () => {
    vi.useFakeTimers();
    const pending$ = new Subject();
    const replies = [throwError(() => new Error('down')), EMPTY, pending$];
    const { job, push, sent } = delivering(memoryStore(), { send: () => defer(() => replies.shift()) });
    job.status$.subscribe();
    push('a');
    await Promise.all([job.drain(), vi.advanceTimersByTimeAsync(250)]);
    push('b');
    await job.checkpoint();
    await nextTask();
    expect([sent(), pending$.observed]).toEqual([[['a'], ['a'], ['b']], true]);
    await job.close();
    expect([pending$.observed, statusOf(job).operators.out.entries]).toEqual([false, 1]);
  });

  it('drains what came before the call, through two async steps, though there is always more', async () => {
    const job = createJob('test', { store: memoryStore(), checkpointEvery: 1 });
    const event$ = new Subject();
    const sent = [];
    const slowly = (id) => mapAsync((value) => nextTask().then(() => value), { id });
    const send = async (batch) => {
      event$.next('later');
      await job.checkpoint();
      sent.push(...batch.map(({ value }) => value));
    };
    const result$ = job
      .source('events', event$)
      .pipe(slowly('one'), slowly('two'), deliver({ id: 'out', send }));
    result$.subscribe(() => event$.next('later'));
    event$.next('first');
    await job.drain();
    expect(sent[0]).toBe('first');
    expect(statusOf(job).sources.events.events).toBeGreaterThan(sent.length);
    await job.close();
  });

  it('goes on sending after its subscriber has left, and a new one starts no second sender', async () => {
    const { job, push, seen, sent, result$ } = delivering(memoryStore());
    await job.ready;
    push('a');
    seen.subscription.unsubscribe();
    await job.drain();
    observe(result$);
    push('b');
    await job.drain();
    expect(sent()).toEqual([['a'], ['b']]);
  });

  it('still sends once its source has ended', async () => {
    const job = createJob('test', { store: memoryStore() });
    const sent = [];
    const replay = () => ['a', 'b'].map((value, offset) => ({ value, offset }));
    await job
      .replayable('log', replay)
      .pipe(deliver({ id: 'out', send: (batch) => sent.push(...batch) }))
      .forEach(() => {});
    await job.drain();
    expect(sent.map(({ value }) => value)).toEqual(['a', 'b']);
  });

  it('retries the same ids and values, though send has taken its batch apart', async () => {
    vi.useFakeTimers();
    const seenBySend = [];
    const send = (batch) => {
      seenBySend.push(structuredClone(batch));
      for (const item of batch.splice(0)) delete item.id;
      if (seenBySend.length === 1) throw new Error('down');
    };
    const { job, push } = delivering(memoryStore(), { send });
    push('a');
    await job.checkpoint();
    await vi.runAllTimersAsync();
    expect(seenBySend[1]).toEqual(seenBySend[0]);
    expect(statusOf(job).operators.out.entries).toBe(0);
  });
});

describe('ids', () => {
  it('stay the same when the reply is lost in a crash (case 11), and end with a drain', async () => {
    const control = faulty();
    const first = delivering(control.store, { send: hang });
    first.push('a', 'a');
    await first.job.checkpoint();
    const second = delivering(control.restart());
    await second.job.drain();
    const third = delivering(control.restart());
    await third.job.drain();
    expect(first.sent()).toEqual([['a', 'a']]);
    expect([second.batches, third.batches]).toEqual([first.batches, []]);
  });

  it('come with one sender and rising numbers over restarts, and with another sender after a reset', async () => {
    const store = memoryStore();
    const all = [];
    for (const isReset of [false, false, true]) {
      const { job, push, batches } = delivering(store);
      if (isReset) await job.reset();
      push('a', 'b');
      await job.drain();
      await job.close();
      all.push(...batches.flat());
    }
    expect(all.map(({ sender }) => sender === all[0].sender)).toEqual([true, true, true, true, false, false]);
    expect(all.slice(1).filter(({ sequence }, index) => sequence <= all[index].sequence)).toEqual([]);
  });

  it('are never used twice, over restarts, resets and imports', async () => {
    const store = memoryStore();
    const ids = [];
    for (let life = 0; life < 2; life++) {
      const { job, push, batches } = delivering(store);
      const snapshot = await job.export();
      for (const change of [
        () => job.reset(),
        () => job.reset('out'),
        () => job.import(snapshot),
        () => job.close(),
      ]) {
        push('a', 'a');
        await job.drain();
        await change();
      }
      ids.push(...batches.flat().map(({ id }) => id));
    }
    expect([ids.length, new Set(ids).size]).toEqual([16, 16]);
  });
});

describe('failures', () => {
  it.each([
    ['rejects', refuse],
    ['throws', () => JSON.parse('')],
    ['gives a response that is not ok', () => new Response('', { status: 503 })],
  ])('retries with backoff, and says so, while send %s', async (_, fail) => {
    vi.useFakeTimers({ now: 0 });
    const times = [];
    const send = () => times.push(Date.now()) < 10 && fail();
    const onError = vi.fn();
    const { job, push, batches } = delivering(memoryStore(), { send, onError });
    push('a');
    const drained = job.drain();
    await vi.advanceTimersByTimeAsync(1);
    expect(statusOf(job).errors).toMatchObject([{ code: 'DELIVERY_FAILED', cause: expect.any(Error) }]);
    await vi.advanceTimersByTimeAsync(100_000);
    await drained;
    const waits = times.slice(1).map((time, index) => time - times[index]);
    expect(waits).toEqual([250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000]);
    expect(batches).toEqual(times.map(() => batches[0]));
    expect(onError.mock.calls).toEqual(waits.map((__, index) => [expect.any(Error), batches[0], index + 1]));
    expect([statusOf(job).errors, vi.getTimerCount()]).toEqual([[], 0]);
  });

  it('gives a batch up for good when onError says so', async () => {
    const store = memoryStore();
    const first = delivering(store, { send: refuse, onError: () => 'drop' });
    first.push('a');
    await first.job.drain();
    await first.job.close();
    const second = delivering(store);
    second.push('b');
    await second.job.drain();
    expect([first.sent(), second.sent()]).toEqual([[['a']], [['b']]]);
  });

  it('fails the job, and keeps the batch, when onError throws', async () => {
    const store = memoryStore();
    const error = new Error('give up');
    const onError = () => {
      throw error;
    };
    const first = delivering(store, { send: refuse, onError });
    first.push('a');
    await expect(first.job.drain()).rejects.toBe(error);
    const second = delivering(store);
    await second.job.drain();
    expect([first.seen.error, second.batches]).toEqual([error, first.batches]);
  });

  it('closes without waiting for the receiver: it aborts the send, and rejects a drain', async () => {
    const send = vi.fn(hang);
    const { job, push } = delivering(memoryStore(), { send });
    push('a');
    const drained = job.drain().catch((error) => error.code);
    await vi.waitUntil(() => send.mock.calls.length);
    await job.close();
    expect([send.mock.calls[0][1].signal.aborted, await drained]).toEqual([true, 'JOB_CLOSED']);
  });

  it("forgets a key's undelivered results, those of the batch that is being retried too", async () => {
    const send = vi.fn().mockImplementationOnce(refuse);
    const { job, push, sent } = delivering(memoryStore(), { send });
    const kept = [{ key: 'bob', friend: 'ada' }, { user: 'bob' }];
    push({ key: 'ada' }, kept[0], { user: 'ada' }, 'ada', kept[1]);
    await job.checkpoint();
    await job.forget('ada');
    await job.drain();
    expect(sent().at(-1)).toEqual(kept);
  });

  it('forgets undelivered results on a reset', async () => {
    const { job, push, sent } = delivering(memoryStore(), {
      send: ([{ value }]) => value === 'a' && refuse(),
    });
    push('a');
    await job.checkpoint();
    await job.reset('out');
    push('b');
    await job.drain();
    expect([sent(), statusOf(job).errors]).toEqual([[['a'], ['b']], []]);
  });
});

describe('limits', () => {
  it('pauses a replayable source at 100,000 undelivered results, until the receiver is back', async () => {
    const job = createJob('test', { store: memoryStore(), checkpointEvery: 10 });
    let release;
    const isBack = new Promise((resolve) => (release = resolve));
    let received = 0;
    function* numbers() {
      for (let offset = 0; offset < 110_000; offset++) yield { value: offset, offset };
    }
    const send = (batch) => isBack.then(() => (received += batch.length));
    const done = job
      .replayable('log', numbers)
      .pipe(deliver({ id: 'out', send }))
      .forEach(() => {});
    await vi.waitUntil(() => statusOf(job).sources.log?.events >= 100_000, 60_000);
    await job.checkpoint();
    await nextTask();
    expect(statusOf(job).sources.log.events).toBe(100_000);
    release();
    await done;
    await job.drain();
    expect(received).toBe(110_000);
  });

  it('fails the job at 64 MB, which only a live source can reach', async () => {
    const { job, push, seen } = delivering(faulty().store);
    await job.ready;
    push(...Array(65).fill('é'.repeat(500_000)));
    expect([seen.values.length, seen.error.code]).toEqual([64, 'LIMIT_REACHED']);
  });

  it('fails the job at a million', async () => {
    const control = faulty();
    const { job, push, seen } = delivering(control.store);
    await job.ready;
    for (let index = 0; index <= 1_000_000; index++) push(0);
    expect([seen.values.length, seen.error]).toMatchObject([1_000_000, { code: 'LIMIT_REACHED' }]);
  });
});

it.each([
  { send() {} },
  { id: 'a' },
  { id: 'a', send() {}, onError: 'drop' },
  { id: 'a', send() {}, retry: 1 },
  undefined,
])('throws at once for the options %j', (options) =>
  expect(() => deliver(options)).toThrow(expect.objectContaining({ code: 'INVALID_OPTION' })),
);

it('needs a job', async () => {
  const result$ = NEVER.pipe(deliver({ id: 'out', send() {} }));
  await expect(result$.forEach(() => {})).rejects.toMatchObject({ code: 'NO_JOB' });
});
