import fc from 'fast-check';
import { expect, it } from 'vitest';
import { fold, foldList, put } from './tree.js';

/** Shows the order and the nesting of its merges, on which a floating-point sum depends. */
const spelling = { create: () => '0', merge: (a, b) => `(${a} + ${b})` };

const time = fc.oneof(
  fc.integer({ min: -40, max: 40 }),
  fc.integer({ min: 2 ** 32 - 40, max: 2 ** 32 + 40 }),
  fc.maxSafeInteger().map((number) => Math.trunc(number / 2)),
);

it('merges a list of buckets exactly as it merges their tree', () => {
  fc.assert(
    fc.property(fc.uniqueArray(time, { maxLength: 30, size: 'max' }), time, time, (starts, after, upTo) => {
      const tree = starts.reduce((all, start) => put(all, start, `${start}`), undefined);
      const sorted = starts.toSorted((a, b) => a - b);
      const counted = sorted.filter((start) => start > after && start <= upTo);
      const slots = sorted.flatMap((start) => [start, 'other', `${start}`]);
      const merged = foldList({ slots, width: 3, field: 2 }, after, upTo, spelling);
      expect(merged).toBe(fold(tree, after, upTo, spelling, '0'));
      expect(merged.match(/-?[1-9]\d*/g) ?? []).toEqual(counted.filter(Boolean).map(String));
    }),
    { numRuns: 300 },
  );
});
