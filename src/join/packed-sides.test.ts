import fc from 'fast-check';
import { Subject } from 'rxjs';
import { createJob, intervalJoin, keyBy, memoryStore, withWatermark } from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { expect, it, vi } from 'vitest';

const pair = (left, right) => [left, right];

/** Keeps each event until a rise of the watermark reaches the end of its interval. */
function model(steps, { lower, upper }) {
  const pairs = [];
  let held = [];
  let watermark = 0;
  for (const [id, { side, key, ahead, advance }] of steps.entries()) {
    const event = { id, side, key, ts: watermark + ahead };
    for (const other of held.toSorted((a, b) => a.ts - b.ts)) {
      const [left, right] = side === 'left' ? [event, other] : [other, event];
      if (
        other.key === key &&
        other.side !== side &&
        right.ts - left.ts >= lower &&
        right.ts - left.ts <= upper
      )
        pairs.push({ value: { key, value: [left.id, right.id] }, timestamp: Math.max(left.ts, right.ts) });
    }
    held.push(event);
    watermark += advance;
    if (advance > 0)
      held = held.filter((each) => each.ts + Math.max(each.side === 'left' ? upper : -lower, 0) > watermark);
  }
  return pairs;
}

it.each([
  ['few', 4, 60],
  ['many', 400, 400],
])(
  'pairs in order of time and arrival, also on the watermark, with %s events to a key',
  (_, reach, length) => {
    const step = fc.record({
      side: fc.constantFrom('left', 'right'),
      key: fc.constantFrom('a', 'a', 'a', 1),
      ahead: fc.nat(reach),
      advance: fc.nat(1),
    });
    const bounds = fc
      .tuple(fc.integer({ min: -5, max: 5 }), fc.nat(6))
      .map(([lower, span]) => ({ lower, upper: lower + span }));
    fc.assert(
      fc.property(fc.array(step, { minLength: length, maxLength: length }), bounds, (steps, interval) => {
        const inputs = { left: testInput(), right: testInput() };
        const output = record(inputs.left.event$.pipe(intervalJoin(inputs.right.event$, interval, pair)));
        let watermark = 0;
        const raise = (by) => (
          (watermark += by),
          Object.values(inputs).forEach((input) => input.watermark(watermark))
        );
        raise(0);
        for (const [id, { side, key, ahead, advance }] of steps.entries()) {
          inputs[side].push({ key, value: id }, watermark + ahead);
          raise(advance);
        }
        expect(output.events).toEqual(model(steps, interval));
      }),
      { numRuns: 6000 / length },
    );
  },
);

it('does not bring an expired event back when event time starts again, any more than a job does', async () => {
  vi.useFakeTimers();
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const job = createJob('test', { store: memoryStore() });
  const event$ = new Subject();
  const outputs = [event$, job.source('events', event$)].map((source$, inJob) => {
    const keyed$ = source$.pipe(
      withWatermark({ timestamp: ({ ts }) => 1.7e12 + ts, maxAhead: 100 }),
      keyBy(({ key }) => key),
    );
    const later = (left, right) => [left.ts, right.ts];
    return record(
      keyed$.pipe(intervalJoin(keyed$, { lower: 1, upper: 1000 }, later, inJob ? { id: 'j' } : {})),
    );
  });
  await job.ready;
  // The step back to 499 takes time on to 1501, which frees the event at 500 and not that at 900.
  for (const [key, ts] of [
    ['a', 500],
    ['a', 900],
    ['b', 1001],
    ['b', 499],
    ['a', 950],
  ]) {
    vi.setSystemTime(1.7e12 + ts);
    event$.next({ key, ts });
  }
  await job.close();
  const [alone, inJob] = outputs.map(({ values }) =>
    values.filter(({ key }) => key === 'a').map(({ value }) => value),
  );
  expect(alone).toEqual([
    [500, 900],
    [900, 950],
  ]);
  expect(alone).toEqual(inJob);
});
