import { BehaviorSubject, map, type Observable } from 'rxjs';
import { type Change, combine, count, filterRows, groupRows, joinRows, type Key, keyBy } from 'tidemark';
import { type Keyed, lookup, mapRows, max, session, toDeltas, topRows, toTable, toView } from 'tidemark';
import { type Job, type ViewOptions, windowBy, type WindowResult } from 'tidemark';
import { expectTypeOf, it } from 'vitest';

interface Order {
  id: number;
  customer: string | null;
  amount: number;
  cancelled: boolean;
}
interface Customer {
  id: string;
  region: string;
}
declare const order$: Observable<Order>;
declare const orders$: Observable<Change<number, Order>>;
declare const customers$: Observable<Change<string, Customer>>;
const on = { left: (o: Order) => o.customer, right: (c: Customer) => c.id };

it('flows through a whole pipe with nothing to annotate', () => {
  const board$ = order$.pipe(
    keyBy((o) => o.id),
    toTable({ remove: (o, id) => o.cancelled && id > 0 }),
    filterRows((o) => o.amount > 0),
    joinRows(
      customers$,
      { left: (o) => o.customer, right: (c) => c.id },
      (o, c) => ({ ...o, region: c?.region ?? null }),
      { kind: 'left' },
    ),
    groupRows((o) => o.region, combine({ n: count(), best: max((o) => o.amount) })),
    topRows(10, (a, b) => b.n - a.n, { per: (_, region) => region === null }),
    toView({ where: ({ value }) => value.n > 1, orderBy: (a, b) => b.value.best - a.value.best }),
  );
  expectTypeOf(board$).toEqualTypeOf<
    Observable<readonly Keyed<string | null, { n: number; best: number }>[]>
  >();
});

it('makes a side optional exactly where the join keeps the other unmatched', () => {
  expectTypeOf(orders$.pipe(joinRows(customers$, on, (o, c) => [o, c] as const))).toEqualTypeOf<
    Observable<Change<[number, string], readonly [Order, Customer]>>
  >();
  expectTypeOf(
    orders$.pipe(joinRows(customers$, on, (o, c) => [o, c] as const, { kind: 'right' })),
  ).toEqualTypeOf<Observable<Change<[number | null, string], readonly [Order | undefined, Customer]>>>();
  expectTypeOf(
    orders$.pipe(joinRows(customers$, on, (o, c) => [o, c] as const, { kind: 'full' })),
  ).toEqualTypeOf<
    Observable<Change<[number | null, string | null], readonly [Order | undefined, Customer | undefined]>>
  >();
});

it('stores a window result whole, under its key and bounds', () => {
  const result$ = order$.pipe(
    keyBy((o) => o.id),
    windowBy(session('30m'), count()),
  );
  type Sessions = Change<[number, number, number], WindowResult<number, number>>;
  expectTypeOf(result$.pipe(toTable({ remove: (r) => r.value === 0 }))).toEqualTypeOf<Observable<Sessions>>();
  expectTypeOf(result$.pipe(toDeltas())).toEqualTypeOf<Observable<Sessions[]>>();
});

it('narrows with a type guard, and maps with the key', () => {
  const name$ = orders$.pipe(
    mapRows((o, id) => (id > 0 ? o.customer : null)),
    filterRows((name) => name !== null),
    toDeltas(),
  );
  expectTypeOf(name$).toEqualTypeOf<Observable<Change<number, string>[]>>();
});

it('looks up a row that may be missing', () => {
  const region$ = order$.pipe(
    lookup(
      customers$,
      (o) => o.customer,
      (o, c) => ({ id: o.id, region: c?.region }),
      { asOf: true, onLate: (o) => o.id },
    ),
  );
  expectTypeOf(region$).toEqualTypeOf<Observable<{ id: number; region: string | undefined }>>();
  // @ts-expect-error The table's keys are strings.
  order$.pipe(lookup(customers$, (o) => o.id, Array.of));
});

it('takes Observables as the options of a view', () => {
  const least$ = new BehaviorSubject(5);
  const view$ = orders$.pipe(
    toView({ limit: least$, where: least$.pipe(map((least) => (row) => row.value.amount > least)) }),
  );
  expectTypeOf(view$).toEqualTypeOf<Observable<readonly Keyed<number, Order>[]>>();
});

it('keeps the type of a view of results that is generic', () => {
  const viewOf = <Row extends Keyed<Key, number>>(
    row$: Observable<Row>,
    options: ViewOptions<Row>,
  ): Observable<readonly Row[]>[] => [
    row$.pipe(toView(options)),
    row$.pipe(toView<Row>({ orderBy: (a, b) => a.value - b.value })),
  ];
  expectTypeOf(viewOf<Keyed<string, number>>).returns.toEqualTypeOf<
    Observable<readonly Keyed<string, number>[]>[]
  >();
});

it('refuses events where it needs changes', () => {
  // @ts-expect-error It lacks keyBy and toTable.
  order$.pipe(filterRows(() => true));
});

it('gives job.get the types of a table', () => {
  const job = {} as Job;
  expectTypeOf(job.get(orders$, 1)).toEqualTypeOf<Order | undefined>();
  // @ts-expect-error: the keys are numbers
  job.get(orders$, '1');
});
