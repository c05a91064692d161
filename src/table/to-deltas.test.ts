import { mergeAll, Subject } from 'rxjs';
import { count, countTrigger, createJob, memoryStore, session, toDeltas, toTable, windowAll } from 'tidemark';
import { testInput } from 'tidemark/testing';
import { expect, it, vi } from 'vitest';
import { observe } from '../../test/support/streams.js';
import { handTable, triples, watch } from '../../test/support/tables.js';

it('gathers the changes of an interval into one for each key, and leaves out those that cancel', () => {
  vi.useFakeTimers();
  const { table$, set } = handTable();
  const seen = observe(table$.pipe(toDeltas({ every: 50 })));
  for (const [key, value] of [
    ['a', 1],
    ['a', 2],
    ['b', 1],
    ['a', 3],
    ['b', undefined],
  ])
    set(key, value);
  vi.advanceTimersByTime(49);
  expect(seen.values).toHaveLength(1);
  vi.advanceTimersByTime(1);
  expect(seen.values.map(triples)).toEqual([[['a', undefined, 1]], [['a', 1, 3]]]);
});

it('takes window results, and its changes make the same table on the far side of JSON', () => {
  const input = testInput();
  const socket$ = new Subject();
  const rows = watch(socket$.pipe(mergeAll()));
  input.event$
    .pipe(windowAll(session(10), count(), { trigger: countTrigger(1) }), toDeltas({ every: 0 }))
    .subscribe((changes) => socket$.next(JSON.parse(JSON.stringify(changes))));
  for (const time of [0, 5]) input.push('a', time);
  expect(rows().map(([key, { value }]) => [key, value])).toEqual([[[null, 0, 15], 2]]);
});

async function inJob(store = memoryStore(), every = 0) {
  const job = createJob('test', { store, checkpointEvery: Infinity });
  const row$ = new Subject();
  const delta$ = job.source('rows', row$).pipe(toTable({ id: 'table' }), toDeltas({ id: 'deltas', every }));
  const seen = observe(delta$);
  await job.ready;
  return { job, delta$, seen, set: (key, value) => row$.next({ key, value }) };
}

it('gives the whole table after a restart, and then only what changes', async () => {
  const store = memoryStore();
  const first = await inJob(store);
  for (const key of ['a', 'b']) first.set(key, 1);
  await first.job.close();
  const { seen, set } = await inJob(store);
  set('a', 2);
  expect(seen.values.map(triples)).toEqual([
    [
      ['a', undefined, 1],
      ['b', undefined, 1],
    ],
    [['a', 1, 2]],
  ]);
});

it('gives a later subscriber the whole table, and no change twice', async () => {
  const { job, delta$, seen, set } = await inJob(undefined, '1h');
  set('a', 1);
  const later = observe(delta$);
  set('b', 1);
  await job.close();
  const both = [
    ['a', undefined, 1],
    ['b', undefined, 1],
  ];
  expect([seen, later].map(({ values }) => triples(values.flat()))).toEqual([both, both]);
});

it('gives one that comes after partial updates the whole table at once', async () => {
  const { delta$, set } = await inJob();
  for (const key of ['a', 'b']) set(key, 1);
  expect(observe(delta$).values.map(triples)).toEqual([
    [
      ['a', undefined, 1],
      ['b', undefined, 1],
    ],
  ]);
});

it('tells of what an import or a reset has undone', async () => {
  const { job, seen, set } = await inJob();
  set('a', 1);
  const snapshot = await job.export();
  set('a', 2);
  set('b', 1);
  seen.values.length = 0;
  await job.import(snapshot);
  await job.reset();
  expect(seen.values.map(triples)).toEqual([
    [
      ['b', 1, undefined],
      ['a', 2, 1],
    ],
    [['a', 1, undefined]],
  ]);
});
