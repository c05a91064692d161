import { type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Engine } from '../../core/runtime/engine.js';
import type { Slices } from './slices.js';

export type SliceKeys = Required<Pick<Engine<never>, 'keys' | 'countKeys' | 'forget'>>;

/** Whether a backend of this capacity allows for holding something in memory for each row. */
export function fitInMemory({ tables }: Slices, capacity: number): boolean {
  return capacity === Infinity || [...tables.values()].reduce((rows, { size }) => rows + size, 0) <= capacity;
}

/** Lists, counts and erases the keys of slices, as a job needs. */
export function keysOf(slices: Slices, capacity: number): SliceKeys {
  const { tables } = slices;
  /** How many slices each key is in. It costs a look-up for each row, so it is kept only once a status has asked. */
  const counts = new Map<KeyId, number>();

  function* keys(): Iterable<Key> {
    for (const table of tables.values()) for (const { key } of table.rows()) yield key;
  }

  function count(key: Key, change: number): void {
    const id = keyId(key);
    const total = (counts.get(id) ?? 0) + change;
    if (total > 0) counts.set(id, total);
    else counts.delete(id);
    if (counts.size > capacity) slices.onRow = undefined;
  }

  return {
    keys,
    forget(key) {
      for (const table of tables.values()) table.delete(key);
      counts.delete(keyId(key));
    },
    countKeys() {
      if (slices.onRow) return counts.size;
      counts.clear();
      // Nothing stored says which keys two slices share. Where the rows do not fit, it is those of the fullest.
      if (!fitInMemory(slices, capacity))
        return [...tables.values()].reduce((most, { size }) => Math.max(most, size), 0);
      slices.onRow = count;
      for (const key of keys()) count(key, 1);
      return counts.size;
    },
  };
}
