import fc from 'fast-check';
import { expect, it } from 'vitest';
import { layOut } from './layout.js';

it('gives each node a cell of its own, after and to the right of its inputs', () => {
  fc.assert(
    fc.property(fc.array(fc.array(fc.nat(), { maxLength: 3 }), { maxLength: 15 }), (picks) => {
      const nodes = picks.map((inputs, at) => ({
        name: `${at}`,
        inputs: at ? inputs.map((n) => `${n % at}`) : [],
      }));
      const places = layOut(nodes.toReversed());
      const order = [...places.keys()];
      expect(new Set([...places.values()].map(({ column, row }) => `${column} ${row}`)).size).toBe(
        nodes.length,
      );
      for (const { name, inputs } of nodes) {
        for (const input of inputs) {
          expect(places.get(input).column).toBeLessThan(places.get(name).column);
          expect(order.indexOf(input)).toBeLessThan(order.indexOf(name));
        }
      }
    }),
  );
});
