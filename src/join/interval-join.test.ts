import fc from 'fast-check';
import { NEVER, of } from 'rxjs';
import { intervalJoin, keyBy, withWatermark } from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { expect, it } from 'vitest';
import { restartable } from '../../test/support/restartable.js';
import { strict } from '../../test/support/strict-backend.js';

const pair = (left, right) => `${left ?? '-'}+${right ?? '-'}`;
const byText = (a, b) => a.localeCompare(b);
const keyed = (...times) =>
  of(...times).pipe(
    withWatermark({ timestamp: (t) => t }),
    keyBy(() => 'k'),
  );

function bruteForce(events, { lower, upper, lowerExclusive, upperExclusive }, kind) {
  const [lefts, rights] = ['left', 'right'].map((name) => events.filter(({ side }) => side === name));
  const fits = (gap) =>
    (lowerExclusive ? gap > lower : gap >= lower) && (upperExclusive ? gap < upper : gap <= upper);
  const pairs = lefts.flatMap((a) =>
    rights.filter((b) => a.key === b.key && fits(b.ts - a.ts)).map((b) => [a, b]),
  );
  const alone = events.filter(
    (event) => [event.side, 'full'].includes(kind) && !pairs.flat().includes(event),
  );
  return [
    ...pairs.map(([a, b]) => pair(a.id, b.id)),
    ...alone.map(({ side, id }) => (side === 'left' ? pair(id) : pair(undefined, id))),
  ];
}

const step = fc.record({
  side: fc.constantFrom('left', 'right'),
  key: fc.constantFrom('a', '__proto__'),
  ahead: fc.integer({ min: 1, max: 8 }),
  advance: fc.nat(3),
  restarts: fc.boolean(),
});
const anyBounds = fc
  .tuple(fc.integer({ min: -5, max: 5 }), fc.nat(6), fc.boolean(), fc.boolean())
  .map(([lower, span, lowerExclusive, upperExclusive]) => ({
    lower,
    upper: lower + span,
    lowerExclusive,
    upperExclusive,
  }));

const joining = (bounds, kind) => (left$, right$) =>
  left$.pipe(intervalJoin(right$, bounds, pair, { kind, id: 'j' }));

async function run(steps, bounds, kind, mayRestart) {
  const running = await restartable(joining(bounds, kind));
  const watermarks = { left: 0, right: 0 };
  const events = [];
  for (const [id, { side, key, ahead, advance, restarts }] of steps.entries()) {
    events.push({ id, side, key, ts: watermarks[side] + ahead });
    running[side].push({ key, value: id }, watermarks[side] + ahead);
    running[side].watermark((watermarks[side] += advance));
    if (restarts && mayRestart) await running.restart();
  }
  running.left.end();
  running.right.end();
  await running.job.close();
  return { events, results: running.events };
}

it.each(['inner', 'left', 'right', 'full'])(
  'gives the %s join, in the same order after restarts',
  async (kind) => {
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 20 }), anyBounds, async (steps, bounds) => {
        const { events, results } = await run(steps, bounds, kind, true);
        expect(results.map(({ value }) => value.value).sort(byText)).toEqual(
          bruteForce(events, bounds, kind).sort(byText),
        );
        expect(results).toEqual((await run(steps, bounds, kind, false)).results);
      }),
      { numRuns: 8 },
    );
  },
);

it('emits an event without a partner when the watermark reaches the end of its interval, stamped with that', () => {
  const [left, right] = [testInput(), testInput()];
  const late = [];
  const options = { kind: 'left', onLate: (...given) => late.push(given) };
  const output = record(left.event$.pipe(intervalJoin(right.event$, { lower: 0, upper: 10 }, pair, options)));
  left.push({ key: 'k', value: 'order' }, 5);
  left.end();
  right.watermark(14);
  right.push({ key: 'k', value: 'payment' }, 13);
  expect([output.events, late]).toEqual([[], [[{ key: 'k', value: 'payment' }, 'right']]]);
  right.watermark(15);
  expect(output.events).toEqual([{ value: { key: 'k', value: 'order+-' }, timestamp: 15 }]);
});

it('joins a synchronous stream with itself', () => {
  const time$ = keyed(1, 2, 5);
  const output = record(time$.pipe(intervalJoin(time$, { lower: 0, upper: 3, lowerExclusive: true }, pair)));
  expect(output.values.map(({ value }) => value)).toEqual(['1+2', '2+5']);
  expect(output.completed).toBe(true);
});

it('passes on what the join function throws', () => {
  const error = new Error('mine');
  const fail = () => {
    throw error;
  };
  expect(record(keyed(1).pipe(intervalJoin(keyed(1), { lower: 0, upper: 0 }, fail))).error).toBe(error);
});

it('needs keys and time on both sides', () => {
  const errorOf = (right$) =>
    record(keyed().pipe(intervalJoin(right$, { lower: 0, upper: 0 }, pair))).error.code;
  expect(errorOf(of({ key: 'k', value: 1 }))).toBe('NO_TIME');
  expect(errorOf(of(1).pipe(withWatermark({ timestamp: (t) => t })))).toBe('INVALID_KEY');
});

it.each([
  [/lower must be at most upper/, { lower: '1s', upper: 999 }],
  [/upper must be a duration/, { lower: 0 }],
  [/"exclusive"/, { lower: 0, upper: 1, exclusive: true }],
  [/kind must be one of/, { lower: 0, upper: 1 }, { kind: 'outer' }],
])('throws %s when it is built', (message, bounds, options = {}) => {
  expect(() => intervalJoin(NEVER, bounds, pair, options)).toThrow(message);
});

it.runIf(strict.isOn)('reads as much to restart and join an event with 300 keys as with 3', async () => {
  async function readsWith(keys) {
    const running = await restartable(joining({ lower: 0, upper: 10 }, 'inner'));
    for (let key = 0; key < keys; key++) running.left.push({ key, value: 'order' }, 5);
    const before = strict.reads;
    await running.restart();
    running.right.push({ key: 1, value: 'payment' }, 6);
    expect(running.values).toEqual([{ key: 1, value: 'order+payment' }]);
    expect((await running.status()).operators.j.keys).toBe(keys);
    await running.job.close();
    return strict.reads - before;
  }
  expect(await readsWith(300)).toBe(await readsWith(3));
});

it('forgets a key as if it had never had an event, and lists and counts the others', async () => {
  const steps = fc.array(step, { minLength: 10 });
  await fc.assert(
    fc.asyncProperty(steps, steps, anyBounds, async (before, after, bounds) => {
      async function resultsAfter(isSent) {
        const running = await restartable(joining(bounds, 'full'));
        const keys = async () => [
          running.job.keys('j').sort(byText),
          (await running.status()).operators.j.keys,
        ];
        const held = [];
        let watermark = 0;
        function play({ side, key, ahead, advance }, id) {
          if (isSent(key) || id >= before.length) {
            running[side].push({ key, value: id }, watermark + ahead);
            const reach =
              side === 'left' ? bounds.upper - bounds.upperExclusive : -bounds.lower - bounds.lowerExclusive;
            held.push({ key, until: watermark + ahead + Math.max(reach, 0) });
          }
          watermark += advance;
          for (const input of [running.left, running.right]) input.watermark(watermark);
        }
        before.forEach(play);
        const waiting = [
          ...new Set(held.filter(({ until }) => until > watermark).map(({ key }) => key)),
        ].sort(byText);
        expect(await keys()).toEqual([waiting, waiting.length]);

        await running.job.forget('a');
        await running.restart();
        const others = waiting.filter((key) => key !== 'a');
        expect(await keys()).toEqual([others, others.length]);
        after.forEach((each, index) => play(each, before.length + index));
        await running.job.close();
        return running.output.events;
      }
      expect(await resultsAfter(() => true)).toEqual(await resultsAfter((key) => key !== 'a'));
    }),
    { numRuns: 15 },
  );
});
