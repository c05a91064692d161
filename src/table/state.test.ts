// What a job does with the state of tables: reads, and a second release.
import { combine, count, lookup, sum, topRows } from 'tidemark';
import { describe, expect, it } from 'vitest';
import { restartable } from '../../test/support/restartable.js';
import { byAmount, ranking, regions, shop, shown, table, view, withRegion } from '../../test/support/shop.js';
import { strict } from '../../test/support/strict-backend.js';

it('reads and counts the rows of each operator', async () => {
  const running = await shop(ranking({ n: 1 }));
  const reads = [
    ['customers', 'ada'],
    ['join', [2, 'bob']],
    ['join', [2, 'ada']],
    ['regions', 'south'],
    ['top', 'north'],
    ['top', 'south'],
    ['view', 'north'],
  ];
  expect(reads.map(([id, key]) => running.job.get(id, key))).toEqual([
    { id: 'ada', region: 'north' },
    { amount: 3, region: 'south' },
    undefined,
    3,
    3,
    undefined,
    3,
  ]);
  const { operators } = await running.status();
  expect(['orders', 'join', 'regions', 'top', 'view'].map((id) => operators[id].keys)).toEqual([
    3, 5, 2, 2, 1,
  ]);
});

it.runIf(strict.isOn)(
  'reads little more with many rows than with few to restart and take a change',
  async () => {
    async function reads(size) {
      const running = await restartable((order$, customer$) => {
        const orders$ = table(order$, 'orders');
        const top$ = orders$.pipe(
          withRegion(table(customer$, 'customers')),
          regions(),
          topRows(1, (a, b) => b - a, { id: 'top' }),
        );
        return order$.pipe(
          lookup(top$, String, (order) => order, { id: 'present' }),
          lookup(orders$, ({ id }) => id, String, { id: 'past', asOf: true }),
        );
      });
      for (let id = 0; id < size; id++) {
        running.right.push({ id, region: id }, 0);
        running.left.push({ id, customer: id, amount: id }, 0);
      }
      await running.job.checkpoint();
      strict.reads = 0;
      await running.restart();
      running.left.push({ id: 1, customer: 2, amount: 1 }, 1);
      await running.job.close();
      return strict.reads;
    }
    const few = await reads(10);
    expect(few).toBeGreaterThan(0);
    expect(await reads(400)).toBeLessThan(2 * few);
  },
);

describe('a second release', () => {
  it('keeps the order of a ranking', async () => {
    const running = await shop(ranking());
    running.left.push({ id: 3, customer: 'bob', amount: 9 }, 0);
    await running.restart();
    expect(shown(running)).toEqual([
      ['south', 12],
      ['north', 3],
    ]);
  });

  it('works a new metric out from the rows that are there', async () => {
    const running = await shop(ranking({ aggregator: combine({ n: count() }), project: ({ n }) => n }));
    const aggregator = combine({ n: count(), amount: sum((order) => order.amount) });
    await running.restart({
      pipeline: ranking({ aggregator, project: ({ n, amount }) => n + amount.valueOf() }),
    });
    expect(shown(running)).toEqual([
      ['north', 5],
      ['south', 4],
    ]);
  });

  it('works the rows out anew through a changed callback, if the version is raised', async () => {
    const running = await shop(ranking({ n: 1 }));
    await running.restart({
      pipeline: ranking({ n: 1, project: (total) => -total }),
      version: 2,
      migrate: (row) => row,
    });
    expect(shown(running)).toEqual([['north', -3]]);
  });

  it('may show more rows, or fewer', async () => {
    const running = await shop(ranking({ n: 1 }));
    await running.restart({ pipeline: ranking({ n: 2 }) });
    expect(shown(running)).toEqual([
      ['north', 3],
      ['south', 3],
    ]);
    await running.restart({ pipeline: ranking({ n: 1 }) });
    expect(shown(running)).toEqual([['north', 3]]);
  });

  it('migrates the rows, and groups, ranks and joins them anew', async () => {
    const pipeline = (compare) => (order$, customer$) =>
      table(order$, 'orders').pipe(
        topRows(2, compare, { id: 'top' }),
        withRegion(table(customer$, 'customers')),
        regions(),
        view,
      );
    const running = await shop(pipeline(byAmount));
    const migrate = (row) => (row.customer === 'ada' ? { ...row, customer: 'bob' } : row);
    await running.restart({ pipeline: pipeline((a, b) => byAmount(b, a)), version: 2, migrate });
    expect(shown(running)).toEqual([['south', 3]]);
    expect(running.job.get('join', [0, 'bob'])).toEqual({ amount: 1, region: 'south' });
  });
});

it('shows nothing of an event that is skipped for a throw half way down', async () => {
  const project = (total) => {
    if (total > 100) throw new Error('poison');
    return total;
  };
  const running = await shop(ranking({ project }), { onEventError: () => 'skip' });
  const before = running.values.length;
  running.left.push({ id: 0, customer: 'bob', amount: 500 }, 0);
  running.left.push({ id: 3, customer: 'bob', amount: 1 }, 0);
  await running.job.checkpoint();
  const totals = running.values.slice(before).map((rows) => rows.map(({ value }) => value).join());
  expect(totals.filter((view) => view !== '3,3')).toEqual(['4,3']);
});
