import { KeyMap } from '../../common/key-map.js';
import { type Key, keyId } from '../../common/keys.js';
import type { Tables } from '../../state/backend.js';
import { indexOn } from '../../state/indexes.js';
import type { EntryRow, EntryRows } from './state-rows.js';

/** Finds an entry of a key's map by its name. */
export interface EntryFinder<N, V> {
  find(key: Key, name: N): EntryRow<N, V> | undefined;
  added(row: EntryRow<N, V>): void;
}

export function entryFinder<N extends Key, V>(rows: EntryRows<N, V>, state: Tables): EntryFinder<N, V> {
  if (state.capacity === Infinity) return cachingFinder(rows, state);
  // It reads only the entry that is asked for, so that a map may be larger than memory.
  const index = indexOn(rows.table, 'name', ([key, name]) => [key, name]);
  return { find: (key, name) => index.first([key, name]), added() {} };
}

/** Where all rows are in memory anyway, a map for each key spares every look-up the spelling of a pair. */
function cachingFinder<N extends Key, V>(rows: EntryRows<N, V>, state: Tables): EntryFinder<N, V> {
  const maps = state.cache<KeyMap<EntryRow<N, V>>>();
  rows.onDelete = ({ value: [key, name] }) => {
    const map = maps.get(keyId(key));
    map?.delete(keyId(name));
    if (map?.size === 0) maps.delete(keyId(key));
  };
  return {
    find(key, name) {
      let map = maps.get(keyId(key));
      if (!map && rows.has(key)) {
        maps.set(keyId(key), (map = new KeyMap()));
        for (const row of rows.byKey.range(key)) map.set(keyId(row.value[1]), row);
      }
      return map?.get(keyId(name));
    },
    added: (row) => maps.get(keyId(row.value[0]))?.set(keyId(row.value[1]), row),
  };
}
