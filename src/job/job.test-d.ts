import type { Observable } from 'rxjs';
import { aggregate, count, createJob, keyBy, responder, trailing, withProcessingTime } from 'tidemark';
import { expectTypeOf, it } from 'vitest';

declare const login$: Observable<{ user: string }>;
const job = createJob('test');

it('knows the keys and values of an operator from its output', () => {
  const total$ = job.source('logins', login$).pipe(
    keyBy((e) => e.user),
    aggregate(count(), { id: 'totals' }),
  );
  expectTypeOf(job.get(total$, 'ada')).toEqualTypeOf<number | undefined>();
  expectTypeOf(job.keys(total$)).toEqualTypeOf<string[]>();
  expectTypeOf(job.get<number>('totals', 'ada')).toEqualTypeOf<number | undefined>();
  // @ts-expect-error The keys are strings.
  job.get(total$, 1);
});

it("knows a responder's result, and a source's offsets", async () => {
  const check = responder(job, 'logins', (event$: typeof login$) =>
    event$.pipe(
      withProcessingTime(),
      keyBy((e) => e.user),
      trailing({ tries: { span: '1m', of: count() } }, { id: 'tries' }),
    ),
  );
  expectTypeOf((await check({ user: 'ada' }))?.value.tries).toEqualTypeOf<number | undefined>();
  job.replayable<string, bigint>('log', (_after, { onCommit }) => {
    onCommit((offset) => expectTypeOf(offset).toEqualTypeOf<bigint>());
    return [];
  });
});
