import fc from 'fast-check';
import { map, Subject } from 'rxjs';
import * as tidemark from 'tidemark';
import { afterEach, expect, it, vi } from 'vitest';
import { faulty } from '../../../test/support/jobs.js';
import { at, describeResult } from '../../../test/support/streams.js';
import { nextTask } from '../../common/slices.js';

afterEach(() => vi.unstubAllGlobals());

/** A job in a page of its own. Whatever it sends is added to `received`. */
function openPage(store, received, options, library = tidemark) {
  const { count, createJob, deliver, earlyTrigger, keyBy, tumbling, windowBy, withWatermark } = library;
  const page = new EventTarget();
  vi.stubGlobal('document', { visibilityState: 'visible' });
  vi.stubGlobal('addEventListener', (type, listener) => page.addEventListener(type, listener));
  vi.stubGlobal('removeEventListener', (type, listener) => page.removeEventListener(type, listener));
  const job = createJob('test', { store, checkpointEvery: Infinity });
  const event$ = new Subject();
  const timed$ = job.source('events', event$).pipe(
    withWatermark({ timestamp: (e) => e.ts }),
    keyBy((e) => e.key),
  );
  const windows = (id) => windowBy(tumbling(10), count(), { id, trigger: earlyTrigger('1h') });
  const send = (batch) => void received.push(...batch);
  timed$
    .pipe(windows('windows'), map(describeResult), deliver({ id: 'out', send, atUnload: true, ...options }))
    .subscribe();
  const elsewhere = [];
  timed$.pipe(windows('elsewhere')).subscribe((result) => elsewhere.push(result));
  return {
    job,
    elsewhere,
    push: (...events) => events.forEach((event) => event$.next(at(event))),
    hide: () => {
      for (document.visibilityState of ['hidden', 'visible'])
        page.dispatchEvent(new Event('visibilitychange'));
    },
  };
}

const valuesOf = (received) => received.map(({ value }) => value);
const never = () => new Promise(() => {});

it('fires the changed windows upstream, and no others, and sends before the hide is over', async () => {
  const received = [];
  const { job, push, hide, elsewhere } = openPage(faulty().store, received, { linger: '1h' });
  await job.ready;
  push('a@1', 'b@2');
  hide();
  expect(valuesOf(received)).toEqual(['a [0,10) = 1', 'b [0,10) = 1']);
  push('b@3');
  hide();
  await job.drain();
  expect([valuesOf(received).slice(2), elsewhere]).toEqual([['b [0,10) = 2'], []]);
});

it('is rid of a forgotten key, though a map has left no field for it', async () => {
  const store = faulty().store;
  const { job, push } = openPage(store, [], { send: never });
  push('a@1', 'b@2', 'b@10');
  await job.checkpoint();
  await job.forget((key) => key === 'a');
  await job.close();
  const received = [];
  await openPage(store, received).job.drain();
  expect(valuesOf(received)).toEqual(['b [0,10) = 1']);
});

it('does neither without the option', async () => {
  const received = [];
  const { job, push, hide } = openPage(faulty().store, received, { atUnload: undefined });
  await job.ready;
  push('a@1');
  hide();
  await job.drain();
  expect(received).toEqual([]);
});

it('sends the newest batch first, with a signal that outlasts the job', async () => {
  const send = vi.fn(never);
  const { job, push, hide } = openPage(faulty().store, [], { send, maxBatch: 1 });
  await job.ready;
  push('a@1', 'b@2');
  hide();
  await job.close();
  expect(send.mock.calls).toMatchObject([
    [[{ value: 'b [0,10) = 1' }], { unloading: true, signal: { aborted: false } }],
    [[{ value: 'a [0,10) = 1' }], { unloading: true, signal: { aborted: false } }],
  ]);
});

it('names the results of a first visit alike in a replay, though nothing was ever committed', async () => {
  const control = faulty();
  control.beforeWrite = never;
  const [first, second] = [[], []];
  const page = openPage(control.store, first);
  await nextTask();
  page.push('a@1', 'a@11');
  page.hide();
  await nextTask();
  control.beforeWrite = async () => {};
  const next = openPage(control.restart(), second);
  await next.job.drain();
  expect([second, first.length]).toEqual([first, 2]);
  next.push('a@12');
  next.hide();
  expect(second[2]).toMatchObject({ value: 'a [10,20) = 2', sender: first[0].sender });
});

it('never gives two results one number, and counts each event once, whatever a crash loses', () => {
  const life = fc.record({
    steps: fc.array(fc.constantFrom('a', 'b', 'later', 'hide', 'checkpoint'), { maxLength: 12 }),
    // The checkpoints that a hide starts do not get through.
    isStuckFrom: fc.nat(12),
  });
  return fc.assert(
    fc.asyncProperty(fc.array(life, { maxLength: 4 }), async (lives) => {
      const control = faulty();
      const received = [];
      const model = new Map();
      let time = 0;
      for (const { steps, isStuckFrom } of lives) {
        control.beforeWrite = async () => {};
        const { job, push, hide } = openPage(control.restart(), received);
        await job.checkpoint();
        for (const [index, step] of [...steps, 'hide'].entries()) {
          if (index >= isStuckFrom) control.beforeWrite = never;
          if (step === 'later') time += 10;
          else if (step === 'hide') hide();
          else if (step === 'checkpoint') void job.checkpoint();
          else {
            push(`${step}@${time}`);
            const window = `${step} [${time},${time + 10})`;
            model.set(window, (model.get(window) ?? 0) + 1);
          }
          await nextTask();
        }
      }
      const highest = () =>
        new Map(
          received
            .toSorted((a, b) => a.sequence - b.sequence)
            .map(({ value }) => value.split(' = '))
            .map(([window, total]) => [window, Number(total)]),
        );
      const ids = new Set(received.map(({ id }) => id));
      expect(highest()).toEqual(model);

      control.beforeWrite = async () => {};
      await openPage(control.restart(), received).job.drain();
      expect([highest(), new Set(received.map(({ id }) => id))]).toEqual([model, ids]);
      expect(new Set(received.map(({ sender }) => sender)).size).toBeLessThanOrEqual(1);
      expect(new Set(received.map((delivery) => JSON.stringify(delivery))).size).toBe(ids.size);
      expect(new Set(received.map(({ sequence }) => sequence)).size).toBe(ids.size);
    }),
  );
});

it('goes on above what it has sent, though a crash has lost the events and the hide, and the clock is set back', async () => {
  const control = faulty();
  const received = [];
  // Fresh modules, as in a new page.
  for (const now of [4e12, 0, 0]) {
    vi.setSystemTime(now);
    vi.resetModules();
    const page = openPage(control.restart(), received, {}, await import('tidemark'));
    await page.job.checkpoint();
    page.push('a@1');
    control.restart();
    page.hide();
  }
  const [first, second, third] = received.map(({ sequence }) => sequence);
  expect([first < second, second < third]).toEqual([true, true]);
});
