import fc from 'fast-check';
import { map, Subject } from 'rxjs';
import * as t from 'tidemark';
import { expect, it, vi } from 'vitest';
import { at, observe } from '../../../test/support/streams.js';

function start(onEventError, ...operators) {
  const job = t.createJob('test', { store: t.memoryStore(), onEventError });
  const event$ = new Subject();
  const seen = observe(job.source('events', event$).pipe(...operators));
  return { job, seen, push: (...events) => events.forEach((event) => event$.next(event)) };
}

function pass(place, event) {
  if (event.poison === place) throw new Error(place);
  return event;
}

it('skips an event that throws in or after mapAsync, and no other', async () => {
  const poison = fc.option(fc.constantFrom('before', 'call', 'after', 'sum', 'result'), { freq: 2 });
  const event = fc.record({ ts: fc.nat(30), ticks: fc.nat(6), waits: fc.boolean(), poison });
  async function run(events, onEventError) {
    const call = async (e) => {
      for (let tick = 0; tick < e.ticks; tick++) await Promise.resolve();
      return { ...pass('call', e) };
    };
    const add = (list, e) => (list.push(e), pass('sum', e), list);
    const { job, seen, push } = start(
      onEventError,
      map((e) => pass('before', e)),
      t.mapAsync(call, { id: 'async', concurrency: 3 }),
      map((e) => pass('after', e)),
      t.withWatermark({ timestamp: (e) => e.ts }),
      t.keyBy(() => 'k'),
      t.aggregate({ create: () => [], add, result: (list) => [...list] }, { id: 'all' }),
      map(({ value }) => value.map((e) => pass('result', e).n)),
    );
    for (const each of events) {
      push(each);
      if (each.waits) await job.checkpoint();
    }
    await job.drain();
    await job.close();
    const { sources, operators } = job.status;
    return { values: seen.values, all: operators.all, skipped: sources.events.skipped };
  }
  await fc.assert(
    fc.asyncProperty(fc.array(event, { maxLength: 15, size: 'max' }), async (drawn) => {
      const events = drawn.map((each, n) => ({ ...each, n }));
      const [poisoned, skipped] = [events.filter((e) => e.poison), new Set()];
      const skipping = await run(events, (_, e) => (skipped.add(e), 'skip'));
      expect(skipping).toEqual({ ...(await run(events.filter((e) => !e.poison))), skipped: poisoned.length });
      expect(skipped).toEqual(new Set(poisoned));
    }),
    { numRuns: 40 },
  );
});

it('skips a call of mapAsync that times out, and aborts it', async () => {
  vi.useFakeTimers();
  const [onEventError, signals] = [vi.fn(() => 'skip'), []];
  const call = (n, signal) => (signals.push(signal), n === 1 ? new Promise(() => {}) : n);
  const { job, seen, push } = start(onEventError, t.mapAsync(call, { id: 'a', timeout: 50, concurrency: 1 }));
  await job.ready;
  push(1, 2);
  await vi.advanceTimersByTimeAsync(60);
  expect(onEventError.mock.calls).toEqual([[expect.objectContaining({ code: 'TIMEOUT' }), 1]]);
  expect([seen.values, signals.map(({ aborted }) => aborted)]).toEqual([[2], [true, false]]);
});

it('fails the job for a rejection that is not skipped', async () => {
  const { job, push, seen } = start(
    () => {},
    t.mapAsync(async () => JSON.parse(''), { id: 'a' }),
  );
  push(1);
  await vi.waitFor(() =>
    expect([seen.error, job.status.health]).toEqual([expect.any(SyntaxError), 'failed']),
  );
});

it('skips a result that silence has fired, and the rest of that firing is in time', async () => {
  vi.useFakeTimers();
  const onEventError = vi.fn(() => 'skip');
  const { job, seen, push } = start(
    onEventError,
    t.withWatermark({ timestamp: (e) => e.ts, advanceAfter: 100 }),
    t.keyBy((e) => e.key),
    t.windowBy(t.tumbling(10), t.count(), { id: 'each' }),
    t.windowAll(
      t.tumbling(10),
      t.sum(({ key, value }) => (key === 'bad' ? NaN : value)),
      { id: 'all' },
    ),
  );
  await job.ready;
  push(...['a@1', 'bad@2', 'b@3'].map((event) => at(event)));
  await vi.advanceTimersByTimeAsync(1000);
  expect(onEventError.mock.calls).toEqual([[expect.any(Error), expect.objectContaining({ key: 'bad' })]]);
  expect([seen.values.map(({ value }) => value), job.status.sources.events.skipped]).toEqual([[2], 1]);
});

it('skips the rows of a view that a later function throws for', async () => {
  const { job, seen, push } = start(
    () => 'skip',
    t.keyBy(() => 'k'),
    t.aggregate(t.count(), { id: 'n' }),
    t.toView({ id: 'view' }),
    map(([row]) => (row?.value === 2 ? JSON.parse('') : row?.value)),
  );
  await job.checkpoint();
  for (const event of [1, 2, 3]) await (push(event), job.checkpoint());
  await job.close();
  expect([seen.values.filter(Boolean), seen.error]).toEqual([[1, 3], undefined]);
});
