import fc from 'fast-check';
import { expect, it } from 'vitest';
import { assign, type Member } from './assignment.js';

const round = (members: Member[], partitions: number): Member[] =>
  [...assign(members, partitions)].map(([id, owned]) => ({ id, owned, generation: 1 }));

it('shares evenly within two rounds, takes only from those with too many, and hands over nothing that is held', () => {
  const owners = fc.array(fc.nat(8), { minLength: 1, maxLength: 20 });
  const property = fc.property(owners, fc.integer({ min: 1, max: 7 }), (ownerOf, size) => {
    const members = Array.from({ length: size }, (_, id) => ({
      id: `${id}`,
      owned: ownerOf.flatMap((owner, partition) => (owner === id ? partition : [])),
      generation: 0,
    }));
    const first = round(members, ownerOf.length);
    for (const { id, owned } of first)
      for (const partition of owned)
        expect(ownerOf[partition] >= size || `${ownerOf[partition]}` === id).toBe(true);

    const second = round(first, ownerOf.length);
    const shares = second.map(({ owned }) => owned.length);
    expect(second.flatMap(({ owned }) => owned).sort((a, b) => a - b)).toEqual([...ownerOf.keys()]);
    expect(Math.max(...shares) - Math.min(...shares)).toBeLessThanOrEqual(1);
    for (const { id, owned } of second) {
      const before = members[Number(id)].owned;
      expect(owned.filter((partition) => before.includes(partition))).toHaveLength(
        Math.min(before.length, owned.length),
      );
    }
  });
  fc.assert(property, { numRuns: 500 });
});

it('takes a partition from a member that has missed a generation', () => {
  const members = [
    { id: 'woken', owned: [0], generation: 1 },
    { id: 'heir', owned: [0], generation: 2 },
  ];
  expect(Object.fromEntries(assign(members, 1))).toEqual({ woken: [], heir: [0] });
});
