import fc from 'fast-check';
import { approxDistinct, combine, count, exportSketch, mergeSketches, quantiles } from 'tidemark';
import { expect, it } from 'vitest';

const itself = (value) => value;
const fold = (of, values) => of.result(values.reduce((all, value) => of.add(all, value), of.create()));
const sent = (of, values) => JSON.parse(JSON.stringify(fold(exportSketch(of), values)));

const distinct = approxDistinct(itself, { error: 0.1 });
const spread = quantiles(itself, [0, 0.5, 0.9, 1]);

it.each([distinct, spread])(
  'gives for sketches sent as JSON what it gives for all their values (%#)',
  (of) => {
    const number = fc.oneof(
      fc.integer({ min: -50, max: 50 }),
      fc.double({ noNaN: true, noDefaultInfinity: true }),
    );
    const values = fc.array(
      number.map((value) => value + 0),
      { maxLength: 40, size: 'max' },
    );
    fc.assert(
      fc.property(fc.array(values, { maxLength: 5 }), (browsers) => {
        const merging = mergeSketches(itself, of);
        const reports = browsers.map((own) => sent(of, own));
        const untouched = structuredClone(reports);
        expect(fold(merging, reports)).toEqual(fold(of, browsers.flat()));
        expect(fold(merging, [sent(merging, reports)])).toEqual(fold(of, browsers.flat()));
        expect(reports).toEqual(untouched);
      }),
    );
  },
);

it('keeps the form that other releases send', () => {
  expect(sent(spread, [0, 5, 5])).toEqual({
    sketch: 'quantiles(0.01)',
    data: { bins: [0, 37708], counts: [1, 2], min: 0, max: 5 },
  });
  expect(sent(distinct, ['ada'])).toMatchInlineSnapshot(`
    {
      "data": [
        227777924,
      ],
      "sketch": "approxDistinct(128)",
    }
  `);
  expect(sent(distinct, 'abcdefghijklmnopqrstuvwxyz'.split(''))).toMatchInlineSnapshot(`
    {
      "data": "00000011000010011001000000000021000000000001000430020000001000000000003010300040000010000200000000000000025100001000000000001000",
      "sketch": "approxDistinct(128)",
    }
  `);
});

it('shares nothing with the accumulator', () => {
  for (const of of [distinct, spread].map(exportSketch)) {
    const accumulator = of.add(of.create(), 1);
    const exported = of.result(accumulator);
    of.add(accumulator, 200);
    expect(exported).toEqual(fold(of, [1]));
  }
});

const histogram = { bins: [1, 2], counts: [1, 1], min: 0, max: 1 };
const tokens = (data) => [distinct, { sketch: 'approxDistinct(128)', data }];
const bins = (changes) => [spread, { sketch: 'quantiles(0.01)', data: { ...histogram, ...changes } }];

it('takes the sound sketches that the unsound ones are made from', () => {
  for (const [of, report] of [tokens([65, 129]), tokens('1'.repeat(128)), bins({})])
    expect(() => fold(mergeSketches(itself, of), [report])).not.toThrow();
});

it.each([
  [distinct, undefined],
  [distinct, sent(approxDistinct(itself), [1])],
  [distinct, sent(spread, [1])],
  [spread, { sketch: 'quantiles(0.01)', data: null }],
  ...[[129, 65], [65, 65], [64], [63], [2 ** 30 + 1], ['65'], '1'.repeat(127), 'z'.repeat(128)].map(tokens),
  ...[{ bins: [2, 1] }, { bins: [1, 1e9] }, { min: null }, { min: 2 }].map(bins),
  ...[[1], [1, 0], [1, 0.5], [1, '1'], [1, 2 ** 53]].map((counts) => bins({ counts })),
])('refuses a sketch that is damaged, or of another kind or precision (%#)', (of, report) => {
  expect(() => fold(mergeSketches(itself, of), [report])).toThrow(
    expect.objectContaining({ code: 'INVALID_RESULT', message: expect.stringContaining('exportSketch') }),
  );
});

it.each([count(), combine({ distinct }), undefined])('refuses what is no sketch, when built (%#)', (of) => {
  expect(() => exportSketch(of)).toThrow('made by approxDistinct or quantiles');
  expect(() => mergeSketches(itself, of)).toThrow('made by approxDistinct or quantiles');
});
