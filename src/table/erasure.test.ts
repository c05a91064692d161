import { count, countTrigger, keyBy, lookup, mapRows, toDeltas, topRows, toTable } from 'tidemark';
import { toView, tumbling, windowBy } from 'tidemark';
import { describe, expect, it } from 'vitest';
import { restartable } from '../../test/support/restartable.js';
import { ranking, regions, shop, shown, table, view, withRegion } from '../../test/support/shop.js';

describe('forget', () => {
  it("deletes a row's traces from all that is derived from it", async () => {
    const running = await restartable((order$, customer$) => {
      const customers$ = table(customer$, 'customers');
      customers$
        .pipe(
          topRows(1, () => 0, { id: 'first' }),
          toDeltas({ id: 'deltas' }),
        )
        .subscribe();
      for (const asOf of [false, true])
        order$.pipe(lookup(customers$, () => 'bob', String, { id: `lookup ${asOf}`, asOf })).subscribe();
      return table(order$, 'orders').pipe(withRegion(customers$), regions(), view);
    });
    running.right.push({ id: 'ada', region: 'atlantis' }, 0);
    running.right.push({ id: 'bob', region: 'south' }, 0);
    running.left.push({ id: 1, customer: 'ada', amount: 5 }, 0);
    running.left.push({ id: 2, customer: 'bob', amount: 7 }, 0);

    await running.job.forget('ada');

    expect(shown(running)).toEqual([
      ['south', 7],
      [null, 5],
    ]);
    expect(await running.job.export()).not.toContain('atlantis');
  });

  it('deletes a group of that key with its rows', async () => {
    const running = await shop(ranking());
    await running.job.forget((key, id) => id === 'regions' && key === 'north');
    expect(shown(running)).toEqual([['south', 3]]);
  });

  it.each([
    ['by its key', 'ada'],
    ['by a test', (key) => key === 'ada'],
  ])("finds the results of a key's windows %s, after toTable has let go of them", async (_, which) => {
    const running = await restartable((user$) => {
      const result$ = user$.pipe(
        keyBy(String),
        windowBy(tumbling(10), count(), { id: 'windows', trigger: countTrigger(1) }),
      );
      const counts$ = result$.pipe(
        toTable({ id: 'table' }),
        mapRows(({ value }) => value),
      );
      result$.pipe(toView({ id: 'results' })).subscribe();
      result$.pipe(toDeltas({ id: 'deltas' })).subscribe();
      counts$.pipe(topRows(1, (a, b) => b - a, { id: 'top' })).subscribe();
      return counts$.pipe(view);
    });
    for (const [user, time] of [
      ['ada', 1],
      ['bob', 2],
      ['ada', 11],
    ])
      running.left.push(user, time);
    running.left.watermark(9);

    await running.job.forget(which);

    expect(shown(running)).toEqual([[['bob', 0, 10], 1]]);
    expect(await running.job.export()).not.toContain('ada');
  });
});
