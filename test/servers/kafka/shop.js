// A scenario for chaos.js: a join of two topics, a live table from a compacted topic, and one from Debezium.
import assert from 'node:assert/strict';
import { identity, map, pipe } from 'rxjs';
import { fromDebezium, groupRows, intervalJoin, keyBy, sum, tableOf, toTable, withWatermark } from 'tidemark';

export const topics = { orders: {}, payments: {}, customers: { 'cleanup.policy': 'compact' }, stock: {} };

/** `rounds` records for each topic. A row keeps to one partition, and every seventh change to one deletes it. */
export function madeUpRecords(rounds, partitions) {
  const source = { schema: 'public', table: 'stock', ts_ms: 1 };
  return Array.from({ length: rounds }, (_, round) => {
    const [ts, id] = [1_700_000_000_000 + round * 1000, (round * 31) % 101];
    const row = round % 7 === 6 ? undefined : { id, group: `g${round % 5}`, amount: round };
    const change = { op: row ? 'u' : 'd', source, before: row ? null : { id }, after: row ?? null };
    return [
      { topic: 'orders', partition: round % partitions, value: { ts, user: round % 13 } },
      { topic: 'payments', partition: (round >> 1) % partitions, value: { ts, user: round % 11 } },
      { topic: 'customers', partition: id % partitions, key: `c${id}`, value: row },
      { topic: 'stock', partition: id % partitions, key: JSON.stringify({ id }), value: change },
    ];
  }).flat();
}

export function pipelines(read, task) {
  const shuffle = (...options) => task?.shuffle(...options) ?? identity;
  const named = (id) => (task ? { id } : {});
  const byUser = (name) =>
    read(name).pipe(
      map(({ value }) => value),
      withWatermark({ timestamp: ({ ts }) => ts }),
      keyBy(({ user }) => user),
      shuffle(name),
    );
  const totals = (name) =>
    pipe(
      shuffle(name, { by: ({ group }) => group }),
      groupRows(
        ({ group }) => group,
        sum(({ amount }) => amount),
        named(`${name} totals`),
      ),
      map((change) => ({ ...change, key: `${name} ${change.key}` })),
    );
  const pair = (order, payment) => [order.ts, payment.ts];
  return [
    byUser('orders').pipe(intervalJoin(byUser('payments'), { lower: 0, upper: '20s' }, pair, named('paid'))),
    read('customers').pipe(toTable(named('customers')), totals('customers')),
    read('stock').pipe(fromDebezium(), tableOf('stock', named('stock')), totals('stock')),
  ];
}

/** The pairs, and the tables as they end. A change that is lost or repeated does not follow from the one before. */
export function outcomeOf(texts) {
  const [pairs, rows] = [[], {}];
  for (const text of texts) {
    const { key, value, before, after } = JSON.parse(text);
    if (value) pairs.push(text);
    else {
      assert.equal(before, rows[key], text);
      rows[key] = after;
    }
  }
  return { pairs: pairs.sort((a, b) => a.localeCompare(b)), rows };
}
