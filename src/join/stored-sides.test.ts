import { expect, it } from 'vitest';
import { HeapTables } from '../state/heap/tables.js';
import { StoredSides } from './stored-sides.js';
import { countsIn } from './waiting.js';

const waiting = (key, value) => ({ key, value, timestamp: 1, matched: false });

it('overwrites no event that a release without counts has added in place of one that expired', () => {
  const state = new HeapTables();
  Object.assign(countsIn(state).value, { events: 1, keys: 1, next: 1 });
  state.table('left').insert(1, waiting('a', 'kept'));
  const context = { state, timers: (name) => new Map(name === 'left expiry' ? [['a', 11]] : []) };

  const sides = new StoredSides(context, { left: 10, right: 10 }, () => {});
  sides.meet('left', waiting('b', 'new'), 0, 10);

  expect(Array.from(state.table('left').rows(), ({ value }) => value.value)).toEqual(['kept', 'new']);
});
