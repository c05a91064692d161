import type { Key, KeyId } from '../common/keys.js';
import type { Index, Lookup, Row, Table } from './backend.js';
import { checksumOf } from './checkpoint/chunk.js';
import { HeapIndex } from './heap/row-index.js';
import type { HeapTable } from './heap/table.js';

/**
 * Finds a table's rows by another key, and within that in an order; ties go by insertion. The backend keeps it up to
 * date through `insert`, `delete` and `move`. Declare it at each opening, always with the same functions, which
 * may read other rows. One that is declared later, or was not at the opening before, costs a scan.
 */
export function indexOn<K extends Key, V, G extends Key>(
  table: Table<K, V>,
  name: string,
  keyOf: (value: V, rowKey: K) => G,
  orderOf?: (value: V, rowKey: K) => number,
): Index<G, Row<K, V>> {
  if (table.index) return table.index(name, keyOf, orderOf);
  const index = (table as HeapTable<K, V>).attach(new HeapIndex(name, keyOf, orderOf ?? (() => 0)));
  return index as Index<Key, Row<K, V>> as Index<G, Row<K, V>>;
}

/** `Table.lookup` for a backend that has only indexes. */
export function lookupByIndex<K extends Key, V, G extends Key>(
  table: Table<K, V>,
  name: string,
  keyOf: (value: V, rowKey: K) => G,
  idOf: (value: V, rowKey: K) => KeyId,
): Lookup<G, Row<K, V>> {
  const index = indexOn(table, name, keyOf, (value, rowKey) => orderOf(idOf(value, rowKey)));
  return {
    get size() {
      return index.size;
    },
    get(key, id) {
      const order = orderOf(id);
      return index.range(key, order, order).find((row) => idOf(row.value, row.key) === id);
    },
    range: (key) => index.range(key),
  };
}

/** An index is ordered by numbers, so text is hashed. The order is stored, as a signed number. */
function orderOf(id: KeyId): number {
  return typeof id === 'string' ? checksumOf(id, 0) | 0 : Number(id);
}
