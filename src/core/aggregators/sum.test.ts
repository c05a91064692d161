import { from } from 'rxjs';
import { aggregate, keyBy, session, sliding, sum, trailing, windowBy, withWatermark } from 'tidemark';
import { checkRecovery, record } from 'tidemark/testing';
import { expect, it } from 'vitest';

const HUGE = 2n ** 70n;
const total = sum((amount) => amount);
const sumOf = (...amounts) => amounts.reduce((all, amount) => total.add(all, amount), total.create());

it.each([
  [(options) => aggregate(total, options), [HUGE, HUGE + 1n, 1n]],
  [(options) => windowBy(sliding(2, 1), total, options), [HUGE, HUGE + 1n, 1n - HUGE, -HUGE]],
  [(options) => windowBy(session(5), total, options), [1n]],
  [
    (options) => trailing({ total: { span: 2, of: total } }, options),
    [{ total: HUGE }, { total: HUGE + 1n }, { total: 1n - HUGE }],
  ],
])('adds bigints exactly, and across restarts (%#)', async (operator, expected) => {
  const amounts = [HUGE, 1n, -HUGE];
  const pipeline = (amount$, options) =>
    amount$.pipe(
      withWatermark({ timestamp: (amount) => amounts.indexOf(amount) }),
      keyBy(() => 'all'),
      operator(options),
    );
  expect(record(pipeline(from(amounts), {})).values.map(({ value }) => value)).toEqual(expected);
  expect(await checkRecovery(amounts, (amount$) => pipeline(amount$, { id: 'sum' }))).toBeUndefined();
});

it('takes whole numbers beside bigints, as a file has them that keeps only large numbers so', () => {
  expect([sumOf(), sumOf(1, 2), sumOf(1, HUGE, 2), sumOf(0n)]).toEqual([0, 3, HUGE + 3n, 0n]);
});

it.each([
  [1n, 0.5],
  [0.5, 1n],
  [2 ** 53, 1n],
])('refuses to add %s and %s, which would not be exact', (a, b) => {
  expect(() => sumOf(a, b)).toThrow(expect.objectContaining({ code: 'INVALID_NUMBER' }));
});
