import { map, of } from 'rxjs';
import { aggregate, count, createJob, keyBy, memoryStore, sliding, windowBy, withWatermark } from 'tidemark';
import { expect, it } from 'vitest';

it("reads an operator's values and keys by its id or its very output", async () => {
  const job = createJob('test', { store: memoryStore() });
  const keyed$ = job.source('events', of(1, 2, 1)).pipe(
    withWatermark({ timestamp: (n) => n * 10, maxDelay: 100 }),
    keyBy((n) => ['n', n]),
  );
  const total$ = keyed$.pipe(aggregate(count(), { id: 'totals' }));
  total$.subscribe();
  keyed$.pipe(windowBy(sliding(20, 5), count(), { id: 'windows' })).subscribe();
  await job.close();
  const keys = [
    ['n', 1],
    ['n', 2],
  ];
  expect([job.get(total$, ['n', 1]), job.keys(total$), job.keys('windows')]).toEqual([2, keys, keys]);
  const foreign$ = createJob('other')
    .source('events', of(1))
    .pipe(keyBy(String), aggregate(count(), { id: 'totals' }));
  for (const wrong of [total$.pipe(map((total) => total)), foreign$, undefined])
    expect(() => job.keys(wrong)).toThrow(expect.objectContaining({ code: 'UNKNOWN_ID' }));
});
