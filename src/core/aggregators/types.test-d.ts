import { of } from 'rxjs';
import { aggregate, combine, exportSketch, filtering, keyBy, mergeSketches, quantiles, sum } from 'tidemark';
import { expectTypeOf, it } from 'vitest';

const order$ = of({ cents: 5n, items: 2, size: 1 as number | bigint }).pipe(keyBy(() => 'all'));

it('gives a sum the type of what it adds', () => {
  order$
    .pipe(
      aggregate(
        combine({ cents: sum((o) => o.cents), items: sum((o) => o.items), size: sum((o) => o.size) }),
      ),
    )
    .subscribe(({ value }) => {
      expectTypeOf(value).toEqualTypeOf<{ cents: bigint; items: number; size: number | bigint }>();
    });
});

it('gives merged sketches the result of their aggregator', () => {
  order$
    .pipe(
      aggregate(exportSketch(quantiles((order) => order.items, [0.5]))),
      aggregate(mergeSketches((sketch) => sketch, quantiles(Number, [0.5, 0.95]))),
    )
    .subscribe(({ value }) => expectTypeOf(value).toEqualTypeOf<[number, number]>());
});

it('infers the values of filtering, and lets a type guard narrow them', () => {
  type Sale = { type: 'sale'; cents: number };
  of<({ type: 'view' } | Sale)[]>({ type: 'view' })
    .pipe(
      keyBy(() => 'all'),
      aggregate(
        combine({
          letters: filtering(
            (e) => e.type.length > 4,
            sum((e) => e.type.length),
          ),
          cents: filtering(
            (e) => e.type === 'sale',
            sum((sale: Sale) => sale.cents),
          ),
        }),
      ),
    )
    .subscribe(({ value }) => expectTypeOf(value).toEqualTypeOf<{ letters: number; cents: number }>());
});
