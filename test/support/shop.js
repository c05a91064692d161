// Orders, on the left input, joined to customers, on the right, and summed by region, in a job.
import { groupRows, joinRows, keyBy, mapRows, sum, topRows, toTable, toView } from 'tidemark';
import { restartable } from './restartable.js';
import { pairs } from './tables.js';

export const table = (row$, id) =>
  row$.pipe(
    keyBy((row) => row.id),
    toTable({ id }),
  );
export const byAmount = (a, b) => b.amount - a.amount;
export const withRegion = (customers$) =>
  joinRows(
    customers$,
    { left: (order) => order.customer, right: (_, id) => id },
    (order, customer) => ({ amount: order.amount, region: customer?.region ?? null }),
    { id: 'join', kind: 'left' },
  );
export const regions = (aggregator = sum((order) => order.amount)) =>
  groupRows((order) => order.region, aggregator, { id: 'regions' });
export const view = toView({ id: 'view', every: 0 });
export const shown = (running) => pairs(running.values.at(-1));

export async function shop(pipeline, options) {
  const running = await restartable(pipeline, options);
  running.right.push({ id: 'ada', region: 'north' }, 0);
  running.right.push({ id: 'bob', region: 'south' }, 0);
  for (const [id, customer] of ['ada', 'ada', 'bob'].entries())
    running.left.push({ id, customer, amount: id + 1 }, 0);
  return running;
}
export const ranking =
  ({ n = 2, aggregator, compare = (a, b) => b - a, project = (total) => total } = {}) =>
  (order$, customer$) =>
    table(order$, 'orders').pipe(
      withRegion(table(customer$, 'customers')),
      regions(aggregator),
      mapRows(project),
      topRows(n, compare, { id: 'top' }),
      view,
    );
