import fc from 'fast-check';
import { from, lastValueFrom, map } from 'rxjs';
import {
  aggregate,
  approxDistinct,
  collect,
  combine,
  count,
  distinctCount,
  filtering,
  groupRows,
  keyBy,
} from 'tidemark';
import { max, maxBy, mean, reducing, session, sliding, sum } from 'tidemark';
import { sharedTrailing, toTable, trailing, tumbling, windowBy, withWatermark } from 'tidemark';
import { memoryBuckets } from 'tidemark/testing';
import { describe, expect, it } from 'vitest';
import { restartable } from '../../../test/support/restartable.js';

const id = 'results';
const itself = (n) => n;
const isEven = (n) => n % 2 === 0;
const fold = (of, values) => of.result(values.reduce((all, value) => of.add(all, value), of.create()));

const AGGREGATORS = {
  count: count(),
  max: max(itself),
  maxBy: maxBy(itself),
  reducing: reducing(Math.min),
  distinctCount: distinctCount(itself),
  approxDistinct: approxDistinct(itself),
  combine: combine({
    mean: mean(itself),
    things: distinctCount(itself),
    small: filtering((n) => n < 3, count()),
  }),
};

const OPERATORS = {
  aggregate: (of) => aggregate(of, { id }),
  tumbling: (of) => windowBy(tumbling(4), of, { id }),
  sliding: (of) => windowBy(sliding(6, 2), of, { id }),
  session: (of) => windowBy(session(2), of, { id }),
  'session with lateness': (of) => windowBy(session(2), of, { id, allowedLateness: 3 }),
  trailing: (of) => (keyed$) =>
    keyed$.pipe(
      trailing({ of: { span: 6, resolution: 2, of } }, { id }),
      map(({ value }) => ({ value: value.of })),
    ),
};

const step = fc.record({
  value: fc.nat(6),
  gap: fc.nat(3),
  delay: fc.nat(3),
  restarts: fc.nat(9).map((n) => n === 0),
});

async function resultsOf(operator, steps) {
  const running = await restartable((event$) =>
    event$.pipe(
      keyBy(() => 'all'),
      operator,
    ),
  );
  let time = 10;
  for (const { value, gap, delay, restarts } of steps) {
    running.left.push(value, (time += gap) - delay);
    running.left.watermark(time - 4);
    if (restarts) await running.restart();
  }
  running.left.watermark(time + 100);
  await running.job.close();
  return running.values;
}

describe('filtering', () => {
  it.each(Object.keys(OPERATORS))(
    'in %s gives the result of the values that pass, even if none does',
    (name) =>
      fc.assert(
        fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 20 }), async (steps) => {
          const held = await resultsOf(OPERATORS[name](collect()), steps);
          expect(held).not.toEqual([]);
          for (const of of Object.values(AGGREGATORS)) {
            const results = await resultsOf(OPERATORS[name](filtering(isEven, of)), steps);

            expect(results.map(({ value }) => value)).toEqual(
              held.map(({ value }) => fold(of, value.filter(isEven))),
            );
          }
        }),
        { numRuns: 12 },
      ),
  );

  it('follows a row of a table that stops passing', async () => {
    const { left, output } = await restartable((order$) =>
      order$.pipe(
        keyBy((order) => order.id),
        toTable({ id: 'orders' }),
        groupRows(
          () => 'all',
          filtering(
            (order) => order.isOpen,
            sum((order) => order.amount),
          ),
          { id },
        ),
      ),
    );
    left.push({ id: 1, amount: 5, isOpen: true }, 0);
    left.push({ id: 2, amount: 7, isOpen: false }, 0);
    left.push({ id: 1, amount: 5, isOpen: false }, 0);

    expect(output.values.map(({ after }) => after)).toEqual([5, 0]);
  });

  it('counts and sums in shared buckets, which refuse any other filtered metric', async () => {
    const shared = (of) =>
      sharedTrailing(memoryBuckets(), { even: { span: 10, resolution: 10, of } }, { id, identify: String });
    const result$ = from([1, 2, 4, 5]).pipe(
      withWatermark({ timestamp: itself }),
      keyBy(() => 'all'),
      shared(filtering(isEven, combine({ n: count(), total: sum(itself) }))),
    );

    expect((await lastValueFrom(result$)).value.even).toEqual({ n: 2, total: 6 });
    for (const of of [mean(itself), max(itself)])
      expect(() => shared(filtering(isEven, of))).toThrow('what is filtered must be count or sum');
  });

  it('goes on from the state of a release without the test, and with other parts', async () => {
    const totals = (of) => (event$) =>
      event$.pipe(
        keyBy(() => 'all'),
        aggregate(of, { id }),
      );
    const running = await restartable(totals(combine({ n: count() })));
    running.left.push(1, 0);
    await running.restart({
      pipeline: totals(filtering(isEven, combine({ n: count(), total: sum(itself) }))),
    });
    for (const value of [3, 4]) running.left.push(value, 0);

    expect(running.values.at(-1).value).toEqual({ n: 2, total: 4 });
  });

  it('merges and commutes only if its aggregator does, and keeps the `this` of a class', () => {
    class Scaled {
      factor = 10;
      create = () => 0;
      add(total, n) {
        return total + n * this.factor;
      }
      result = itself;
    }
    const scaled = filtering(isEven, new Scaled());

    expect(fold(scaled, [1, 2])).toBe(20);
    expect([typeof scaled.merge, scaled.commutative]).toEqual(['undefined', false]);
    expect(filtering(isEven, count()).commutative).toBe(true);
  });

  it('refuses arguments in the wrong order, and a test that gives a promise', () => {
    expect(() => filtering(count(), isEven)).toThrow('filtering: test must be a function');
    expect(() => filtering(isEven, count)).toThrow('filtering: of must be an aggregator');
    expect(() =>
      fold(
        filtering(async () => false, count()),
        [1],
      ),
    ).toThrow('a condition gave a promise');
  });
});
