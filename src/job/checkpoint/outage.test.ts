import { concat, NEVER, of, repeat, retry, Subject } from 'rxjs';
import { count, createJob, keyBy, memoryStore, tumbling, union, windowBy, withWatermark } from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { at, describeResult, observe } from '../../../test/support/streams.js';

const newJob = () => createJob('test', { store: memoryStore(), checkpointEvery: Infinity });

function countWindows(event$) {
  const seen = observe(
    event$.pipe(
      withWatermark({ timestamp: (e) => e.ts, advanceAfter: 100 }),
      keyBy((e) => e.key),
      windowBy(tumbling(1000), count(), { id: 'windows' }),
    ),
  );
  return () => seen.values.map(describeResult);
}

describe.each([
  ['fails', retry({ delay: 5000 }), (socket$) => socket$.error(new Error('lost'))],
  ['ends', repeat({ delay: 5000 }), (socket$) => socket$.complete()],
])('a replayable source that %s and reconnects', (_, reconnect, drop) => {
  it.each([0, 500])('counts the outage as no silence, after %i ms of real silence', async (silence) => {
    vi.useFakeTimers({ now: 0 });
    const job = newJob();
    let socket$;
    const fired = countWindows(job.replayable('feed', () => (socket$ = new Subject())).pipe(reconnect));
    await job.checkpoint();
    socket$.next({ value: at('a@1'), offset: 1 });
    await vi.advanceTimersByTimeAsync(silence);
    drop(socket$);
    await vi.advanceTimersByTimeAsync(5099);
    socket$.next({ value: at('a@999'), offset: 2 });
    expect(fired()).toEqual([]);
    await vi.advanceTimersByTimeAsync(100);
    expect(fired()).toEqual(['a [0,1000) = 2']);
  });
});

it('lets time run on in a union whose replayable input has been read to its end', async () => {
  vi.useFakeTimers({ now: 0 });
  const job = newJob();
  const history$ = job.replayable('history', () => [{ value: at('a@1'), offset: 1 }]);
  const fired = countWindows(union(history$, job.source('live', NEVER)));
  await job.checkpoint();
  await vi.advanceTimersByTimeAsync(1000);
  expect(fired()).toEqual(['a [0,1000) = 1']);
});

it.each([
  [[1, 2, 3], 0],
  [[1, 2, 2, 1], 1],
])('warns once if a numeric offset does not rise, as in %j', async (offsets, warnings) => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const job = newJob();
  const items = offsets.map((offset) => ({ value: offset, offset }));
  const seen = observe(job.replayable('feed', () => concat(of(...items), NEVER)));
  await job.checkpoint();
  expect(seen.values).toEqual(offsets);
  expect(warn.mock.calls).toEqual(
    Array(warnings).fill([expect.stringContaining('the offset 2 came after 2')]),
  );
});
