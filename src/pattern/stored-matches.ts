import type { Key } from '../common/keys.js';
import type { Context } from '../core/runtime/engine.js';
import type { Index, Row, Table } from '../state/backend.js';
import { indexOn } from '../state/indexes.js';
import type { Keeper, Kept } from './keeper.js';
import { KeyMatches } from './key-matches.js';
import { branchRow, type EventRow, eventRow, MatchRows, stepRow } from './match-rows.js';
import type { Arrival } from './trail.js';

function inTable<T extends { id: number }, V>(table: Table<number, V>, toRow: (item: T) => V): Kept<T> {
  return {
    get size() {
      return table.size;
    },
    add: (item) => void table.insert(item.id, toRow(item)),
    change: (item) => void table.set(item.id, toRow(item)),
    delete: ({ id }) => table.delete(id),
  };
}

/** Beyond the heap. A key's rows are linked up when it is needed, and stay so for as long as the cache keeps them. */
export function storedMatches(context: Context<never>, onDue: (event: Arrival) => void): Keeper {
  const rows = new MatchRows(context.state);
  const branchesByKey = indexOn(rows.branches, 'key', (branch) => rows.keyOf(branch));
  const queue = context.timers('queue', 'event', (id: number) => onDue(rows.arrival(id, 1)));
  /** Built when a key is first forgotten. */
  let eventsByKey: Index<Key, Row<number, EventRow>> | undefined;

  return {
    lastId: rows.lastId(),
    events: inTable(rows.events, eventRow),
    steps: inTable(rows.steps, stepRow),
    branches: inTable(rows.branches, branchRow),
    linked: context.state.cache(),
    load(key) {
      if (branchesByKey.count(key) === 0) return undefined;
      const matches = new KeyMatches(key);
      rows.link(branchesByKey.range(key), () => matches);
      return matches;
    },
    wait: ({ id, timestamp }) => queue.set(id, timestamp),
    dropWaiting(key) {
      eventsByKey ??= indexOn(rows.events, 'key', (event) => event.key);
      for (const { key: id } of eventsByKey.range(key)) {
        rows.events.delete(id);
        queue.delete(id);
      }
    },
    countKeys: () => branchesByKey.size,
    matchingKeys: () => branchesByKey.keys(),
    *eventKeys() {
      for (const { value } of rows.events.rows()) yield value.key;
    },
  };
}
