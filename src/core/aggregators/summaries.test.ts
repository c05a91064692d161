import fc from 'fast-check';
import { approxDistinct, distinctCount, quantiles, topN } from 'tidemark';
import { describe, expect, it } from 'vitest';

const itself = (value) => value;
const upTo = (length, make = itself) => Array.from({ length }, (_, i) => make(i));
const fill = (aggregator, values) =>
  values.reduce((all, value) => aggregator.add(all, value), aggregator.create());
const resultOf = (aggregator, values) => aggregator.result(fill(aggregator, values));

describe.each([
  ['distinctCount', distinctCount(itself)],
  ['topN', topN(3, (n) => n % 5)],
  ['approxDistinct', approxDistinct(itself, { error: 0.1 })],
  ['quantiles', quantiles(itself, [0, 0.3, 0.5, 0.9, 1])],
])('%s', (_, aggregator) => {
  const numbers = fc.array(fc.integer({ min: -60, max: 60 }), { maxLength: 50, size: 'max' });

  it('merges copies of parts into just what adding all gives, and leaves those parts alone', () => {
    fc.assert(
      fc.property(fc.array(numbers), numbers, (groups, more) => {
        const parts = groups.map((group) => structuredClone(fill(aggregator, group)));
        let merged = parts.reduce((a, b) => aggregator.merge(a, b), aggregator.create());
        for (const value of more) merged = aggregator.add(merged, value);
        expect(aggregator.result(merged)).toEqual(resultOf(aggregator, [...groups.flat(), ...more]));
        expect(parts).toEqual(groups.map((group) => fill(aggregator, group)));
      }),
    );
  });
});

describe.each([
  ['distinctCount', distinctCount],
  ['approxDistinct', approxDistinct],
])('%s', (name, create) => {
  const things = [
    1,
    '1',
    1n,
    0,
    true,
    'true',
    null,
    '',
    '\0',
    '\0\0',
    '__proto__',
    '😀',
    [1],
    ['1'],
    [[1]],
    [],
  ];

  it('compares things as keys are compared', () => {
    expect(resultOf(create(itself), [...things, -0, ...structuredClone(things)])).toBe(things.length);
  });

  it('is exact from 0 to 300 things', () => {
    const aggregator = create(itself);
    let all = aggregator.create();
    const counts = upTo(300, (i) => aggregator.result((all = aggregator.add(aggregator.add(all, i), 0))) - 1);
    expect(counts).toEqual(upTo(300));
    expect(resultOf(aggregator, [])).toBe(0);
  });

  it.each([undefined, NaN, {}])('refuses %s as a thing', (thing) => {
    expect(() => fill(create(itself), [thing])).toThrow(`${name}: got the key`);
  });
});

describe('approxDistinct', () => {
  it.each([
    [1100, undefined],
    [20_000, undefined],
    [10_000, 0.005],
    [5000, 0.1],
  ])('has no more than its standard error for %i things (error: %s)', (size, error) => {
    const aggregator = approxDistinct(itself, { error });
    const errors = upTo(
      30,
      (run) =>
        resultOf(
          aggregator,
          upTo(size, (i) => run * size + i),
        ) /
          size -
        1,
    );
    expect(Math.hypot(...errors) / Math.sqrt(errors.length)).toBeLessThan(error ?? 0.015);
  });

  it('stops growing at 8,192 bytes', () => {
    expect(fill(approxDistinct(itself), upTo(1024))).toHaveLength(1024);
    expect(fill(approxDistinct(itself), upTo(100_000)).ranks.byteLength).toBe(8192);
  });
});

describe('quantiles', () => {
  it.each([0.001, 0.01, 0.1])(
    'is within %f of the number at each rank, whatever its sign and size',
    (error) => {
      const number = fc.oneof(
        fc.integer({ min: -3, max: 3 }),
        fc.double({ noNaN: true, noDefaultInfinity: true }),
      );
      const percent = fc.integer({ min: 0, max: 100 });
      fc.assert(
        fc.property(fc.array(number, { minLength: 1, size: 'medium' }), percent, (numbers, rank) => {
          const [estimate] = resultOf(quantiles(itself, [rank / 100], { error }), numbers);
          const exact = numbers.toSorted((a, b) => a - b)[
            Math.max(Math.ceil((rank * numbers.length) / 100) - 1, 0)
          ];
          // The least subnormal numbers are further apart than any error.
          expect(Math.abs(estimate - exact)).toBeLessThanOrEqual(error * Math.abs(exact) + Number.MIN_VALUE);
        }),
        { numRuns: 300 },
      );
    },
  );

  it('gives the extremes exactly, in the order of the ranks, and NaN of nothing', () => {
    expect(resultOf(quantiles(itself, [1, 0, 0.5]), [-7.3, 0, 1234.5])).toEqual([1234.5, -7.3, 0]);
    expect(resultOf(quantiles(itself, [0.5]), [])).toEqual([NaN]);
  });

  it('takes 7% of 100 numbers to be 7 of them', () => {
    const numbers = upTo(100, (i) => (i < 7 ? 0 : 1));
    expect(resultOf(quantiles(itself, [0.07, 0.071]), numbers)[0]).toBe(0);
    expect(resultOf(quantiles(itself, [0.07, 0.071]), numbers)[1]).toBeGreaterThan(0.99);
  });

  it('needs 117 bins at most for each power of ten', () => {
    const { bins } = fill(
      quantiles(itself, [0.5]),
      upTo(90_000, (i) => 10_000 + i),
    );
    expect(bins.length).toBeLessThanOrEqual(117);
  });
});

describe('topN', () => {
  it('is the start of a stable sort, greatest first', () => {
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 5 }), fc.array(fc.integer({ min: -3, max: 3 })), (n, scores) => {
        const values = scores.map((score, id) => ({ score, id }));
        expect(
          resultOf(
            topN(n, (value) => value.score),
            values,
          ),
        ).toEqual(values.toSorted((a, b) => b.score - a.score).slice(0, n));
      }),
    );
  });
});

it.each([topN(1, itself), quantiles(itself, [0.5])])('refuses what is not a finite number', (aggregator) => {
  for (const bad of [NaN, Infinity, '1'])
    expect(() => fill(aggregator, [bad])).toThrow('not a finite number');
});

it.each([
  [() => topN(0, itself), 'n must be'],
  [() => topN(3), 'selector must be'],
  [() => distinctCount('user'), 'selector must be'],
  [() => approxDistinct(itself, { error: 2 }), 'error must be'],
  [() => approxDistinct(itself, { precision: 12 }), 'each option must be'],
  [() => quantiles(itself, [50]), 'ranks must be'],
  [() => quantiles(itself, []), 'ranks must be'],
  [() => quantiles(itself, 0.5), 'ranks must be'],
  [() => quantiles(itself, [0.5], { error: 0 }), 'error must be'],
])('refuses bad options when built (%#)', (build, message) => {
  expect(build).toThrow(message);
});

it('keeps the stored form of identities, hashes and bins', () => {
  const things = ['ada', 1, 1n, ['a', 1]];
  expect(fill(distinctCount(itself), things)).toEqual(['ada', 1, 1n, '\0[1"a,1]']);
  expect(fill(approxDistinct(itself), things)).toMatchInlineSnapshot(`
    [
      48187650,
      227777924,
      553731009,
      1048598723,
    ]
  `);
  expect(fill(quantiles(itself, [0.5]), [-2, 0, 1000, 1000])).toMatchInlineSnapshot(`
    {
      "bins": [
        -37662,
        0,
        37976,
      ],
      "counts": [
        1,
        1,
        2,
      ],
      "max": 1000,
      "min": -2,
      "total": 4,
    }
  `);
});
