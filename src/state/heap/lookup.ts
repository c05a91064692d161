import { KeyMap } from '../../common/key-map.js';
import { type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Lookup, Row } from '../backend.js';
import type { Entry, LinkedRow, View } from './entry.js';

interface LookupEntry extends Entry {
  readonly group: KeyId;
  readonly id: KeyId;
}

/** A look-up over a heap table: a map of maps. Like an index, it is built from the rows and never stored. */
export class HeapLookup<K, V, G extends Key> implements Lookup<G, Row<K, V>>, View<K, V> {
  declare readonly name: string;
  readonly #keyOf: (value: V, rowKey: K) => G;
  readonly #idOf: (value: V, rowKey: K) => KeyId;
  readonly #groups = new KeyMap<Map<KeyId, Row<K, V>>>();

  constructor(name: string, keyOf: (value: V, rowKey: K) => G, idOf: (value: V, rowKey: K) => KeyId) {
    this.name = name;
    this.#keyOf = keyOf;
    this.#idOf = idOf;
  }

  get size(): number {
    return this.#groups.size;
  }

  get(key: G, id: KeyId): Row<K, V> | undefined {
    return this.#groups.get(keyId(key))?.get(id);
  }

  range(key: G): Row<K, V>[] {
    return [...(this.#groups.get(keyId(key))?.values() ?? [])];
  }

  add(row: LinkedRow<K, V>): void {
    const group = keyId(this.#keyOf(row.value, row.key));
    const id = this.#idOf(row.value, row.key);
    const entry: LookupEntry = { view: this, next: row.entry, group, id };
    row.entry = entry;
    this.#groups.set(group, (this.#groups.get(group) ?? new Map<KeyId, Row<K, V>>()).set(id, row));
  }

  remove({ group, id }: LookupEntry): void {
    const rows = this.#groups.get(group);
    if (rows?.delete(id) && rows.size === 0) this.#groups.delete(group);
  }
}
