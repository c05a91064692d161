import { filter, map, type Observable } from 'rxjs';
import {
  coProcess,
  dedupe,
  keyBy,
  type Keyed,
  keyedProcess,
  listState,
  mapAsync,
  mapState,
  processEvents,
  sortByTime,
  valueState,
} from 'tidemark';
import { expectTypeOf, it } from 'vitest';

interface Order {
  user: string;
  price: number;
}

declare const order$: Observable<Order>;
declare const limit$: Observable<Keyed<string, { limit: number }>>;
declare const numbered$: Observable<Keyed<number, boolean>>;
const byUser$ = order$.pipe(keyBy((order) => order.user));

it('infers the event, the key, each state and the outputs of both handlers', () => {
  const result$ = byUser$.pipe(
    keyedProcess({
      state: {
        total: valueState(0),
        last: valueState<Order>(),
        cart: valueState(() => new Set<string>(), { ttl: '1h' }),
        prices: listState<number>(),
        seen: mapState<string, Date>(),
      },
      *onEvent(order, { key, state }) {
        expectTypeOf(order).toEqualTypeOf<Order>();
        expectTypeOf(key).toEqualTypeOf<string>();
        expectTypeOf(state.last.get()).toEqualTypeOf<Order | undefined>();
        expectTypeOf(state.cart.get()).toEqualTypeOf<Set<string>>();
        expectTypeOf(state.prices.get()).toEqualTypeOf<number[]>();
        expectTypeOf(state.seen.get('a')).toEqualTypeOf<Date | undefined>();
        // @ts-expect-error: it holds numbers
        state.total.set('1');
        yield state.total.get();
      },
      onTimer(timer, { key }) {
        expectTypeOf(timer.domain).toEqualTypeOf<'event' | 'wall'>();
        return timer.time > 0 ? [key] : undefined;
      },
    }),
  );
  expectTypeOf(result$).toEqualTypeOf<Observable<Keyed<string, number | string>>>();
});

it('takes no output type from a handler that has none', () => {
  const result$ = order$.pipe(
    processEvents({
      onEvent: (order, { timers }) => timers.set(order.price),
      *onTimer({ time }) {
        yield { time };
      },
    }),
    mapAsync(async ({ time }, signal) => signal.aborted || time > 0),
  );
  expectTypeOf(result$).toEqualTypeOf<Observable<boolean>>();
});

it('refuses a bare output, an async handler and state that was not declared', () => {
  // @ts-expect-error: a string is not a list of outputs
  order$.pipe(processEvents({ onEvent: (order) => order.user }));
  // @ts-expect-error: handlers are synchronous
  order$.pipe(processEvents({ onEvent: async () => [1] }));
  // @ts-expect-error: there is no such state
  order$.pipe(processEvents({ onEvent: (_, { state }) => [state.total] }));
});

it('infers both sides of coProcess, which must have one key type', () => {
  const result$ = byUser$.pipe(
    coProcess(limit$, {
      state: { limit: valueState(0) },
      onLeft: (order, { state }) => (order.price > state.limit.get() ? [order] : []),
      onRight: ({ limit }, { state }) => state.limit.set(limit),
    }),
  );
  expectTypeOf(result$).toEqualTypeOf<Observable<Keyed<string, Order>>>();
  // @ts-expect-error: string keys against number keys
  byUser$.pipe(coProcess(numbered$, { onLeft() {}, onRight() {} }));
});

it('keeps the event type through dedupe and sortByTime', () => {
  const result$ = order$.pipe(
    dedupe((order) => [order.user, order.price], { within: '1m' }),
    sortByTime({ onLate: (order) => void expectTypeOf(order).toEqualTypeOf<Order>() }),
  );
  expectTypeOf(result$).toEqualTypeOf<Observable<Order>>();
});

it('gives outputs that can be narrowed', () => {
  const event$ = {} as Observable<{ type: 'view' } | { type: 'buy'; price: number }>;
  const price$ = event$.pipe(
    processEvents({ onEvent: (event) => [event] }),
    filter((event) => event.type === 'buy'),
    map((event) => event.price),
  );
  expectTypeOf(price$).toEqualTypeOf<Observable<number>>();
});
