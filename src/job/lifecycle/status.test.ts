import { rmSync } from 'node:fs';
import { NEVER, retry, Subject } from 'rxjs';
import { aggregate, count, createJob, deliver, keyBy, memoryStore, sum, TidemarkError } from 'tidemark';
import { fileStore } from 'tidemark/node';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { countingJob, faulty, storedText, temporaryFolder } from '../../../test/support/jobs.js';
import { observe } from '../../../test/support/streams.js';
import { nextTask } from '../../common/slices.js';

const byValue = keyBy((value) => value);
const summary = ({ status }) => [status.phase, status.health, ...status.errors.map(({ code }) => code)];

describe('the status', () => {
  it('shows a pipeline that is refused its state, until that is reset', async () => {
    const store = memoryStore();
    await countingJob(store).job.close();
    const job = createJob('test', { store });
    const seen = observe(job.status$);
    observe(job.source('events', NEVER).pipe(byValue, aggregate(sum(Number), { id: 'totals' })));
    await job.checkpoint();
    expect([summary(job), seen.values.at(-1).health]).toEqual([
      ['running', 'degraded', 'STATE_MISMATCH'],
      'degraded',
    ]);
    await job.reset('totals');
    expect(summary(job)).toEqual(['running', 'ok']);
  });

  it('shows a gap until the operator is subscribed without one', async () => {
    const job = createJob('test', { store: memoryStore() });
    const log$ = job.replayable('log', (after) => (after ? [] : [{ value: 1, offset: 1 }]));
    await log$.forEach(() => {});
    const run = (options) =>
      log$.pipe(byValue, aggregate(count(), { id: 'late', ...options })).forEach(() => {});
    await run().catch(() => {});
    expect(summary(job)).toEqual(['running', 'degraded', 'SOURCE_GAP']);
    await run({ onGap: 'skip' });
    expect(summary(job)).toEqual(['running', 'ok']);
  });

  it('shows an operator that lacks an id', () => {
    const job = createJob('test', { store: memoryStore() });
    observe(job.source('events', NEVER).pipe(byValue, aggregate(count())));
    expect(summary(job)).toEqual(['idle', 'degraded', 'MISSING_ID']);
  });

  it("shows a source's error until it is read again", async () => {
    const job = createJob('test', { store: memoryStore() });
    const [error, again$] = [new Error('lost'), new Subject()];
    let socket$;
    observe(job.replayable('feed', () => (socket$ = new Subject())).pipe(retry({ delay: () => again$ })));
    await job.checkpoint();
    socket$.error(error);
    expect(job.status).toMatchObject({ health: 'degraded', errors: [error] });
    again$.next(0);
    await job.checkpoint();
    expect(summary(job)).toEqual(['running', 'ok']);
  });

  it('keeps the code of an error through a structured clone, whatever its cause', async () => {
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const control = faulty();
    control.failure = () => 'no function can be cloned';
    const { job } = countingJob(control.store);
    await job.ready;
    expect(job.status.errors[0]).toBeInstanceOf(TidemarkError);
    expect(job.status.errors[0].cause).toBe(control.failure);
    expect(structuredClone(job.status).errors).toMatchObject([
      { code: 'STORE_FAILED', message: expect.stringContaining('Could not read') },
    ]);
  });

  it('is failed once a function has thrown', async () => {
    const { job, event$ } = countingJob(memoryStore());
    event$.next({ ts: 1 });
    await job.checkpoint().catch(() => {});
    expect(summary(job)).toEqual(['failed', 'failed', 'INVALID_KEY']);
  });
});

describe('a promise of the job', () => {
  it.each(['checkpoint', 'close'])('%s saves everything again if the folder has gone', async (method) => {
    const folder = temporaryFolder();
    const first = countingJob(fileStore(folder));
    first.push('a@1');
    await first.job.checkpoint();
    rmSync(folder, { recursive: true });
    await first.job[method]();
    expect(await storedText(fileStore(folder))).toContain('"a"');
    await first.job.close();
  });

  it('says that a change is in force but unsaved', async () => {
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const control = faulty();
    const { job, push } = countingJob(control.store);
    const empty = await job.export();
    push('a@1');
    await job.checkpoint();
    control.beforeWrite = () => Promise.reject(new Error('full'));
    await expect(job.import(empty)).rejects.toMatchObject({
      code: 'STORE_FAILED',
      message: expect.stringContaining('job.import: the new state is in force but unsaved'),
    });
    expect(job.get('totals', 'a')).toBeUndefined();
  });

  it.each([[], ['totals']])('reset(%j) leaves nothing of a small state in the store', async (...id) => {
    const store = memoryStore();
    const job = createJob('test', { store });
    const event$ = new Subject();
    observe(job.source('events', event$).pipe(byValue, aggregate(count(), { id: 'totals' })));
    event$.next('secret');
    await job.checkpoint();
    expect(await storedText(store)).toContain('secret');
    await job.reset(...id);
    expect(await storedText(store)).not.toContain('secret');
  });

  it('reset refuses a key, and erases nothing', async () => {
    const { job, push } = countingJob(memoryStore());
    push('ada@1', 'bob@1');
    await job.checkpoint();
    await expect(job.reset('totals', 'ada')).rejects.toThrow('job.forget');
    expect([job.get('totals', 'ada'), job.get('totals', 'bob')]).toEqual([1, 1]);
  });
});

describe('drain, with a receiver that hangs', () => {
  async function hanging() {
    const job = createJob('test', { store: memoryStore() });
    const [event$, sent] = [new Subject(), []];
    const send = () => new Promise((resolve) => sent.push(resolve));
    observe(job.source('events', event$).pipe(deliver({ id: 'out', send })));
    event$.next(1);
    await job.checkpoint();
    return { job, answer: () => sent[0]() };
  }

  it('rejects at its timeout, and the result is still delivered later', async () => {
    vi.useFakeTimers();
    const { job, answer } = await hanging();
    const outcomes = [];
    job.drain({ timeout: '5s' }).catch(({ code }) => outcomes.push(code));
    await vi.advanceTimersByTimeAsync(4999);
    expect(outcomes).toEqual([]);
    await vi.advanceTimersByTimeAsync(1);
    expect([outcomes, job.status.operators.out.keys]).toEqual([['TIMEOUT'], 1]);
    answer();
    await job.drain({ timeout: '5s' });
    expect([job.status.operators.out.keys, vi.getTimerCount()]).toEqual([0, 0]);
  });

  it("rejects with its signal's reason", async () => {
    const { job } = await hanging();
    const controller = new AbortController();
    const draining = job.drain({ signal: controller.signal });
    controller.abort('enough');
    await expect(draining).rejects.toBe('enough');
    await expect(job.drain({ signal: controller.signal })).rejects.toBe('enough');
  });

  it('refuses a bare signal, which it would not heed', async () => {
    const { job } = await hanging();
    await expect(job.drain(AbortSignal.abort())).rejects.toThrow('options must be { signal }');
  });
});

it('saves the changes of a hidden page without a timer', async () => {
  vi.useFakeTimers();
  vi.stubGlobal('document', { visibilityState: 'hidden' });
  onTestFinished(() => vi.unstubAllGlobals());
  const store = memoryStore();
  const { job, push } = countingJob(store, { checkpointEvery: '1s' });
  await job.checkpoint();
  push('secret@1');
  for (let task = 0; task < 3; task++) await nextTask();
  expect(await storedText(store)).toContain('secret');
});

describe("onStoreFailure: 'wait'", () => {
  async function unreachable() {
    vi.useFakeTimers();
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const control = faulty();
    const first = countingJob(control.store);
    first.push('a@1');
    await first.job.close();
    control.failure = new Error('unreachable');
    const second = countingJob(control.store, { onStoreFailure: 'wait' });
    second.push('a@2');
    return { control, ...second };
  }

  it('holds ready and all input until the store is back', async () => {
    const { control, job, totals } = await unreachable();
    const ready = vi.fn();
    void job.ready.then(ready);
    await vi.advanceTimersByTimeAsync(60_000);
    expect([summary(job), totals.values, ready.mock.calls]).toEqual([
      ['restoring', 'degraded', 'STORE_FAILED'],
      [],
      [],
    ]);
    control.failure = undefined;
    await vi.advanceTimersByTimeAsync(30_000);
    expect([summary(job), totals.values, ready.mock.calls.length]).toEqual([
      ['running', 'ok'],
      [{ key: 'a', value: 2 }],
      1,
    ]);
  });

  it('lets the job close meanwhile, which says that its events are lost', async () => {
    const { job, totals } = await unreachable();
    await vi.advanceTimersByTimeAsync(1000);
    await expect(job.close()).rejects.toMatchObject({ code: 'STORE_FAILED' });
    expect([job.status.phase, totals.values, totals.completed, vi.getTimerCount()]).toEqual([
      'closed',
      [],
      true,
      0,
    ]);
  });
});
