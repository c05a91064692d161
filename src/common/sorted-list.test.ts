import fc from 'fast-check';
import { expect, it } from 'vitest';
import { SortedList } from './sorted-list.js';

it('agrees with a sorted array, across many chunks', () => {
  const numbers = fc.uniqueArray(fc.nat(9999), { minLength: 0, maxLength: 3000, size: 'max' });
  fc.assert(
    fc.property(numbers, fc.nat(9999), (items, cut) => {
      const list = new SortedList((a, b) => a < b);
      const isGone = (item) => item % 3 === 0 || item < cut;
      for (const item of items) list.add(item);
      for (const item of items.filter(isGone)) list.delete(item);

      const kept = items.filter((item) => !isGone(item)).sort((a, b) => a - b);
      const visited = [];
      list.find(-1, (item) => void visited.push(item));
      expect([list.size, list.first, list.last, visited]).toEqual([kept.length, kept[0], kept.at(-1), kept]);
      expect(kept.map((item) => list.before(item))).toEqual(kept.map((_, at) => kept[at - 1]));
      expect(kept.map((item) => list.find(item + 0.5))).toEqual(kept.map((_, at) => kept[at + 1]));
    }),
    { numRuns: 20 },
  );
});
