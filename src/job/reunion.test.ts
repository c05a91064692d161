import { catchError, map, NEVER, Observable, repeat, retry, Subject } from 'rxjs';
import { aggregate, count, createJob, keepTime, keyBy, memoryStore, withWatermark } from 'tidemark';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { observe } from '../../test/support/streams.js';

let job;
let warn;

beforeEach(() => {
  vi.useFakeTimers({ now: 0 });
  warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  job = createJob('test', { store: memoryStore(), checkpointEvery: Infinity });
});

/** Gives the events 1 to 10, with a `drop` of the connection after 5. */
function feed(drop) {
  return job.replayable(
    'feed',
    (after = 0) =>
      new Observable((socket) => {
        for (let offset = after + 1; offset <= Math.min(after + 5, 10); offset++)
          socket.next({ value: offset, offset });
        if (after === 0) drop(socket);
      }),
  );
}

const counted = (event$, id) =>
  event$.pipe(
    keyBy(() => 'k'),
    aggregate(count(), { id }),
  );

async function countsAfter(millis) {
  await job.checkpoint();
  await vi.advanceTimersByTimeAsync(millis);
  return ['a', 'b'].map((id) => job.get(id, 'k'));
}

describe.each([
  ['fails', (delay) => retry({ delay }), (socket) => socket.error(new Error('lost'))],
  ['ends', (delay) => repeat({ delay }), (socket) => socket.complete()],
])('two pipelines on a replayable source that %s', (_, after, drop) => {
  const timed = withWatermark({ timestamp: (time) => time });
  const shared = (event$) => [counted(event$, 'a'), counted(event$, 'b')];

  it.each([
    ['one operator before both', (feed$) => shared(feed$.pipe(after(100)))],
    ['one behind the watermark', (feed$) => shared(feed$.pipe(timed, after(100)))],
    ['one in keepTime', (feed$) => shared(feed$.pipe(keepTime(after(100))))],
    [
      'one each',
      (feed$) => [counted(feed$.pipe(after(undefined)), 'a'), counted(feed$.pipe(after(100)), 'b')],
    ],
    ['one at the end of each', (feed$) => shared(feed$).map((count$, at) => count$.pipe(after(50 + at)))],
  ])('both get the backlog, with %s', async (_, build) => {
    build(feed(drop)).forEach(observe);
    expect([await countsAfter(100), vi.getTimerCount(), warn.mock.calls]).toEqual([[10, 10], 0, []]);
  });

  it('do not wait for one that has unsubscribed', async () => {
    const feed$ = feed(drop);
    observe(counted(feed$.pipe(after(100)), 'a'));
    const slow = observe(counted(feed$.pipe(after(5000)), 'b'));
    expect(await countsAfter(100)).toEqual([5, 5]);
    slow.subscription.unsubscribe();
    expect([await countsAfter(0), vi.getTimerCount()]).toEqual([[10, 5], 0]);
  });
});

it.each([
  ['never comes back', catchError(() => NEVER), 0],
  ['comes back later, and is warned of', retry({ delay: 100_000 }), 1],
])('waits a minute for a pipeline that %s', async (_, operator, warnings) => {
  const feed$ = feed((socket) => socket.error(new Error('lost')));
  observe(counted(feed$.pipe(retry({ delay: 100 })), 'a'));
  observe(counted(feed$.pipe(operator), 'b'));
  expect(await countsAfter(60_099)).toEqual([5, 5]);
  expect(await countsAfter(1)).toEqual([10, 5]);
  await countsAfter(100_000);
  expect(warn.mock.calls).toEqual(Array(warnings).fill([expect.stringContaining('has missed events')]));
});

it('warns of a pipeline that retries alone while the source goes on', async () => {
  const item$ = new Subject();
  const feed$ = job.replayable('feed', () => item$);
  observe(counted(feed$, 'a'));
  observe(
    counted(
      feed$.pipe(
        map((text) => JSON.parse(text)),
        retry({ delay: 100 }),
      ),
      'b',
    ),
  );
  await job.checkpoint();
  ['1', '{', '3'].forEach((value, offset) => item$.next({ value, offset }));
  expect(await countsAfter(100)).toEqual([3, 1]);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('source "feed": other pipelines read on')]]);
});
