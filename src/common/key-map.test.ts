import fc from 'fast-check';
import { expect, it } from 'vitest';
import { KeyMap } from './key-map.js';

const run = fc.record({ from: fc.nat(1500), length: fc.oneof(fc.nat(3), fc.nat(900)) });
const step = fc.tuple(fc.constantFrom('set', 'set', 'delete', 'churn', 'read on', 'list'), run);

/** A large map with a key that keeps coming back. */
const BUSY = [
  ['set', { from: 0, length: 600 }],
  ['churn', { from: 0, length: 10 }],
];

it('does what a Map does, also to an iterator that is under way', () => {
  fc.assert(
    fc.property(fc.array(step, { maxLength: 30, size: 'max' }), (steps) => {
      const [ours, model] = [new KeyMap(), new Map()].map((map) => {
        const cursor = map.values();
        return [...BUSY, ...steps].map(([what, { from, length }], value) => {
          const keys = Array.from({ length }, (_, index) => from + index);
          if (what === 'list') return [...map.values()].join();
          if (what === 'read on') return keys.map(() => cursor.next().value).join();
          for (const key of keys) {
            const target = what === 'churn' ? from : key;
            if (what !== 'set') map.delete(target);
            if (what !== 'delete') map.set(target, `${target} at ${value}`);
          }
          return `${map.size}: ${keys.map((key) => [map.get(key), map.get(key + length)]).join()}`;
        });
      });
      expect(ours).toEqual(model);
    }),
  );
});
