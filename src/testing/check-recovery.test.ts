import {
  combineLatest,
  distinctUntilChanged,
  filter,
  map,
  merge,
  mergeAll,
  pairwise,
  scan,
  skip,
  startWith,
} from 'rxjs';
import {
  aggregate,
  count,
  keyBy,
  mapAsync,
  reduce,
  toView,
  tumbling,
  windowBy,
  withWatermark,
} from 'tidemark';
import { checkRecovery } from 'tidemark/testing';
import { expect, it } from 'vitest';

const timed = (event$) =>
  event$.pipe(
    withWatermark({ timestamp: (time) => time }),
    keyBy((time) => time % 2),
  );
const windows = (event$) => timed(event$).pipe(windowBy(tumbling(10), count(), { id: 'windows' }));
const view = (event$, id = 'view') =>
  event$.pipe(
    keyBy((time) => time % 2),
    toView({ id }),
  );
const total = scan((sum, { value }) => sum + value, 0);

it.each([
  ['windows', windows],
  ['a view', (event$) => windows(event$).pipe(toView({ id: 'view' }))],
  ['a slow view', (event$) => windows(event$).pipe(toView({ id: 'view', every: '1h' }))],
  [
    'a mapped view',
    (event$) =>
      windows(event$).pipe(
        toView({ id: 'view' }),
        map((rows) => ({ rows })),
      ),
  ],
  [
    'a filtered view',
    (event$) =>
      view(event$).pipe(
        filter((rows) => rows.length > 0),
        mergeAll(),
      ),
  ],
  ['a view with a first value', (event$) => view(event$).pipe(startWith([]))],
  ['two merged views', (event$) => merge(view(event$, 'a'), view(event$, 'b'))],
  ['two combined views', (event$) => combineLatest([view(event$, 'a'), view(event$, 'b')])],
  ['an async step', (event$) => windows(event$.pipe(mapAsync(async (time) => time + 1, { id: 'async' })))],
])('finds no difference in %s', async (_, pipeline) => {
  expect(await checkRecovery([1, 2, 11, 12, 25], pipeline)).toBeUndefined();
});

it('names the first event at which a stray scan shows', async () => {
  await expect(
    checkRecovery([1, 3, 11, 12, 25], (event$) => windows(event$).pipe(total)),
  ).rejects.toMatchObject({
    index: 4,
    event: 25,
    expected: [3, 4],
    actual: [1, 2],
    message: expect.stringMatching(/event 4, 25, gave \[1,2\] instead of \[3,4\].*scan/),
  });
});

it('finds a difference that shows only in the flush', async () => {
  const checking = checkRecovery([1, 11], (event$) => windows(event$).pipe(total));
  await expect(checking).rejects.toMatchObject({ index: 2, event: undefined, expected: [2], actual: [1] });
});

it.each([skip(1), pairwise(), distinctUntilChanged()])(
  'finds other memory before a view: %#',
  async (step) => {
    const pipeline = (event$) =>
      event$.pipe(
        step,
        keyBy(() => 'all'),
        aggregate(count(), { id: 'count' }),
        toView({ id: 'view' }),
      );
    await expect(checkRecovery([1, 1], pipeline)).rejects.toMatchObject({ index: 1 });
  },
);

it('finds a variable outside the state', async () => {
  const pipeline = (event$) => {
    let seen = 0;
    return event$.pipe(map(() => ++seen));
  };
  await expect(checkRecovery('ab', pipeline)).rejects.toMatchObject({ index: 1, event: 'b' });
});

it('rejects if the pipeline fails, and takes a codec for its classes', async () => {
  const pipeline = (event$) =>
    event$.pipe(
      map((text) => new URL(text)),
      keyBy(() => 'all'),
      reduce((first) => first, { id: 'first' }),
    );
  const codec = { URL: { type: URL, encode: String, decode: (text) => new URL(text) } };
  await expect(checkRecovery(['a:1', 'a:2'], pipeline)).rejects.toMatchObject({ code: 'UNSTORABLE' });
  expect(await checkRecovery(['a:1', 'a:2'], pipeline, { codec })).toBeUndefined();
});

it('finds a scan beside a view', async () => {
  const pipeline = (event$) => merge(event$.pipe(scan((a, b) => a + b)), view(event$));
  await expect(checkRecovery([1, 2], pipeline)).rejects.toMatchObject({ index: 1 });
});

it.each([
  ['MISSING_ID', undefined],
  ['DUPLICATE_ID', 'windows'],
])('rejects with %s, where nothing has run', async (code, id) => {
  await expect(checkRecovery([1], (event$) => windows(event$).pipe(toView({ id })))).rejects.toMatchObject({
    code,
  });
});
