import fc from 'fast-check';
import { firstValueFrom, of, Subject } from 'rxjs';
import {
  aggregate,
  approxDistinct,
  calendar,
  combine,
  count,
  createJob,
  distinctCount,
  keyBy,
  max,
  mean,
  memoryStore,
  quantiles,
  sum,
  topN,
  trailing,
  windowBy,
  withProcessingTime,
  withWatermark,
} from 'tidemark';
import { checkRecovery, record, testInput } from 'tidemark/testing';
import { expect, it, vi } from 'vitest';
import { strict } from '../../test/support/strict-backend.js';
import { histories, METRICS, model, play } from '../../test/support/trailing.js';

const HOUR = 3_600_000;

async function start(metrics, options = {}) {
  const job = createJob('test', { store: memoryStore(), ...options });
  const input = testInput({ job, id: 'events' });
  const output = record(
    input.event$.pipe(
      keyBy((event) => event.key),
      trailing(metrics, { id: 'recent' }),
    ),
  );
  await job.ready.catch(() => {});
  const status = () => firstValueFrom(job.status$);
  const push = (key, time, n = time) => input.push({ key, n }, time);
  return { job, input, output, status, push };
}

it('gives what brute force gives across restarts, and leaves nothing once all has expired', async () => {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  await fc.assert(
    fc.asyncProperty(histories, fc.integer({ min: 1, max: 12 }), async ({ sizes, steps }, every) => {
      const store = memoryStore();
      const answers = [];
      for (let at = 0; at < steps.length; at += every) {
        const { job, input, output } = await start(METRICS(sizes), { store });
        for (const step of steps.slice(at, at + every)) play(input, step);
        await job.close();
        answers.push(...output.values);
      }
      expect(answers).toEqual(model(METRICS(sizes), steps));

      const { job, input, status } = await start(METRICS(sizes), { store });
      input.watermark(1e15);
      expect((await status()).operators.recent).toMatchObject({ keys: 0, entries: 0 });
      await job.close();
    }),
    { numRuns: 40 },
  );
});

it('rounds floating-point sums after a restart exactly as without one', async () => {
  const events = Array.from({ length: 80 }, (_, i) => ({ ts: 3 * i - ((i * 7) % 20), n: Math.tan(i) }));
  const difference = await checkRecovery(events, (event$) =>
    event$.pipe(
      withWatermark({ timestamp: (event) => event.ts, maxDelay: 20 }),
      keyBy(() => 'a'),
      trailing(
        {
          total: { span: 70, of: sum(({ n }) => n) },
          mean: { span: 90, resolution: 7, of: mean(({ n }) => n) },
        },
        { id: 'recent' },
      ),
    ),
  );
  expect(difference).toBeUndefined();
});

it('restores every summary, small and large, in calendar windows and rolling', async () => {
  const itself = (n) => n;
  const summaries = combine({
    exact: distinctCount((n) => n % 25),
    about: approxDistinct(itself, { error: 0.1 }),
    spread: quantiles(itself, [0.5]),
    top: topN(2, itself),
  });
  const events = Array.from({ length: 40 }, (_, i) => i);
  for (const operator of [
    aggregate(summaries, { id: 'all' }),
    aggregate(
      distinctCount((n) => n % 25),
      { id: 'all' },
    ),
    windowBy(calendar('day', { timeZone: 'Asia/Tokyo' }), summaries, { id: 'all' }),
  ]) {
    const pipeline = (event$) =>
      event$.pipe(
        withWatermark({ timestamp: (n) => n * HOUR }),
        keyBy(() => 'a'),
        operator,
      );
    expect(await checkRecovery(events, pipeline)).toBeUndefined();
  }
});

it('gives job.get the value as of the newest event or the watermark, and frees a silent key', async () => {
  const { job, input, push, status } = await start({
    short: { span: 10, of: max(({ n }) => n) },
    long: { span: 100, of: count() },
  });
  push('a', 0, 7);
  push('a', 5, 3);
  expect(job.get('recent', 'a')).toEqual({ short: 7, long: 2 });
  push('b', 10);
  expect(job.get('recent', 'a')).toEqual({ short: 3, long: 2 });
  input.watermark(103);
  expect(job.get('recent', 'a')).toEqual({ short: -Infinity, long: 1 });
  input.watermark(104);
  expect(job.get('recent', 'a')).toBeUndefined();
  expect((await status()).operators.recent.keys).toBe(1);
  input.end();
  expect(job.get('recent', 'b')).toEqual({ short: -Infinity, long: 1 });
  await job.close();
});

it('lets job.get follow the clock on processing time', async () => {
  vi.useFakeTimers({ now: 0 });
  const job = createJob('test', { store: memoryStore() });
  const key$ = new Subject();
  job
    .source('keys', key$)
    .pipe(
      withProcessingTime(),
      keyBy((key) => key),
      trailing({ n: { span: 100, of: count() } }, { id: 'recent' }),
    )
    .subscribe();
  await job.ready;
  key$.next('a');
  await vi.advanceTimersByTimeAsync(50);
  key$.next('a');
  await vi.advanceTimersByTimeAsync(49);
  expect(job.get('recent', 'a')).toEqual({ n: 2 });
  await vi.advanceTimersByTimeAsync(1);
  expect(job.get('recent', 'a')).toEqual({ n: 1 });
  await job.close();
});

// Only the heap backend knows a list by its identity, and so which of its items are new.
it.skipIf(strict.isOn)('writes only the bucket that changed, and of a set only its new member', async () => {
  const { job, push, status } = await start({
    total: { span: 1000, of: sum(({ n }) => n) },
    things: { span: 1000, resolution: 1000, of: distinctCount(({ n }) => n) },
  });
  const written = async () => {
    await job.checkpoint();
    return (await status()).lastCheckpoint.bytes;
  };
  for (let time = 0; time < 1000; time++) push('a', time);
  expect(await written()).toBeGreaterThan(10_000);
  push('a', 500, -1);
  expect(await written()).toBeLessThan(1000);
  await job.close();
});

it('takes its metrics in any order after a restart, and refuses one that has changed', async () => {
  const store = memoryStore();
  const metrics = { a: { span: 10, of: count() }, b: { span: 10, of: sum(({ n }) => n) } };
  const first = await start(metrics, { store });
  first.push('a', 5);
  await first.job.close();

  const reordered = await start({ b: metrics.b, a: metrics.a }, { store });
  expect(reordered.job.get('recent', 'a')).toEqual({ a: 1, b: 5 });
  await reordered.job.close();

  for (const b of [{ ...metrics.b, span: 20 }, { ...metrics.b, resolution: 2 }, metrics.a]) {
    const changed = await start({ ...metrics, b }, { store });
    expect(changed.output.error.code).toBe('STATE_MISMATCH');
    await changed.job.close().catch(() => {});
  }
});

it("passes each bucket of each metric through the job's migrate", async () => {
  const store = memoryStore();
  const metrics = { n: { span: 10, of: count() }, spend: { span: 10, of: sum(({ n }) => n) } };
  const first = await start(metrics, { store });
  first.push('a', 2);
  first.push('a', 3);
  await first.job.close();

  const migrate = (value, { part, key }) =>
    part === 'accumulator spend' && key === 'a' ? value * 100 : value;
  const { job } = await start(metrics, { store, version: 2, migrate });
  expect(job.get('recent', 'a')).toEqual({ n: 2, spend: 500 });
  await job.close();
});

it.runIf(strict.isOn)('reads as much to restart and answer an event with 300 keys as with 3', async () => {
  const metrics = METRICS([
    { span: 100, resolution: 1 },
    { span: 100, resolution: 10 },
  ]);
  async function readsWith(keys) {
    const store = memoryStore();
    const first = await start(metrics, { store });
    for (let key = 0; key < keys; key++) first.push(key, 5);
    await first.job.close();

    const before = strict.reads;
    const { job, output, push, status } = await start(metrics, { store });
    push(1, 6);
    expect([output.values[0].value.count, (await status()).operators.recent.keys]).toEqual([2, keys]);
    await job.close();
    return strict.reads - before;
  }
  expect(await readsWith(300)).toBe(await readsWith(3));
});

it.each([
  [false, ['a1', 'b1']],
  [true, ['a1', 'b1', 'a2', 'b2']],
])(
  "with clampToClock %s, one client's clock that is 50 minutes ahead leaves the answers %j",
  (clampToClock, all) => {
    vi.useFakeTimers({ now: Date.UTC(2026, 0, 1) });
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const ahead = (key, minutes) => ({ key, ts: Date.now() + minutes * 60_000 });
    const output = record(
      of(ahead('a', 0), ahead('b', 50), ahead('a', 0), ahead('b', 25)).pipe(
        withWatermark({ timestamp: (event) => event.ts, clampToClock }),
        keyBy((event) => event.key),
        trailing({ tries: { span: '10m', of: count() } }),
      ),
    );
    expect(output.values.map(({ key, value }) => key + value.tries)).toEqual(all);
  },
);

it('forgets a key as if it had never had an event, and lists the others', async () => {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  await fc.assert(
    fc.asyncProperty(histories, fc.nat(), async ({ sizes, steps }, place) => {
      const at = place % (steps.length + 1);
      const { job, input, output, status } = await start(METRICS(sizes));
      for (const step of steps.slice(0, at)) play(input, step);
      const known = () => ['a', 1, ['a', 1]].filter((key) => job.get('recent', key) !== undefined);
      const others = known().filter((key) => key !== 'a');
      expect(new Set(job.keys('recent'))).toEqual(new Set(known()));

      await job.forget('a');
      expect([new Set(job.keys('recent')), known()]).toEqual([new Set(others), others]);
      expect((await status()).operators.recent.keys).toBe(others.length);
      const answered = output.values.length;
      for (const step of steps.slice(at)) play(input, step);
      const before = steps.slice(0, at).filter((step) => step.key !== 'a');
      const all = model(METRICS(sizes), [...before, ...steps.slice(at)]);
      expect(output.values.slice(answered)).toEqual(all.slice(model(METRICS(sizes), before).length));
      await job.close();
    }),
    { numRuns: 30 },
  );
});

it('forgets a key after a flush, and one of which a release has left only a timer', async () => {
  const store = memoryStore();
  const first = await start({ gone: { span: 10, of: count() } }, { store });
  first.push('a', 0);
  await first.job.close();
  const { job, input, push, status } = await start({ n: { span: 20, of: count() } }, { store });
  await job.forget(() => true);
  expect((await status()).operators.recent).toMatchObject({ keys: 0, entries: 0 });

  push('b', 1);
  input.end();
  expect((await status()).operators.recent).toMatchObject({ keys: 1, entries: 1 });
  await job.forget(() => true);
  expect((await status()).operators.recent).toMatchObject({ keys: 0, entries: 0 });
  await job.close();
});
