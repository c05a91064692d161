// Live tables beside @tanstack/db-ivm: orders joined to customers, and grouped by region with count, sum and max.
import assert from 'node:assert/strict';
import * as ivm from '@tanstack/db-ivm';
import { from, Subject } from 'rxjs';
import { combine, count, groupRows, joinRows, keyBy, max, sum, toTable, toView } from 'tidemark';
import { balances, bankTotal, transfers } from '../test/support/bank.js';
import { atLeast, cpuTime, heapUsed, median, printTable } from './measure.js';

const [CUSTOMERS, REGIONS, UPDATES, ROUNDS] = [1000, 200, 10_000, 3];

const customers = Array.from({ length: CUSTOMERS }, (_, id) => ({ id, region: `r${id % REGIONS}` }));

function workload(size) {
  let seed = 1;
  const below = (bound) => (seed = (seed * 48271) % 2147483647) % bound;
  const order = (id, customer = below(CUSTOMERS)) => ({ id, customer, amount: below(10_000) });
  const orders = Array.from({ length: size }, (_, id) => order(id));
  const present = [...orders];
  // Every other update also gives the order to another customer.
  const updates = Array.from({ length: UPDATES }, (_, index) => {
    const before = present[below(size)];
    return [before, (present[before.id] = order(before.id, index % 2 ? before.customer : undefined))];
  });
  return { orders, updates };
}

function tidemark() {
  const [order$, customer$, answer] = [new Subject(), new Subject(), new Map()];
  const table = (row$) =>
    row$.pipe(
      keyBy(({ id }) => id),
      toTable(),
    );
  table(order$)
    .pipe(
      joinRows(table(customer$), { left: (o) => o.customer, right: (c) => c.id }, (o, c) => ({
        amount: o.amount,
        region: c.region,
      })),
      groupRows(
        (o) => o.region,
        combine({ n: count(), total: sum((o) => o.amount), best: max((o) => o.amount) }),
      ),
    )
    .subscribe(({ key, after }) => (after ? answer.set(key, after) : answer.delete(key)));
  return {
    answer,
    load(orders, people = customers) {
      for (const customer of people) customer$.next(customer);
      for (const order of orders) order$.next(order);
    },
    update: (_, after) => order$.next(after),
  };
}

function tanstack() {
  const [graph, answer] = [new ivm.D2(), new Map()];
  const [orderInput, customerInput] = [graph.newInput(), graph.newInput()];
  const { count: n, sum: total, max: best } = ivm.groupByOperators;
  orderInput.pipe(
    ivm.map((o) => [o.customer, o]),
    ivm.join(customerInput.pipe(ivm.map((c) => [c.id, c]))),
    ivm.map(([, [o, c]]) => ({ amount: o.amount, region: c.region })),
    ivm.groupBy(({ region }) => ({ region }), {
      n: n(),
      total: total((o) => o.amount),
      best: best((o) => o.amount),
    }),
    ivm.output((changes) => {
      for (const [[, { region, ...row }], times] of changes.getInner().toSorted((a, b) => a[1] - b[1]))
        if (times > 0) answer.set(region, row);
        else answer.delete(region);
    }),
  );
  graph.finalize();
  return {
    answer,
    load(orders) {
      customerInput.sendData(new ivm.MultiSet(customers.map((customer) => [customer, 1])));
      orderInput.sendData(new ivm.MultiSet(orders.map((order) => [order, 1])));
      graph.run();
    },
    update(before, after) {
      orderInput.sendData(
        new ivm.MultiSet([
          [before, -1],
          [after, 1],
        ]),
      );
      graph.run();
    },
  };
}

async function run(create, { orders, updates }, people) {
  const empty = heapUsed();
  const pipeline = create();
  const load = await cpuTime(() => pipeline.load(orders, people));
  const bytes = (heapUsed() - empty) / orders.length;
  const update = await cpuTime(() => updates.forEach(([before, after]) => pipeline.update(before, after)));
  return {
    answer: pipeline.answer,
    load: load.millis,
    update: (1000 * update.millis) / updates.length,
    bytes,
  };
}

const rounds = [];
for (let round = 0; round < ROUNDS; round++) {
  const { answer: ours, ...ourTimes } = await run(tidemark, workload(100_000));
  const { answer: theirs, ...theirTimes } = await run(tanstack, workload(100_000));
  assert.equal(ours.size, REGIONS);
  assert.deepEqual(ours, theirs);
  rounds.push([ourTimes, theirTimes]);
}
const typical = (side, figure) => median(rounds.map((round) => round[side][figure]));
const ratio = (figure) => median(rounds.map(([ours, theirs]) => theirs[figure] / ours[figure]));
printTable(
  '100,000 orders, 1,000 customers, 200 regions',
  [
    ['First load, ms', 'load', 1],
    ['One update, µs', 'update', 10],
  ].map(([name, figure, target]) => ({
    '': name,
    Tidemark: typical(0, figure),
    '@tanstack/db-ivm': typical(1, figure),
    'Times as fast': atLeast(ratio(figure), target),
  })),
);

const limits = [];
for (const [name, size, people] of [
  ['100,000 orders in 200 groups', 100_000, customers],
  ['1,000,000 orders in 200 groups', 1_000_000, customers],
  ['1,000,000 orders in one group', 1_000_000, customers.map(({ id }) => ({ id, region: 'all' }))],
]) {
  const { load, update, bytes } = await run(tidemark, workload(size), people);
  limits.push({ Tables: name, 'First load, ms': load, 'One update, µs': update, 'Bytes an order': bytes });
}
printTable('Large tables', limits);

const popular = tidemark();
popular.load(workload(100_000).orders.map((order) => ({ ...order, customer: 0 })));
const { millis } = await cpuTime(() => popular.load([], [{ id: 0, region: 'elsewhere' }]));
assert.deepEqual(
  [...popular.answer].map(([region, { n }]) => [region, n]),
  [['elsewhere', 100_000]],
);
printTable('A join key with 100,000 matches', [
  { 'Its row changes, and all of them change groups, ms': millis },
]);

// Jamie Brandon's bank: whatever the transfers, every view of the sum of the balances must be 0.
const bank = { Views: 0, 'Not 0': 0 };
const banking = await cpuTime(() =>
  bankTotal(balances(from(transfers(1_000_000))))
    .pipe(toView({ every: 0 }))
    .subscribe(([{ value }]) => {
      bank.Views++;
      if (value.total !== 0) bank['Not 0']++;
    }),
);
assert.deepEqual(bank, { Views: 1_000_000, 'Not 0': 0 });
printTable('The bank, over 1,000,000 transfers', [{ ...bank, 'µs a transfer': banking.millis / 1000 }]);
