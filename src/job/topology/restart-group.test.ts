import {
  catchError,
  defer,
  firstValueFrom,
  ignoreElements,
  map,
  NEVER,
  Observable,
  repeat,
  retry,
  Subject,
  timer,
} from 'rxjs';
import {
  aggregate,
  count,
  createJob,
  keepTime,
  keyBy,
  mapAsync,
  memoryStore,
  union,
  withWatermark,
} from 'tidemark';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { observe } from '../../../test/support/streams.js';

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
  ['never comes back', catchError(() => NEVER)],
  ['comes back later', retry({ delay: 100_000 })],
])('waits a minute for a pipeline that %s, and warns once', async (_, operator) => {
  const feed$ = feed((socket) => socket.error(new Error('lost')));
  observe(counted(feed$.pipe(retry({ delay: 100 })), 'a'));
  observe(counted(feed$.pipe(operator), 'b'));
  expect(await countsAfter(60_099)).toEqual([5, 5]);
  expect(await countsAfter(1)).toEqual([10, 5]);
  await countsAfter(100_000);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('misses events')]]);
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

it.each([
  ['mapAsync', (feed$) => feed$.pipe(mapAsync(() => firstValueFrom(timer(500)), { id: 'calls' }))],
  ['a union', (feed$) => union(feed$, job.source('other', timer(500).pipe(ignoreElements())))],
])('waits for a pipeline in which %s holds the end up', async (_, slowly) => {
  const feed$ = feed((socket) => socket.complete());
  observe(counted(feed$, 'a').pipe(repeat({ delay: 100 })));
  observe(counted(slowly(feed$), 'b').pipe(repeat({ delay: 100 })));
  expect([await countsAfter(2000), warn.mock.calls]).toEqual([[10, 10], []]);
});

it('leaves no timer, and nobody waiting, once the job is closed', async () => {
  const feed$ = feed((socket) => socket.error(new Error('lost')));
  const seen = observe(counted(feed$.pipe(retry({ count: 1, delay: 100 })), 'a'));
  observe(counted(feed$.pipe(catchError(() => NEVER)), 'b'));
  await countsAfter(100);
  await job.close();
  expect([seen.error?.code, vi.getTimerCount()]).toEqual(['JOB_CLOSED', 0]);
});

it('does not hold up the retry of a live input for a table that another union has read too', async () => {
  const table$ = job.replayable('table', (after) => (after ? [] : [{ value: 1, offset: 1 }]));
  let socket$;
  const live$ = job.source(
    'live',
    defer(() => (socket$ = new Subject())),
  );
  observe(counted(union(table$, live$).pipe(retry({ delay: 100 })), 'a'));
  observe(counted(union(table$, job.source('other', NEVER)), 'b'));
  await countsAfter(10);
  socket$.error(new Error('lost'));
  await countsAfter(100);
  socket$.next(2);
  expect([await countsAfter(0), warn.mock.calls]).toEqual([[2, 1], []]);
});
