import fc from 'fast-check';
import { filter, lastValueFrom, of, range, Subject, take, tap, toArray } from 'rxjs';
import { createJob, mapAsync, memoryStore, processEvents, union, withWatermark } from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { restartable } from '../../../test/support/restartable.js';
import { strict } from '../../../test/support/strict-backend.js';

/** Lets settled promises have their effects, under real and fake timers alike. */
const settled = () => new Promise((resolve) => process.nextTick(resolve));

/** An async function whose calls the test ends by hand. */
function service() {
  const calls = new Map();
  return {
    calls,
    call: (event, signal) => new Promise((resolve, reject) => calls.set(event, { resolve, reject, signal })),
    answer: async (event) => {
      calls.get(event).resolve(`${event}!`);
      await settled();
    },
  };
}

function setUp(options) {
  const input = testInput();
  const remote = service();
  return { input, ...remote, output: record(input.event$.pipe(mapAsync(remote.call, options))) };
}

it('keeps order, timestamps and watermarks, and its concurrency, whenever the calls end', async () => {
  const steps = fc.array(fc.record({ delay: fc.nat(20), watermark: fc.boolean() }), { maxLength: 20 });
  vi.useFakeTimers();
  await fc.assert(
    fc.asyncProperty(steps, fc.integer({ min: 1, max: 4 }), async (list, concurrency) => {
      const input = testInput();
      const load = { now: 0, most: 0 };
      const call = async (n) => {
        load.most = Math.max(load.most, ++load.now);
        await new Promise((resolve) => setTimeout(resolve, list[n].delay));
        load.now--;
        return n;
      };
      const result$ = input.event$.pipe(mapAsync(call, { concurrency }));
      const output = record(result$.pipe(withSeenWatermark()));
      const direct = record(input.event$.pipe(withSeenWatermark()));
      for (const [n, { watermark }] of list.entries()) {
        input.push(n, n);
        if (watermark) input.watermark(n);
      }
      input.end();
      await vi.runAllTimersAsync();
      expect(output).toMatchObject({ events: direct.events, watermarks: direct.watermarks, completed: true });
      expect(load.most).toBe(Math.min(concurrency, list.length));
    }),
    { numRuns: 30 },
  );
});

const withSeenWatermark = () => processEvents({ onEvent: (n, { watermark }) => [[n, watermark]] });

it('holds back the watermark, idleness and the end until the events before them are out', async () => {
  const { input, answer, output } = setUp();
  input.watermark(0);
  input.push('a', 1);
  input.watermark(1);
  input.idle();
  expect(output).toMatchObject({ watermarks: [0], idle: false });
  await answer('a');
  expect(output).toMatchObject({ values: ['a!'], watermarks: [0, 1], idle: true });
  input.push('b', 2);
  input.end();
  expect(output).toMatchObject({ watermarks: [0, 1], idle: false, completed: false });
  await answer('b');
  expect(output).toMatchObject({ watermarks: [0, 1, Infinity], completed: true });
});

it('keeps the fall of a watermark that had run ahead, behind a slow call', async () => {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  vi.useFakeTimers();
  const event$ = new Subject();
  const { call, answer } = service();
  const timed$ = event$.pipe(withWatermark({ timestamp: (ts) => ts, maxAhead: 10 }));
  const output = record(
    timed$.pipe(
      filter((ts) => ts === 100),
      mapAsync(call),
    ),
  );
  for (const ts of [100, 101, 102, 5, 6]) {
    vi.setSystemTime(ts);
    event$.next(ts);
  }
  await answer(100);
  event$.next(7);
  // A recording has only the rises: here to 101, and from 5 to 6.
  expect(output.watermarks).toEqual([101, 6]);
});

it('fails with a rejection after the earlier results, and starts nothing further', async () => {
  const { input, calls, answer, output } = setUp({ concurrency: 3 });
  for (const event of 'abcd') input.push(event, 0);
  const error = new Error('mine');
  calls.get('b').reject(error);
  await settled();
  await answer('a');
  expect(output).toMatchObject({ values: ['a!'], error });
  expect([calls.get('c').signal.aborted, calls.has('d')]).toEqual([true, false]);
});

it('takes a plain result or a synchronous throw, on a stream without time', async () => {
  const output = record(of('1', '{').pipe(mapAsync((text) => JSON.parse(text))));
  await settled();
  expect(output).toMatchObject({ values: [1], error: expect.any(SyntaxError) });
});

it('times each call from its own start', async () => {
  vi.useFakeTimers();
  const { input, calls, answer, output } = setUp({ concurrency: 1, timeout: 100 });
  input.push('a', 0);
  input.push('b', 0);
  vi.advanceTimersByTime(99);
  await answer('a');
  vi.advanceTimersByTime(99);
  expect(output.error).toBeUndefined();
  vi.advanceTimersByTime(1);
  expect(output.error).toMatchObject({ code: 'TIMEOUT', message: expect.stringContaining('"b"') });
  expect([calls.get('a').signal.aborted, calls.get('b').signal.aborted]).toEqual([false, true]);
});

it.each([86_400_000, -86_400_000])('times a call alike when the clock steps by %i ms', (step) => {
  vi.useFakeTimers();
  const { input, output } = setUp({ timeout: 100 });
  input.push('a', 0);
  vi.setSystemTime(Date.now() + step);
  input.push('b', 0);
  vi.advanceTimersByTime(99);
  expect(output.error).toBeUndefined();
  vi.advanceTimersByTime(1);
  expect(output.error).toMatchObject({ code: 'TIMEOUT' });
});

it.each(['unsubscribe', 'error'])('aborts its calls and leaves no timer on %s', async (how) => {
  vi.useFakeTimers();
  const event$ = new Subject();
  const { call, calls, answer } = service();
  const output = record(event$.pipe(mapAsync(call, { timeout: 100 })));
  event$.next('a');
  if (how === 'error') event$.error(new Error('source'));
  else output.stop();
  await answer('a');
  expect([calls.get('a').signal.aborted, output.values, vi.getTimerCount()]).toEqual([true, [], 0]);
});

it('starts few further calls once the subscriber has had enough', async () => {
  const call = vi.fn(async (n) => n);
  const output = record(range(100).pipe(mapAsync(call, { concurrency: 1 }), take(2)));
  await settled();
  expect(output).toMatchObject({ values: [0, 1], completed: true });
  expect(call.mock.calls.length).toBeLessThanOrEqual(3);
});

it.skipIf(strict.isOn)('holds a million events, and refuses the next', () => {
  let read = 0;
  const event$ = range(2_000_000).pipe(tap(() => read++));
  const { error } = record(event$.pipe(mapAsync(service().call)));
  expect([error.code, read]).toEqual(['LIMIT_REACHED', 1_000_001]);
});

it.each([{ concurrency: 0 }, { concurrency: 1.5 }, { timeout: -1 }])('refuses %o', (options) => {
  expect(() => mapAsync(String, options)).toThrow(Object.keys(options)[0]);
});

describe('in a job', () => {
  it('calls again for what had not been emitted, and takes up its own watermark rather than its input’s', async () => {
    const { call, calls, answer } = service();
    const running = await restartable((left$, right$) =>
      union(left$.pipe(mapAsync(call, { id: 'm' })), right$),
    );
    running.right.watermark(100);
    for (const [time, event] of ['a', 'b', 'c'].entries()) {
      running.left.push(event, time);
      running.left.watermark(time);
    }
    await answer('a');
    await answer('c');
    const { signal } = calls.get('b');
    calls.clear();
    await running.restart();
    expect([signal.aborted, [...calls.keys()], running.output.watermarks]).toEqual([true, ['b', 'c'], [0]]);
    await answer('c');
    await answer('b');
    await running.job.close();
    expect(running.events).toEqual(['a!', 'b!', 'c!'].map((value, timestamp) => ({ value, timestamp })));
    expect(running.output.watermarks).toEqual([0, 1, 2]);
  });

  it('passes on a flush that was waiting for a call when the job closed', async () => {
    const { call, answer } = service();
    const running = await restartable((event$) => event$.pipe(mapAsync(call, { id: 'm' })));
    running.left.push('a', 0);
    running.left.end();
    await running.restart();
    await answer('a');
    await running.job.close();
    expect([running.values, running.output.watermarks.at(-1)]).toEqual([['a!'], Infinity]);
  });

  it('stores two rows for all the watermarks and idleness behind a slow call', async () => {
    const { call, answer } = service();
    const running = await restartable((event$) => event$.pipe(mapAsync(call, { id: 'm' })));
    running.left.push('slow', 0);
    for (let time = 1; time <= 1000; time++) {
      running.left.watermark(time);
      running.left.idle();
    }
    expect((await running.status()).operators.m.entries).toBe(3);
    await running.restart();
    await answer('slow');
    await running.job.close();
    expect(running.output).toMatchObject({ values: ['slow!'], watermarks: [1000], idle: true });
  });

  it('is waited for by drain', async () => {
    const slowly = (n) => new Promise((resolve) => setTimeout(resolve, 20, n));
    const running = await restartable((event$) => event$.pipe(mapAsync(slowly, { id: 'm' })));
    running.left.push(1, 0);
    await running.job.drain();
    expect(running.values).toEqual([1]);
    await running.job.close();
  });

  it('makes a replayable source wait', async () => {
    const job = createJob('waiting', { store: memoryStore() });
    let read = 0;
    let furthestAhead = 0;
    function* lines() {
      while (read < 1000) yield { value: read++, offset: read };
    }
    const call = async (n) => {
      furthestAhead = Math.max(furthestAhead, read - n);
      await new Promise((resolve) => setImmediate(resolve));
      return n;
    };
    const source = job.replayable('lines', lines, { onEnd: 'flush' });
    const results = await lastValueFrom(source.pipe(mapAsync(call, { id: 'm', concurrency: 2 }), toArray()));
    await job.close();
    expect(results).toEqual(Array.from({ length: 1000 }, (_, n) => n));
    expect(furthestAhead).toBeLessThan(110);
  });
});
