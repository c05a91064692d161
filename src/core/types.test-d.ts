import { filter, map, type Observable, type ObservedValueOf } from 'rxjs';
import {
  aggregate,
  collect,
  combine,
  count,
  createJob,
  deliver,
  keepTime,
  keyBy,
  type Keyed,
  maxBy,
  mean,
  reduce,
  reducing,
  sum,
  toView,
  tumbling,
  union,
  windowBy,
  type WindowResult,
  withProcessingTime,
  withWatermark,
} from 'tidemark';
import { ndjsonFile } from 'tidemark/node';
import { expectTypeOf, it } from 'vitest';

interface View {
  type: 'view' | 'click';
  path: string;
  ts: number;
}
declare const event$: Observable<View>;
declare function valueOf<O>(observable: O): ObservedValueOf<O>;
const job = createJob('types');

it('infers the opening example', () => {
  const rows = job.source('events', event$).pipe(
    withWatermark({
      timestamp: (e) => (expectTypeOf(e).toEqualTypeOf<View>(), e.ts),
      maxDelay: '5s',
      advanceAfter: '2s',
    }),
    filter((e) => e.type === 'view'),
    keyBy((e) => e.path),
    windowBy(tumbling('1m'), count(), { id: 'views' }),
    deliver({
      id: 'out',
      send: (batch) => expectTypeOf(batch[0]?.value.value).toEqualTypeOf<number | undefined>(),
    }),
    toView({ id: 'last-hour', keep: '1h', orderBy: (a, b) => b.value - a.window.start }),
  );
  expectTypeOf(valueOf(rows)).toEqualTypeOf<readonly WindowResult<string, number>[]>();
});

it('infers keys and every aggregator', () => {
  const all = event$.pipe(
    withProcessingTime(),
    keyBy((e) => [e.type, e.ts]),
    aggregate(
      combine({
        n: count(),
        sum: sum((e) => e.ts),
        inner: combine({ mean: mean((e) => e.ts) }),
        top: maxBy((e) => e.ts),
        last: reducing((_, b) => b),
        list: collect(),
      }),
    ),
  );
  expectTypeOf(valueOf(all).key).toEqualTypeOf<readonly ['view' | 'click', number]>();
  expectTypeOf(valueOf(all).value).toEqualTypeOf<{
    n: number;
    sum: number;
    inner: { mean: number };
    top: View;
    last: View;
    list: View[];
  }>();
});

it('infers reduce, a custom aggregator, keepTime and union', () => {
  const keyed$ = event$.pipe(keyBy((e) => e.path));
  expectTypeOf(valueOf(keyed$.pipe(reduce((a, b) => ({ ...b, ts: a.ts }))))).toEqualTypeOf<
    Keyed<string, View>
  >();
  const custom$ = keyed$.pipe(
    aggregate({
      create: () => new Set<string>(),
      add: (seen, e) => seen.add(e.type),
      result: (seen) => seen.size,
    }),
  );
  expectTypeOf(valueOf(custom$)).toEqualTypeOf<Keyed<string, number>>();
  expectTypeOf(valueOf(union(event$, event$.pipe(keepTime(map((e) => e.ts)))))).toEqualTypeOf<
    View | number
  >();
});

it('infers replayable sources', () => {
  expectTypeOf(valueOf(job.replayable('file', ndjsonFile<View>('log.ndjson')))).toEqualTypeOf<View>();
  expectTypeOf(
    valueOf(job.replayable('list', (after) => [{ value: 'a', offset: (after ?? 0) + 1 }])),
  ).toEqualTypeOf<string>();
  const generated$ = job.replayable('generator', function* (after = -1) {
    for (let offset = after + 1; offset < 5; offset++) yield { value: offset > 2, offset };
  });
  expectTypeOf(valueOf(generated$)).toEqualTypeOf<boolean>();
  expectTypeOf(
    valueOf(job.replayable('cursor', (after: string | undefined) => [{ value: 1, offset: `${after}+` }])),
  ).toEqualTypeOf<number>();
});

it('infers the classes of a codec', () => {
  createJob('codec', {
    codec: {
      Url: {
        type: URL,
        encode: (url) => (expectTypeOf(url).toEqualTypeOf<URL>(), url.href),
        decode: (href: string) => new URL(href),
      },
    },
  });
});

it('refuses what would fail at run time', () => {
  // @ts-expect-error an object is no key
  event$.pipe(keyBy((e) => e));
  // @ts-expect-error not keyed
  event$.pipe(aggregate(count()));
  event$.pipe(
    keyBy((e) => e.path),
    // @ts-expect-error not a number
    aggregate(sum((e) => e.path)),
  );
  // @ts-expect-error not a duration
  tumbling('1 minute');
});
