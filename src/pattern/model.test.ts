// Compares the engine with a search that tries every way through each key's sorted events.
import fc from 'fast-check';
import { keyBy, matchPattern } from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { expect, it } from 'vitest';

const links = fc.constantFrom('next', 'followedBy', 'followedByAny');
const stages = fc.record({
  link: links,
  innerLink: links,
  values: fc.subarray([0, 1, 2], { minLength: 1 }),
  /** The value must also be at least that of the match's previous event, which only a look back can tell. */
  rises: fc.boolean(),
  times: fc.constantFrom([1, 1], [1, 1], [2, 2], [1, 3], [2, Infinity]),
  optional: fc.boolean(),
});
const events = fc.record({ key: fc.constantFrom(1, '1'), ts: fc.nat(12), value: fc.nat(2) });

const byText = (a, b) => a.localeCompare(b);

const fits = (stage, event, previous) =>
  stage.values.includes(event.value) && !(stage.rises && previous?.value > event.value);

/** Every match that goes on from `taken`, a list of `{ stage, event }`, with the events in `rest`. */
function* search(pattern, within, taken, rest) {
  const { stage: at = -1, event: previous } = taken.at(-1) ?? {};
  const count = taken.filter(({ stage }) => stage === at).length;
  const [least, most] = pattern[at]?.times ?? [0, 0];
  const canSkipTo = (end) => count >= least && pattern.slice(at + 1, end).every(({ optional }) => optional);
  if (previous && canSkipTo(pattern.length)) yield taken;
  for (const [index, stage] of pattern.entries()) {
    if (!(index === at ? count < most : index > at && canSkipTo(index))) continue;
    const link = !previous ? 'followedByAny' : index === at ? stage.innerLink : stage.link;
    const candidates = (link === 'next' ? rest.slice(0, 1) : rest).filter((e) => fits(stage, e, previous));
    for (const event of link === 'followedBy' ? candidates.slice(0, 1) : candidates) {
      if (previous && event.ts - taken[0].event.ts >= within) continue;
      yield* search(
        pattern,
        within,
        [...taken, { stage: index, event }],
        rest.slice(rest.indexOf(event) + 1),
      );
    }
  }
}

function addStage(built, stage, index) {
  const {
    link,
    innerLink,
    times: [least, most],
    optional,
  } = stage;
  const names = Array.from({ length: index + 1 }, (_, before) => String(before));
  const previous = (soFar) => names.map((name) => soFar.last(name)).findLast(Boolean);
  const where = (event, soFar) => fits(stage, event, stage.rises ? previous(soFar) : undefined);
  let next = built[index === 0 ? 'begin' : link](String(index), where);
  next = most === Infinity ? next.timesOrMore(least) : next.times(least, most);
  if (innerLink === 'next') next = next.consecutive();
  if (innerLink === 'followedByAny') next = next.allowCombinations();
  return optional ? next.optional() : next;
}

it('finds the matches of an exhaustive search, whatever the disorder', () => {
  const patterns = fc.array(stages, { minLength: 1, maxLength: 3 });
  const inputs = fc.array(events, { minLength: 6, maxLength: 12 });
  let total = 0;
  fc.assert(
    fc.property(patterns, fc.integer({ min: 1, max: 12 }), inputs, (pattern, within, list) => {
      const arrivals = list.map((event, id) => ({ ...event, id }));
      const input = testInput();
      const output = record(
        input.event$.pipe(
          keyBy(({ key }) => key),
          matchPattern((p) => pattern.reduce(addStage, p).within(within)),
        ),
      );
      for (const event of arrivals) {
        input.push(event, event.ts);
        input.watermark(Math.min(99, ...arrivals.slice(event.id + 1).map(({ ts }) => ts)) - 1);
      }

      const sorted = arrivals.toSorted((a, b) => a.ts - b.ts);
      const expected = [1, '1']
        .flatMap((key) => [
          ...search(
            pattern,
            within,
            [],
            sorted.filter((event) => event.key === key),
          ),
        ])
        .map((taken) => taken.map(({ stage, event }) => `${stage}:${event.id}`).join());
      const actual = output.values.map(({ value }) =>
        Object.entries(value)
          .flatMap(([stage, taken]) => taken.map(({ id }) => `${stage}:${id}`))
          .join(),
      );
      expect(output.error).toBeUndefined();
      expect(actual.toSorted(byText)).toEqual(expected.toSorted(byText));
      total += expected.length;
    }),
    { numRuns: 400 },
  );
  expect(total).toBeGreaterThan(1000);
});
