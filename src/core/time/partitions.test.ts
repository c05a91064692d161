import fc from 'fast-check';
import { from, Subject, tap } from 'rxjs';
import { count, createJob, keyBy, memoryStore, tumbling, union, windowBy, withWatermark } from 'tidemark';
import { ndjsonFile } from 'tidemark/node';
import { record } from 'tidemark/testing';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { hasData, readEvents, toNdjson } from '../../../test/support/data.js';
import { fileOf } from '../../../test/support/files.js';
import { statusOf } from '../../../test/support/jobs.js';
import { at } from '../../../test/support/streams.js';

const partitioned = (options) =>
  withWatermark({ timestamp: (e) => e.ts, partition: (e) => e.key, ...options });
const watermarksOf = (events, options) => record(from(events.map(at)).pipe(partitioned(options))).watermarks;

beforeEach(() => void vi.useFakeTimers({ now: 0 }));

it.each([
  [undefined, [99, 109, Infinity]],
  [2, [9, 19, 109, Infinity]],
  [
    ['a', 'b'],
    [9, 19, 109, Infinity],
  ],
  [['a', 'c'], [Infinity]],
  [3, [Infinity]],
])('waits for the partitions %j, and then for the slowest', (partitions, expected) => {
  expect(watermarksOf(['a@100', 'b@10', 'b@20', 'a@110', 'b@200'], { partitions })).toEqual(expected);
});

it('refuses a partition that is no key', () => {
  expect(record(from([{ ts: 1 }]).pipe(partitioned())).error).toMatchObject({
    code: 'INVALID_KEY',
    message: expect.stringContaining('withWatermark: partition: got the key undefined'),
  });
});

it('agrees with a naive model, through silences', () => {
  const steps = fc.array(
    fc.record({ key: fc.constantFrom('a', 1, '1'), ts: fc.nat(200), wait: fc.nat(15) }),
    {
      maxLength: 40,
    },
  );
  fc.assert(
    fc.property(steps, fc.nat(5), fc.constantFrom(20, Infinity), (events, maxDelay, idleAfter) => {
      const event$ = new Subject();
      const output = record(event$.pipe(partitioned({ partitions: 3, maxDelay, idleAfter })));
      const seen = new Map();
      let [now, newest, watermark] = [0, -Infinity, -Infinity];
      const isActive = (one) => one && now - one.heardAt < idleAfter;
      const raise = () => {
        if (seen.size < 3 && now < idleAfter) return;
        const slowest = Math.min(newest, ...[...seen.values()].filter(isActive).map(({ ts }) => ts));
        watermark = Math.max(watermark, slowest - maxDelay - 1);
      };
      for (const { key, ts, wait } of events) {
        event$.next({ key, ts });
        newest = Math.max(newest, ts);
        seen.set(key, { ts: isActive(seen.get(key)) ? Math.max(seen.get(key).ts, ts) : ts, heardAt: now });
        for (raise(); now < seen.get(key).heardAt + wait; raise()) now++;
        vi.advanceTimersByTime(wait);
        expect(output.watermarks.at(-1) ?? -Infinity).toBe(watermark);
      }
      output.stop();
      expect(vi.getTimerCount()).toBe(0);
    }),
  );
});

it('remembers each partition over a restart, and takes no backlog for silence', async () => {
  const store = memoryStore();
  const run = async (...events) => {
    const job = createJob('test', { store });
    const event$ = job.replayable('log', function* (after = 0) {
      for (const [index, event] of events.entries()) {
        vi.advanceTimersByTime(1000);
        yield { value: at(event), offset: after + index + 1 };
      }
    });
    await event$.pipe(partitioned({ partitions: 2, idleAfter: 100 })).forEach(() => {});
    await job.checkpoint();
    const { watermark } = statusOf(job).sources.log;
    await job.close();
    return watermark;
  };
  await run('a@100', 'a@200');
  expect(await run('b@10', 'a@300')).toBe(9);
  expect(await run('a@400')).toBe(9);
  expect(await run('b@500')).toBe(399);
});

it('forgets a partition with its key, and waits for it anew', async () => {
  const job = createJob('test', { store: memoryStore() });
  const event$ = new Subject();
  const { watermarks } = record(job.source('events', event$).pipe(partitioned({ partitions: 2 })));
  await job.ready;
  for (const event of ['ada@10', 'bo@20']) event$.next(at(event));
  expect(await job.export()).toContain('ada');
  await job.forget('ada');
  expect(await job.export()).not.toContain('ada');
  for (const event of ['bo@30', 'cy@15']) event$.next(at(event));
  expect(watermarks).toEqual([9, 14]);
  await job.close();
});

describe.skipIf(!hasData)('the Wikipedia log, whose two parts lie 21 hours apart', () => {
  /** Counts each wiki's minutes over files of these events, and notes the most windows that were open at once. */
  async function run(files, options?) {
    vi.useRealTimers();
    const job = createJob('test', { store: memoryStore(), checkpointEvery: Infinity });
    const edit$ = union(
      ...files.map((events, index) =>
        job
          .replayable(`file ${index}`, ndjsonFile(fileOf(toNdjson(events))), { onEnd: 'flush' })
          .pipe(withWatermark({ timestamp: (e) => e.ts, ...options })),
      ),
    );
    const open = new Set();
    const seen = { windows: 0, late: 0, mostOpen: 0 };
    await edit$
      .pipe(
        tap(
          ({ wiki, ts }) =>
            (seen.mostOpen = Math.max(seen.mostOpen, open.add(`${wiki} ${ts - (ts % 60_000)}`).size)),
        ),
        keyBy((e) => e.wiki),
        windowBy(tumbling('1m'), count(), { id: 'w', onLate: () => seen.late++ }),
      )
      .forEach(({ key, window }) => open.delete(`${key} ${window.start}`) && seen.windows++);
    await job.close();
    return seen;
  }

  it('has no late event with a watermark for each part', async () => {
    const files = [readEvents('wikipedia-edits')];
    expect(await run(files, { partition: (e) => e.part, partitions: 2 })).toMatchObject({
      windows: 11_571,
      late: 0,
    });
    expect((await run(files)).late).toBeGreaterThan(12_000);
  });

  it('holds, as two files, about as much as one sorted file does', async () => {
    const events = readEvents('wikipedia-edits');
    const sorted = await run([events.toSorted((a, b) => a.ts - b.ts)]);
    const two = await run([0, 1].map((part) => events.filter((e) => e.part === part)));
    expect(two).toMatchObject({ windows: 11_571, late: 0 });
    expect(two.mostOpen).toBeLessThan(2 * sorted.mostOpen);
  });
});
