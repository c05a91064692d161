// One stream that parts into two branches, which a join or a union brings together again.
import { share, Subject } from 'rxjs';
import { collect, count, createJob, joinWindow, keyBy, memoryStore, sum, tumbling, union } from 'tidemark';
import { windowAll, windowBy, withWatermark } from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { observe } from '../../../test/support/streams.js';

describe.each(['subscribed twice', 'shared', 'in a job'])('idle branches that are %s', (how) => {
  async function joined(options) {
    vi.useFakeTimers({ now: 0 });
    const job = how === 'in a job' && createJob('test', { store: memoryStore(), checkpointEvery: Infinity });
    const named = (id) => (job ? { id } : {});
    const time$ = new Subject();
    const keyed$ = (job ? job.source('times', time$) : time$).pipe(
      withWatermark({ timestamp: Number, idleAfter: 50, ...options }),
      keyBy(() => 'a'),
      how === 'shared' ? share() : (same$) => same$,
    );
    const count$ = keyed$.pipe(windowBy(tumbling(200), count(), named('count')));
    const sum$ = keyed$.pipe(windowBy(tumbling(200), sum(Number), named('sum')));
    const seen = observe(
      count$.pipe(joinWindow(sum$, tumbling(200), (n, total) => [n, total], named('join'))),
    );
    if (job) await job.ready;
    time$.next(5);
    time$.next(7);
    vi.advanceTimersByTime(500);
    return { time$, values: () => seen.values.map(({ value }) => value) };
  }

  it('wait for each other as time runs on', async () => {
    const { values } = await joined({ advanceAfter: 20 });
    expect(values()).toEqual([[2, 12]]);
  });

  it('wait for each other as they wake', async () => {
    const { time$, values } = await joined();
    time$.next(600);
    expect(values()).toEqual([[2, 12]]);
  });
});

it('gives both branches of a shared stream an event before one that a subscriber pushes', () => {
  const time$ = new Subject();
  const timed$ = time$.pipe(withWatermark({ timestamp: Number }), share());
  const branch = () => timed$.pipe(windowAll(tumbling(10), collect()));
  const windows = [];
  union(branch(), branch()).subscribe(({ value }) => windows.push(value) === 1 && time$.next(25));
  for (const time of [1, 12, 40]) time$.next(time);
  expect(windows).toEqual([[1], [1], [12], [12], [25], [25]]);
});
