import fc from 'fast-check';
import { expect, it } from 'vitest';
import { indexOn } from '../indexes.js';
import { HeapState } from './state.js';

const GROUPS = ['a', 1, '1', ['a', 1]];
const bound = fc.option(fc.nat(6), { nil: undefined });
const step = fc.record({
  action: fc.constantFrom('put', 'put', 'put', 'put', 'delete', 'declare again'),
  id: fc.nat(20),
  group: fc.nat(GROUPS.length - 1),
  order: fc.oneof(fc.nat(6), fc.constantFrom(-Infinity, Infinity)),
  from: bound,
  to: bound,
});

const declare = (table) =>
  indexOn(
    table,
    'ordered',
    ({ group }) => structuredClone(GROUPS[group]),
    ({ order }) => order,
  );
const keysOf = (rows) => rows.map((row) => row?.key);

it('finds what a filter and a stable sort of the rows find, through any changes, in each of two indexes', () => {
  fc.assert(
    fc.property(fc.array(step, { maxLength: 80, size: 'max' }), (steps) => {
      const table = new HeapState().of('namespace').table('rows');
      let ordered = declare(table);
      const unordered = indexOn(table, 'unordered', ({ order }) => order);
      for (const { action, id, group, order, from, to } of steps) {
        const row = table.row(id);
        if (action === 'delete') table.delete(id);
        else if (action === 'declare again') ordered = declare(table);
        else if (!row) table.insert(id, { group, order });
        else {
          Object.assign(row.value, { group, order });
          table.move(row);
        }

        const rows = [...table.rows()];
        const own = rows
          .filter(({ value }) => value.group === group)
          .sort((a, b) => a.value.order - b.value.order || 0);
        const reachesFrom = ({ value }) => value.order >= (from ?? -Infinity);
        const isUpTo = ({ value }) => value.order <= (to ?? Infinity);
        const groups = new Set(rows.map(({ value }) => GROUPS[value.group]));
        const key = GROUPS[group];
        expect({
          range: keysOf(ordered.range(key, from, to)),
          ends: keysOf([ordered.first(key, from), ordered.last(key, to)]),
          counts: [ordered.count(key), ordered.size],
          keys: new Set(ordered.keys()),
          unordered: keysOf(unordered.range(order)),
        }).toEqual({
          range: keysOf(own.filter(reachesFrom).filter(isUpTo)),
          ends: keysOf([own.find(reachesFrom), own.findLast(isUpTo)]),
          counts: [own.length, groups.size],
          keys: groups,
          unordered: keysOf(rows.filter(({ value }) => value.order === order)),
        });
        expect(table.lastKey()).toBe(rows.at(-1)?.key);
      }
    }),
    { numRuns: 50 },
  );
});

it('does not bring back a deleted row that is moved', () => {
  const table = new HeapState().of('namespace').table('rows');
  const index = declare(table);
  const row = table.insert(1, { group: 0, order: 0 });
  table.delete(1);
  row.value.order = 1;
  table.move(row);

  expect(index.size).toBe(0);
});
