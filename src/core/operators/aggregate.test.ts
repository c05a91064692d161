import fc from 'fast-check';
import { from, of, Subject } from 'rxjs';
import {
  aggregate,
  collect,
  combine,
  count,
  keyBy,
  max,
  maxBy,
  mean,
  min,
  minBy,
  reduce,
  reducing,
  sum,
  withWatermark,
} from 'tidemark';
import { checkRecovery } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { observe } from '../../../test/support/streams.js';

const n = (event) => event.n;
const everything = () =>
  combine({
    count: count(),
    sum: sum(n),
    mean: mean(n),
    min: min(n),
    max: max(n),
    minBy: minBy(n),
    maxBy: maxBy(n, { tie: 'last' }),
    reducing: reducing((a, b) => ({ ...b, n: a.n + b.n })),
    collect: collect(),
  });

function naive(events) {
  const numbers = events.map(n);
  const total = numbers.reduce((a, b) => a + b);
  const [least, greatest] = [Math.min(...numbers), Math.max(...numbers)];
  return {
    count: events.length,
    sum: total,
    mean: total / events.length,
    min: least,
    max: greatest,
    minBy: events.find((e) => e.n === least),
    maxBy: events.findLast((e) => e.n === greatest),
    reducing: { ...events.at(-1), n: total },
    collect: events,
  };
}

const events = fc.array(
  fc.record({
    key: fc.constantFrom('', '__proto__', '1', 1, '😀'),
    n: fc.integer({ min: -3, max: 3 }),
    ts: fc.nat(60),
  }),
  { minLength: 1 },
);

it('emits for each event the result over its key so far, and never changes it afterwards', () => {
  fc.assert(
    fc.property(events, (all) => {
      const expected = all.map(({ key }, index) => ({
        key,
        value: naive(all.slice(0, index + 1).filter((e) => e.key === key)),
      }));
      expect(
        observe(
          from(all).pipe(
            keyBy((e) => e.key),
            aggregate(everything()),
          ),
        ).values,
      ).toEqual(expected);
    }),
  );
});

it('merges accumulators as if their values had come in turn, and leaves the second alone', () => {
  fc.assert(
    fc.property(events, fc.nat(), (all, at) => {
      const aggregator = everything();
      const fold = (part) =>
        part.reduce((accumulator, event) => aggregator.add(accumulator, event), aggregator.create());
      const [first, second] = [all.slice(0, at % (all.length + 1)), all.slice(at % (all.length + 1))].map(
        fold,
      );
      const before = structuredClone(second);
      expect(aggregator.result(aggregator.add(aggregator.merge(first, second), all[0]))).toEqual(
        naive([...all, all[0]]),
      );
      expect(second).toEqual(before);
    }),
  );
});

it('passes the first event of a key through reduce unchanged, and compares array keys by value', () => {
  const first = { n: 1 };
  const { values } = observe(
    of(first, { n: 2 }).pipe(
      keyBy(() => ['a', 1]),
      reduce((a, b) => ({ n: a.n + b.n })),
    ),
  );
  expect(values[0].value).toBe(first);
  expect(values[1]).toEqual({ key: ['a', 1], value: { n: 3 } });
});

it('keeps its keys when the selector uses one array over and over', () => {
  const inner = [];
  const scratch = ['word', inner];
  const keyOf = (word) => {
    inner[0] = word;
    return scratch;
  };
  const { values } = observe(of('a', 'b', 'a').pipe(keyBy(keyOf), aggregate(count())));
  expect(values).toEqual([
    { key: ['word', ['a']], value: 1 },
    { key: ['word', ['b']], value: 1 },
    { key: ['word', ['a']], value: 2 },
  ]);
});

describe('ttl', () => {
  const pipeline = (options) => (event$) =>
    event$.pipe(
      withWatermark({ timestamp: (e) => e.ts, maxDelay: 5 }),
      keyBy((e) => e.key),
      aggregate(count(), { ttl: 10, ...options }),
    );

  it('forgets a key once an event or the watermark is ttl past its latest event', () => {
    fc.assert(
      fc.property(events, (all) => {
        const model = new Map();
        let newest = -Infinity;
        const expected = all.map(({ key, ts }) => {
          const known = ts < model.get(key)?.latest + 10 ? model.get(key) : { count: 0, latest: ts };
          model.set(key, { count: known.count + 1, latest: Math.max(known.latest, ts) });
          if (ts > newest)
            for (const [other, { latest }] of model) if (latest + 10 <= ts - 5) model.delete(other);
          newest = Math.max(newest, ts);
          return known.count + 1;
        });
        expect(observe(from(all).pipe(pipeline())).values.map(({ value }) => value)).toEqual(expected);
      }),
    );
  });

  it('is the same over restores', () =>
    fc.assert(
      fc.asyncProperty(events, async (all) => {
        expect(await checkRecovery(all, pipeline({ id: 'totals' }))).toBeUndefined();
      }),
      { numRuns: 20 },
    ));

  it('runs on wall time where there is no event time', () => {
    vi.useFakeTimers({ now: 0 });
    const event$ = new Subject();
    const seen = observe(
      event$.pipe(
        keyBy((key) => key),
        aggregate(count(), { ttl: 10 }),
      ),
    );
    for (const pause of [9, 10, 10]) {
      event$.next('a');
      vi.advanceTimersByTime(pause);
    }
    expect([seen.values.map(({ value }) => value), vi.getTimerCount()]).toEqual([[1, 2, 1], 0]);
  });
});

describe('bad input', () => {
  it.each([undefined, NaN, { id: 1 }, [undefined]])('the key %o shows the event', (key) => {
    const expected = { code: 'INVALID_KEY', message: expect.stringContaining('page: "/home"') };
    expect(observe(of({ page: '/home' }).pipe(keyBy(() => key))).error).toMatchObject(expected);
    expect(observe(of({ key, page: '/home' }).pipe(aggregate(count()))).error).toMatchObject(expected);
  });

  it.each([sum, mean, min, max, minBy, maxBy])('%o takes only finite numbers', (aggregator) => {
    for (const bad of ['12', undefined, null, NaN, Infinity]) {
      const { error } = observe(
        of({ n: bad }).pipe(
          keyBy(() => 'a'),
          aggregate(aggregator(n)),
        ),
      );
      expect(error).toMatchObject({
        code: 'INVALID_NUMBER',
        message: expect.stringContaining(`${aggregator.name}: `),
      });
    }
  });

  it('a reducer that returns nothing is an error', () => {
    expect(
      observe(
        of(1, 2).pipe(
          keyBy(() => 'a'),
          reduce(() => {}),
        ),
      ).error,
    ).toMatchObject({ code: 'INVALID_RESULT' });
  });

  it.each([
    () => keyBy('key'),
    () => sum('n'),
    () => reduce(),
    () => aggregate(count),
    () => aggregate(count(), { ttl: 0 }),
    () => aggregate(count(), { id: '' }),
    () => combine({}),
    () => combine({ a: count }),
    () => minBy(n, { tie: 'any' }),
  ])('%s throws at once', (build) => {
    expect(build).toThrow(expect.objectContaining({ code: 'INVALID_OPTION' }));
  });
});
