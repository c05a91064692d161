import { createJob } from 'tidemark';
import { csvFile } from 'tidemark/csv';
import type { Observable } from 'rxjs';
import { expectTypeOf, it } from 'vitest';

it('gives the rows the type of their columns', () => {
  const job = createJob('test');
  const row$ = job.replayable(
    'a',
    csvFile('a.csv', { columns: { ts: 'time', user: 'string', n: 'number?' } }),
  );
  expectTypeOf(row$).toEqualTypeOf<Observable<{ ts: number; user: string; n: number | null }>>();
  const large$ = job.replayable(
    'b',
    csvFile('b.csv', { columns: { ts: 'time', id: 'number' }, bigints: true }),
  );
  expectTypeOf(large$).toEqualTypeOf<Observable<{ ts: number; id: number | bigint }>>();
});
