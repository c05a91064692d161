import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Timeline } from './timeline.js';

it('agrees with a sorted array, across many chunks', () => {
  const times = fc.array(fc.integer({ min: 0, max: 40 }), { minLength: 1500, maxLength: 3000 });
  fc.assert(
    fc.property(times, fc.nat(40), fc.nat(40), (list, from, span) => {
      const timeline = new Timeline();
      const items = list.map((time, order) => ({ time, order }));
      const isGone = ({ time, order }) => order % 3 === 0 || time < 15;
      for (const item of items) timeline.add(item);
      for (const item of items.filter(isGone)) timeline.delete(item);

      const kept = items.filter((item) => !isGone(item)).sort((a, b) => a.time - b.time);
      const visited = [];
      timeline.forEachBetween(from, from + span, (item) => visited.push(item));
      expect(timeline.first).toBe(kept[0]);
      expect(visited).toEqual(kept.filter(({ time }) => time >= from && time <= from + span));
    }),
    { numRuns: 15 },
  );
});
