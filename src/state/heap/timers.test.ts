import fc from 'fast-check';
import { expect, it } from 'vitest';
import { indexOn } from '../indexes.js';
import { HeapState } from './state.js';
import { HeapTimers } from './timers.js';

it('fires by time and then by age, through any moves, deletions and rebuilds, beside an index', () => {
  const step = fc.tuple(
    fc.constantFrom('set', 'set', 'set', 'delete', 'fire', 'rebuild'),
    fc.nat(15),
    fc.nat(8),
  );
  fc.assert(
    fc.property(fc.array(step, { maxLength: 120, size: 'max' }), (steps) => {
      const table = new HeapState().of('namespace').table('timers');
      const fired = [];
      let byParity;
      const build = () =>
        new HeapTimers(
          table,
          (key, time) => fired.push([key, time]),
          () => {},
        );
      const model = new Map();
      let timers = build();
      for (const [action, key, time] of steps) {
        const first = [...model].sort((a, b) => a[1] - b[1])[0];
        if (action === 'set') for (const each of [timers, model]) each.set(key, time);
        else if (action === 'delete') for (const each of [timers, model]) each.delete(key);
        else if (action === 'rebuild') timers = build();
        else {
          expect(timers.next()).toBe(first?.[1]);
          timers.fireNext();
          expect(fired.pop()).toEqual(first);
          model.delete(first?.[0]);
        }
        if (action === 'rebuild' || !byParity) byParity = indexOn(table, 'parity', (_, id) => id % 2);
        expect(byParity.count(0)).toBe([...model.keys()].filter((id) => id % 2 === 0).length);
        expect([timers.get(key), timers.size, table.size]).toEqual([model.get(key), model.size, model.size]);
      }
    }),
  );
});
