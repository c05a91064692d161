import { lastValueFrom, NEVER, Subject } from 'rxjs';
import {
  aggregate,
  count,
  createJob,
  keyBy,
  mapAsync,
  memoryStore,
  tumbling,
  union,
  windowBy,
  withWatermark,
} from 'tidemark';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { at, describeResult, observe } from '../../../test/support/streams.js';
import { nextTask } from '../../common/slices.js';

function unionJob() {
  const job = createJob('test', { store: memoryStore(), checkpointEvery: Infinity });
  const inputs = [new Subject(), new Subject()];
  const timed = inputs.map((input$, side) =>
    job.source(`${side}`, input$).pipe(withWatermark({ timestamp: (e) => e.ts })),
  );
  const seen = observe(
    union(...timed).pipe(
      keyBy((e) => e.key),
      windowBy(tumbling(10), count(), { id: 'windows' }),
    ),
  );
  const [left, right] = inputs.map(
    (input$) =>
      (...events) =>
        events.forEach((event) => input$.next(at(event))),
  );
  return { job, left, right, fired: () => seen.values.splice(0).map(describeResult) };
}

describe('a union whose job goes back in time', () => {
  it('closes earlier windows after a reset', async () => {
    const { job, left, right, fired } = unionJob();
    left('a@1000');
    right('a@1000');
    await job.checkpoint();
    await job.reset();
    left('a@1', 'a@10');
    expect(fired()).toEqual([]);
    right('a@2', 'a@10');
    expect(fired()).toEqual(['a [0,10) = 2']);
  });

  it.each(['keep', 'flush'])('reads a replayable input again that had ended with %s', async (onEnd) => {
    const job = createJob('test', { store: memoryStore(), checkpointEvery: Infinity });
    const live$ = new Subject();
    const history = (after) => (after ? [] : [{ value: at('a@1'), offset: 1 }]);
    const inputs = [job.replayable('history', history, { onEnd }), job.source('live', live$)];
    const seen = observe(
      union(...inputs.map((input$) => input$.pipe(withWatermark({ timestamp: (e) => e.ts })))).pipe(
        keyBy((e) => e.key),
        windowBy(tumbling(10), count(), { id: 'windows' }),
      ),
    );
    for (let round = 0; round < 3; round++) {
      await (round ? job.reset() : job.checkpoint());
      await nextTask();
      for (const event of ['a@2', 'a@10']) live$.next(at(event));
    }
    expect([seen.values.map(describeResult), seen.error]).toEqual([Array(3).fill('a [0,10) = 2'), undefined]);
  });

  it('waits for the slower input of an imported snapshot', async () => {
    const { job, left, right, fired } = unionJob();
    left('a@1', 'a@500');
    right('a@2');
    const snapshot = await job.export();
    right('a@1000');
    expect(fired()).toEqual(['a [0,10) = 2']);
    await job.import(snapshot);
    right('a@3');
    expect(fired()).toEqual([]);
    right('a@10');
    expect(fired()).toEqual(['a [0,10) = 3']);
  });
});

describe('a replayable source that has ended', () => {
  const newJob = () => createJob('test', { store: memoryStore(), checkpointEvery: Infinity });
  const counted = (event$) =>
    event$.pipe(
      keyBy(() => 'k'),
      aggregate(count(), { id: 'count' }),
    );
  const three = (after = 0) => [1, 2, 3].slice(after).map((offset) => ({ value: offset, offset }));
  // Or on a busy machine a checkpoint comes between two slices of the log, before it has ended.
  beforeEach(() => void vi.spyOn(performance, 'now').mockReturnValue(0));

  it('is left alone by the reset of an operator', async () => {
    const job = newJob();
    const replay = vi.fn(three);
    observe(counted(union(job.replayable('log', replay), job.source('live', NEVER))));
    await job.checkpoint();
    await job.reset('count');
    await nextTask();
    expect(replay).toHaveBeenCalledTimes(1);
  });

  it.each(['keep', 'flush'])(
    'with %s behind mapAsync is read again by a union after a reset',
    async (onEnd) => {
      const job = newJob();
      let isAnswering = false;
      const call = mapAsync((value) => (isAnswering ? value : new Promise(() => {})), { id: 'calls' });
      observe(counted(union(job.replayable('log', three, { onEnd }).pipe(call), job.source('live', NEVER))));
      await job.checkpoint();
      await nextTask();
      isAnswering = true;
      await job.reset();
      await nextTask();
      expect(job.get('count', 'k')).toBe(3);
    },
  );

  it('behind mapAsync still completes its subscriber after the reset of another operator', async () => {
    const job = newJob();
    let isAnswering = false;
    const call = mapAsync((value) => (isAnswering ? value : new Promise(() => {})), { id: 'calls' });
    const last = lastValueFrom(counted(job.replayable('log', three).pipe(call)));
    await job.checkpoint();
    await nextTask();
    isAnswering = true;
    await job.reset('count');
    expect(await last).toEqual({ key: 'k', value: 3 });
  });
});
