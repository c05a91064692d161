import { of, Subject } from 'rxjs';
import {
  aggregate,
  count,
  createJob,
  keyBy,
  max,
  mean,
  memoryStore,
  sum,
  tumbling,
  windowBy,
  withWatermark,
} from 'tidemark';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { storedText } from '../../../test/support/jobs.js';
import { observe } from '../../../test/support/streams.js';

let warn;
beforeEach(() => void (warn = vi.spyOn(console, 'warn').mockImplementation(() => {})));

const [counting, summing] = [aggregate(count(), { id: 'n' }), aggregate(sum(Number), { id: 'x' })];
const unchanged = (value) => value;

/** One run of a release, with a pipeline for each operator. Gives the last value of each, or its error's code. */
async function run(store, options, operators, ...numbers) {
  const job = createJob('test', { store, ...options });
  const event$ = new Subject();
  const keyed$ = job.source('events', event$).pipe(
    withWatermark({ timestamp: () => 1 }),
    keyBy(() => 'k'),
  );
  const seen = operators.map((operator) => observe(keyed$.pipe(operator)));
  for (const number of numbers) event$.next(number);
  await job.close();
  return seen.map(({ values, error }) => error?.code ?? values.at(-1)?.value);
}

describe('onMismatch', () => {
  const changed = (options) => aggregate(max(Number), { id: 'x', ...options });

  it.each([
    [{}, { onMismatch: 'reset' }, 2],
    [{ onMismatch: 'reset' }, {}, 2],
    [{ onMismatch: 'reset' }, { onMismatch: 'error' }, 'STATE_MISMATCH'],
  ])('of the job, %j, gives way to that of the operator, %j', async (ofJob, ofOperator, result) => {
    const store = memoryStore();
    await run(store, {}, [counting, summing], 5);
    expect(await run(store, ofJob, [counting, changed(ofOperator)], 2)).toEqual([2, result]);
    expect(warn).toHaveBeenCalledTimes(result === 2 ? 1 : 0);
  });

  it('resets once, and leaves no gap behind a replayable source', async () => {
    const store = memoryStore();
    const read = async (operator, numbers) => {
      const job = createJob('test', { store, onMismatch: 'reset' });
      const items = numbers.map((value, offset) => ({ value, offset }));
      await job
        .replayable('log', (after = -1) => items.slice(after + 1))
        .pipe(
          keyBy(() => 'k'),
          operator,
        )
        .forEach(() => {});
      await job.close();
      return job.get('x', 'k');
    };
    expect([
      await read(summing, [9]),
      await read(changed(), [9, 3]),
      await read(changed(), [9, 3, 1]),
    ]).toEqual([9, 3, 3]);
  });
});

describe('a raised version', () => {
  const averaging = aggregate(mean(Number), { id: 'x' });

  it.each([
    ['has no migrate', { version: 2 }, summing],
    ['has another operator', { version: 2, migrate: unchanged }, windowBy(tumbling(5), count(), { id: 'x' })],
    ['has another aggregator, and converts nothing', { version: 2, migrate: unchanged }, averaging],
  ])('that %s is refused whole, and writes nothing', async (_, options, operator) => {
    const store = memoryStore();
    await run(store, {}, [counting, summing], 5);
    const before = await storedText(store);
    const added = aggregate(count(), { id: 'added' });
    expect(await run(store, options, [counting, operator, added], 1)).toEqual(
      Array(3).fill('STATE_MISMATCH'),
    );
    expect(await storedText(store)).toBe(before);
    expect(await run(store, {}, [counting, summing], 2)).toEqual([2, 7]);
  });

  it('whose migrate throws writes nothing either', async () => {
    const store = memoryStore();
    await run(store, {}, [summing], 5);
    const before = await storedText(store);
    await run(store, { version: 2, migrate: () => JSON.parse('') }, [summing], 1);
    expect(await storedText(store)).toBe(before);
  });

  it('excuses another aggregator if migrate converts, and else resets where told to', async () => {
    const [store, other] = [memoryStore(), memoryStore()];
    for (const each of [store, other]) await run(each, {}, [summing], 5);
    const largest = aggregate(max(Number), { id: 'x' });
    expect(await run(store, { version: 2, migrate: (total) => total * 2 }, [largest], 1)).toEqual([10]);
    expect(await run(other, { version: 2, migrate: unchanged, onMismatch: 'reset' }, [largest], 1)).toEqual([
      1,
    ]);
  });

  it('starts once the operator at fault has been reset, with the events that have waited', async () => {
    const store = memoryStore();
    await run(store, {}, [counting, summing], 5);
    const job = createJob('test', { store, version: 2, migrate: unchanged });
    const subscribe = (event$) => {
      const keyed$ = job.source('events', event$).pipe(keyBy(() => 'k'));
      for (const operator of [counting, averaging]) observe(keyed$.pipe(operator));
      return job.checkpoint();
    };
    await subscribe(new Subject());
    await job.reset('x');
    await subscribe(of(3));
    expect([job.get('n', 'k'), job.get('x', 'k'), job.status.health]).toEqual([2, 3, 'ok']);
  });
});

it('writes nothing of a pipeline that is refused, not even of its new operators', async () => {
  const store = memoryStore();
  await run(store, {}, [summing], 5);
  const before = await storedText(store);
  const pipeline = (keyed$) => keyed$.pipe(counting, aggregate(max(Number), { id: 'x' }));
  expect([await run(store, {}, [pipeline]), await storedText(store)]).toEqual([['STATE_MISMATCH'], before]);
});

it("goes from release 1 to 2, back to 1 and on to 2 with onNewer: 'fork'", async () => {
  const store = memoryStore();
  const [first, second] = [{ onNewer: 'fork' }, { version: 2, migrate: (euros) => euros * 100 }];
  expect(await run(store, first, [summing], 1)).toEqual([1]);
  expect(await run(store, second, [summing], 20)).toEqual([120]);
  const newer = await storedText(store);
  expect(await run(store, {}, [summing], 3)).toEqual(['STORE_NEWER']);
  expect([await run(store, first, [summing], 3), await run(store, first, [summing], 4)]).toEqual([[3], [7]]);
  expect(await storedText(store)).toBe(newer);
  expect(await run(store, second, [summing], 5)).toEqual([125]);
  expect(warn.mock.calls).toEqual(Array(2).fill([expect.stringContaining('forks')]));
});
