import { Subject } from 'rxjs';
import { createJob, filterRows, lookup, toDeltas, topRows, toTable, union } from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { faulty } from '../../test/support/jobs.js';
import { regions, shop, table, view, withRegion } from '../../test/support/shop.js';
import { observe } from '../../test/support/streams.js';
import { pairs } from '../../test/support/tables.js';

describe('an operator that has missed changes', () => {
  const customersOf = (customer$) => table(customer$, 'customers');
  const totals = (orders$, customers$) =>
    orders$.pipe(
      filterRows(({ amount }) => amount < 100),
      withRegion(customers$),
      regions(),
      topRows(2, (a, b) => b - a, { id: 'top' }),
    );

  async function tablesOnly() {
    const tables = {};
    const running = await shop((order$, customer$) => {
      Object.assign(tables, { order$, orders$: table(order$, 'orders'), customers$: customersOf(customer$) });
      return union(tables.orders$, tables.customers$);
    });
    return { running, tables };
  }

  it('takes the rows from the table when it is subscribed later, and again after a time away', async () => {
    const { running, tables } = await tablesOnly();
    const totals$ = totals(tables.orders$, tables.customers$);
    const [view$, delta$] = [totals$.pipe(view), totals$.pipe(toDeltas({ id: 'deltas' }))];
    async function visit() {
      const [views, deltas] = [view$, delta$].map(observe);
      await running.job.checkpoint();
      for (const { subscription } of [views, deltas]) subscription.unsubscribe();
      expect(deltas.values.map((changes) => changes.length)).toEqual([views.values[0].length]);
      return views.values.map(pairs);
    }
    expect(await visit()).toEqual([
      [
        ['north', 3],
        ['south', 3],
      ],
    ]);
    running.left.push({ id: 2, customer: 'bob', amount: 100 }, 0);
    running.left.push({ id: 3, customer: 'eve', amount: 9 }, 0);
    expect(await visit()).toEqual([
      [
        [null, 9],
        ['north', 3],
      ],
    ]);
  });

  it.each([false, true])('looks up rows that were there before it, with asOf %s', async (asOf) => {
    const { running, tables } = await tablesOnly();
    const region = (_, customer) => customer?.region;
    const seen = observe(
      tables.order$.pipe(
        lookup(tables.customers$, (order) => order.customer, region, { id: 'lookup', asOf }),
      ),
    );
    await running.job.checkpoint();
    running.left.push({ id: 5, customer: 'bob' }, 1);
    for (const input of [running.left, running.right]) input.watermark(1);
    expect(seen.values).toEqual(['south']);
  });

  it.each([
    ['orders', []],
    ['customers', [[null, 6]]],
    ...['join', 'regions', 'top', 'view'].map((id) => [
      id,
      [
        ['north', 3],
        ['south', 3],
      ],
    ]),
  ])('agrees with the tables after a reset of %s', async (id, expected) => {
    const running = await shop((order$, customer$) =>
      totals(table(order$, 'orders'), customersOf(customer$)).pipe(view),
    );
    const before = running.values.length;
    await running.job.reset(id);
    expect(running.values.slice(before).map(pairs)).toEqual([expected]);
  });

  it('ends with the present rows, though the job plays it the events of the inbox', async () => {
    const control = faulty();
    async function start() {
      const job = createJob('test', { store: control.restart(), checkpointEvery: Infinity });
      const row$ = new Subject();
      const table$ = job.source('rows', row$).pipe(toTable({ id: 'table' }));
      observe(table$);
      await job.ready;
      return { job, row$, table$ };
    }
    const first = await start();
    first.row$.next({ key: 'a', value: 1 });
    // The log refuses the last checkpoint, so the event goes to the inbox.
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    vi.spyOn(console, 'error').mockImplementation(() => {});
    control.beforeWrite = () => Promise.reject(new Error('down'));
    await expect(first.job.close()).rejects.toThrow('down');
    control.beforeWrite = async () => {};
    const { job, row$, table$ } = await start();
    row$.next({ key: 'a', value: job.get('table', 'a') + 1 });
    const seen = observe(table$.pipe(view));
    await job.checkpoint();
    expect(seen.values.map(pairs)).toEqual([[['a', 2]]]);
  });
});
