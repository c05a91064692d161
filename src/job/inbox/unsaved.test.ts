import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Unsaved } from './unsaved.js';

const add = fc.record({
  source: fc.constantFrom('a', 'a', 'a', 'b'),
  wait: fc.constantFrom(0, 0, 1),
  skip: fc.constantFrom(0, 0, 0, 1),
});
const remove = fc.record({ after: fc.nat(30), through: fc.record({ a: fc.nat(40), b: fc.nat(40) }) });

it('keeps what a plain list of the events keeps', () => {
  const steps = fc.array(fc.oneof({ arbitrary: add, weight: 8 }, remove), { maxLength: 60, size: 'max' });
  fc.assert(
    fc.property(steps, fc.nat(40), (steps, from) => {
      const unsaved = new Unsaved('me');
      let list = [];
      let [sequence, arrival] = [0, 0];
      for (const { source, wait, skip, after, through } of steps) {
        if (source) {
          list.push({
            sender: 'me',
            sequence: (sequence += 1 + skip),
            source,
            arrival: (arrival += wait),
            value: [sequence],
          });
          unsaved.add(source, sequence, arrival, [sequence]);
        } else {
          list = list.filter((event) => event.sequence <= after || event.sequence > through[event.source]);
          unsaved.remove(after, (id) => through[id]);
        }
      }
      expect(unsaved.size).toBe(list.length);
      expect(unsaved.events()).toEqual(list);
      expect(unsaved.events(from)).toEqual(list.filter((event) => event.sequence > from));
    }),
  );
});
