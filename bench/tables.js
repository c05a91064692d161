// Live tables beside @tanstack/db-ivm: orders joined to customers, and grouped by region with count, sum and max.
import assert from 'node:assert/strict';
import * as ivm from '@tanstack/db-ivm';
import { from, Subject } from 'rxjs';
import { combine, count, groupRows, joinRows, keyBy, max, sum, toTable, toView } from 'tidemark';
import { balances, bankTotal, transfers } from '../test/support/bank.js';
import { atLeast, cpuTime, heapUsed, median, printTable } from './measure.js';

const [CUSTOMERS, REGIONS, UPDATES, ROUNDS] = [1000, 200, 2000, 10];

const customers = Array.from({ length: CUSTOMERS }, (_, id) => ({ id, region: `r${id % REGIONS}` }));

/** `updates(moves)` gives a batch of `[before, after]`, with new amounts, or else new customers too. */
function workload(size) {
  let seed = 1;
  const below = (bound) => (seed = (seed * 48271) % 2147483647) % bound;
  const order = (id, customer = below(CUSTOMERS)) => ({ id, customer, amount: below(10_000) });
  const orders = Array.from({ length: size }, (_, id) => order(id));
  const updates = (moves) =>
    Array.from({ length: UPDATES }, () => {
      const before = orders[below(size)];
      return [before, (orders[before.id] = order(before.id, moves ? undefined : before.customer))];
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

/** Loads the pipelines, and then gives them the same updates, a batch to each in turn. */
async function run(creators, size, people) {
  const { orders, updates } = workload(size);
  const runs = [];
  for (const create of creators) {
    const [empty, pipeline] = [heapUsed(), create()];
    const { millis } = await cpuTime(() => pipeline.load(orders, people));
    runs.push({ pipeline, load: millis, bytes: (heapUsed() - empty) / size, amount: [], customer: [] });
  }
  for (let round = 0; round < 2 * ROUNDS; round++) {
    const kind = round % 2 ? 'customer' : 'amount';
    const batch = updates(kind === 'customer');
    for (const { pipeline, [kind]: times } of runs) {
      const start = process.cpuUsage();
      for (const [before, after] of batch) pipeline.update(before, after);
      const { user, system } = process.cpuUsage(start);
      times.push((user + system) / UPDATES);
    }
  }
  return runs.map(({ pipeline: { answer }, load, bytes, amount, customer }) => {
    return { answer, load, bytes, amount: median(amount), customer: median(customer) };
  });
}

const [ours, theirs] = await run([tidemark, tanstack], 100_000);
assert.equal(ours.answer.size, REGIONS);
assert.deepEqual(ours.answer, theirs.answer);
printTable(
  '100,000 orders, 1,000 customers, 200 regions',
  [
    ['First load, ms', 'load', 1],
    ["An order's amount changes, µs", 'amount', 10],
    ['An order changes its customer, µs', 'customer', 10],
  ].map(([name, figure, target]) => ({
    '': name,
    Tidemark: ours[figure],
    '@tanstack/db-ivm': theirs[figure],
    'Times as fast': atLeast(theirs[figure] / ours[figure], target),
  })),
);

const large = [];
for (const [name, people] of [
  ['200 groups', customers],
  ['one group', customers.map(({ id }) => ({ id, region: 'all' }))],
]) {
  const [{ load, amount, customer, bytes }] = await run([tidemark], 1_000_000, people);
  large.push({
    In: name,
    'First load, ms': load,
    'Amount, µs': amount,
    'Customer, µs': customer,
    'Bytes an order': bytes,
  });
}
printTable('1,000,000 orders', large);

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
