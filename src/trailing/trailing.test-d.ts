import { map, type Observable } from 'rxjs';
import { expectTypeOf, it } from 'vitest';
import {
  aggregate,
  approxDistinct,
  calendar,
  collect,
  combine,
  count,
  distinctCount,
  keyBy,
  type Keyed,
  maxBy,
  quantiles,
  sum,
  topN,
  trailing,
  type TrailingResult,
  windowBy,
  type WindowResult,
} from '../index.js';

interface Payment {
  card: string;
  shop: string;
  amount: number;
}
declare const payment$: Observable<Payment>;
const byCard$ = payment$.pipe(keyBy((payment) => payment.card));

it('infers the event in each selector, and each metric in the result', () => {
  const result$ = payment$.pipe(
    keyBy((payment) => payment.card),
    trailing(
      {
        tries: { span: '1m', of: count() },
        spend: { span: '7d', resolution: '1h', of: sum((payment) => payment.amount) },
        largest: { span: '1d', of: maxBy((payment) => payment.amount) },
        top: { span: '1d', of: topN(3, (payment) => payment.amount) },
        spread: { span: '1d', of: quantiles((payment) => payment.amount, [0.5, 0.9]) },
        both: { span: '1d', of: combine({ shops: distinctCount((payment) => payment.shop) }) },
      },
      { onLate: (late) => expectTypeOf(late).toEqualTypeOf<Keyed<string, Payment>>() },
    ),
  );
  interface Metrics {
    tries: number;
    spend: number;
    largest: Payment;
    top: Payment[];
    spread: [number, number];
    both: { shops: number };
  }
  expectTypeOf(result$).toEqualTypeOf<Observable<TrailingResult<string, Payment, Metrics>>>();
});

it('infers through the sketches and calendar', () => {
  const shop$ = byCard$.pipe(
    windowBy(
      calendar('day'),
      approxDistinct((payment) => payment.shop),
    ),
  );
  expectTypeOf(shop$).toEqualTypeOf<Observable<WindowResult<string, number>>>();
  const ranks = [0.5, 0.9];
  const spread$ = byCard$.pipe(aggregate(quantiles((payment) => payment.amount, ranks)));
  expectTypeOf(spread$).toEqualTypeOf<Observable<Keyed<string, number[]>>>();
});

it('refuses a selector of the wrong type', () => {
  // @ts-expect-error A shop is no number.
  byCard$.pipe(trailing({ spend: { span: '1d', of: sum((payment) => payment.shop) } }));
});

it('infers the accumulator of an aggregator that is written in place, there and in combine', () => {
  byCard$
    .pipe(
      trailing({
        tries: { span: '1m', of: count() },
        own: {
          span: '1m',
          of: {
            create: () => 0,
            add: (n, { amount }) => n + amount,
            merge: (a, b) => a + b,
            result: (n) => n,
          },
        },
      }),
    )
    .subscribe(({ value }) => expectTypeOf(value).toEqualTypeOf<{ tries: number; own: number }>());
  byCard$
    .pipe(
      aggregate(
        combine({ shops: { create: () => '', add: (all, { shop }) => all + shop, result: (all) => all } }),
      ),
    )
    .subscribe(({ value }) => expectTypeOf(value).toEqualTypeOf<{ shops: string }>());
});

it('collects events that can be narrowed', () => {
  const event$ = {} as Observable<Keyed<string, { type: 'view' } | { type: 'buy'; price: number }>>;
  const prices$ = event$.pipe(
    trailing({ all: { span: '1h', of: collect() } }),
    map(({ value }) => value.all.filter((event) => event.type === 'buy').map((event) => event.price)),
  );
  expectTypeOf(prices$).toEqualTypeOf<Observable<number[]>>();
});
