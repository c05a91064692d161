import type { Observable } from 'rxjs';
import {
  type Assigner,
  coGroupWindow,
  collect,
  count,
  countEvictor,
  countTrigger,
  countWindow,
  deltaEvictor,
  deltaTrigger,
  earlyTrigger,
  type Evictor,
  globalWindow,
  joinWindow,
  keyBy,
  type Keyed,
  mergeNeighbors,
  purging,
  session,
  sliding,
  sum,
  type TimeWindow,
  type Trigger,
  tumbling,
  windowAll,
  windowBy,
  type WindowResult,
} from 'tidemark';
import { expectTypeOf, it } from 'vitest';

interface Order {
  user: string;
  price: number;
}
interface Payment {
  user: string;
  amount: number;
}
declare const order$: Observable<Order>;
declare const keyedOrder$: Observable<Keyed<string, Order>>;
declare const payment$: Observable<Keyed<string, Payment>>;
declare const numbered$: Observable<Keyed<number, Payment>>;

it('infers every callback of a window from the stream', () => {
  const result$ = order$.pipe(
    keyBy((order) => order.user),
    windowBy(
      session((order) => order.price),
      sum((order) => order.price),
      {
        trigger: purging(deltaTrigger(1, (a, b) => a.price - b.price)),
        evictor: deltaEvictor(1, (a, b) => a.price - b.price),
        onLate: (event) => void expectTypeOf(event).toEqualTypeOf<Keyed<string, Order>>(),
      },
    ),
  );
  expectTypeOf(result$).toEqualTypeOf<Observable<WindowResult<string, number>>>();
});

it('keeps the event type through parts that take any event, and chains', () => {
  const orders$ = keyedOrder$.pipe(
    windowBy(sliding('1m', '1s'), collect(), { trigger: earlyTrigger('1s'), evictor: countEvictor(1) }),
  );
  expectTypeOf(orders$).toEqualTypeOf<Observable<WindowResult<string, Order[]>>>();
  expectTypeOf(
    orders$.pipe(
      windowBy(
        tumbling('1h'),
        sum((orders) => orders.length),
      ),
    ),
  ).toEqualTypeOf<Observable<WindowResult<string, number>>>();
  expectTypeOf(order$.pipe(windowAll(countWindow(2), collect()))).toEqualTypeOf<
    Observable<WindowResult<null, Order[]>>
  >();
});

it('infers in custom parts that are written in place', () => {
  const result$ = order$.pipe(
    windowAll(
      {
        assign: (order) => [{ band: order.price }],
        identify: (window) => window.band,
        closesAt: () => Infinity,
      },
      count(),
      {
        trigger: { onElement: (order, ctx) => (order.price > ctx.window.band ? 'fire' : 'continue') },
        evictor: { after: (elements, window) => elements.filter(({ value }) => value.price > window.band) },
      },
    ),
  );
  expectTypeOf(result$).toEqualTypeOf<Observable<WindowResult<null, number, { band: number }>>>();
});

it('takes custom parts that are declared apart, if they fit the events', () => {
  const bands: Assigner<Order, { low: number }> = {
    assign: (order) => [{ low: order.price }],
    identify: (window) => window.low,
    closesAt: () => Infinity,
    merging: mergeNeighbors({
      compare: (a, b) => a.low - b.low,
      merge: (a, b) => (a.low === b.low ? a : undefined),
    }),
  };
  const second: Trigger<Order, TimeWindow, number> = {
    onElement: (_, ctx) => ((ctx.state = (ctx.state ?? 0) + 1) === 2 ? 'fire' : 'continue'),
  };
  const anywhere: Trigger<unknown, unknown, number> = { onElement: () => 'fire' };
  const keepAll: Evictor<Order, unknown> = { before: (elements) => elements };

  expectTypeOf(
    keyedOrder$.pipe(windowBy(bands, count(), { trigger: countTrigger(2), evictor: keepAll })),
  ).toEqualTypeOf<Observable<WindowResult<string, number, { low: number }>>>();
  const lastTen = countEvictor(10);
  keyedOrder$.pipe(windowBy(globalWindow(), count(), { trigger: second, evictor: lastTen }));
  keyedOrder$.pipe(windowBy(tumbling(1), count(), { trigger: purging(anywhere), evictor: keepAll }));
  // @ts-expect-error The trigger is for orders.
  payment$.pipe(windowBy(globalWindow(), count(), { trigger: second }));
  // @ts-expect-error The events have no key.
  order$.pipe(windowBy(tumbling('1m'), count()));
});

it('types both sides of a coGroup', () => {
  const result$ = keyedOrder$.pipe(
    coGroupWindow(
      payment$,
      session((event) => event.user.length),
      (orders, payments, { key, window }) => [{ orders, payments, key, window }],
    ),
  );
  type Group = { orders: Order[]; payments: Payment[]; key: string; window: TimeWindow };
  expectTypeOf(result$).toEqualTypeOf<Observable<WindowResult<string, Group>>>();
});

it('shows which side of a join may be missing', () => {
  type Pairs<L, R> = Observable<WindowResult<string, { l: L; r: R }>>;
  const minute = tumbling('1m');
  expectTypeOf(keyedOrder$.pipe(joinWindow(payment$, minute, (l, r) => ({ l, r })))).toEqualTypeOf<
    Pairs<Order, Payment>
  >();
  expectTypeOf(
    keyedOrder$.pipe(joinWindow(payment$, minute, (l, r) => ({ l, r }), { kind: 'left' })),
  ).toEqualTypeOf<Pairs<Order, Payment | undefined>>();
  expectTypeOf(
    keyedOrder$.pipe(joinWindow(payment$, minute, (l, r) => ({ l, r }), { kind: 'right' })),
  ).toEqualTypeOf<Pairs<Order | undefined, Payment>>();
  expectTypeOf(
    keyedOrder$.pipe(
      joinWindow(payment$, minute, (l, r) => ({ l, r }), {
        kind: 'full',
        onLate: (event) => void expectTypeOf(event.value).toEqualTypeOf<Order | Payment>(),
      }),
    ),
  ).toEqualTypeOf<Pairs<Order | undefined, Payment | undefined>>();
});

it('refuses keys of different types on the two sides', () => {
  // @ts-expect-error The keys are strings and numbers.
  keyedOrder$.pipe(coGroupWindow(numbered$, tumbling('1m'), () => [1]));
  // @ts-expect-error The keys are strings and numbers.
  keyedOrder$.pipe(joinWindow(numbered$, tumbling('1m'), () => 1));
  // @ts-expect-error The keys are numbers and strings.
  numbered$.pipe(joinWindow(keyedOrder$, tumbling('1m'), () => 1));
});
