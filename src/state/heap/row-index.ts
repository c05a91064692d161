import { KeyMap } from '../../common/key-map.js';
import { type Key, type KeyId, keyId } from '../../common/keys.js';
import { SortedList } from '../../common/sorted-list.js';
import type { Index, Row } from '../backend.js';

interface Position {
  readonly order: number;
  /** Breaks ties. A restore keeps the table's order, and so this one. */
  readonly age: number;
}

interface Entry<G, R> extends Position {
  readonly row: R;
  readonly key: G;
  readonly id: KeyId;
}

const precedes = (a: Position, b: Position): boolean =>
  a.order < b.order || (a.order === b.order && a.age < b.age);

/** An index of a heap table. It is not stored: the rows are all in memory, so it is built from them. */
export class HeapIndex<G extends Key, K, V> implements Index<G, Row<K, V>> {
  readonly #keyOf: (value: V, rowKey: K) => G;
  readonly #orderOf: ((value: V, rowKey: K) => number) | undefined;
  readonly #lists = new KeyMap<SortedList<Entry<G, Row<K, V>>, Position>>();
  readonly #entries = new Map<Row<K, V>, Entry<G, Row<K, V>>>();
  #added = 0;

  constructor(keyOf: (value: V, rowKey: K) => G, orderOf?: (value: V, rowKey: K) => number) {
    this.#keyOf = keyOf;
    this.#orderOf = orderOf;
  }

  get size(): number {
    return this.#lists.size;
  }

  *keys(): Iterable<G> {
    for (const { first } of this.#lists.values()) if (first) yield first.key;
  }

  count(key: G): number {
    return this.#lists.get(keyId(key))?.size ?? 0;
  }

  first(key: G, from?: number): Row<K, V> | undefined {
    const list = this.#lists.get(keyId(key));
    return (from === undefined ? list?.first : list?.find({ order: from, age: -1 }))?.row;
  }

  last(key: G, to?: number): Row<K, V> | undefined {
    const list = this.#lists.get(keyId(key));
    return (to === undefined ? list?.last : list?.before({ order: to, age: Infinity }))?.row;
  }

  range(key: G, from = -Infinity, to = Infinity): Row<K, V>[] {
    const rows: Row<K, V>[] = [];
    this.#lists.get(keyId(key))?.find({ order: from, age: -1 }, ({ order, row }) => {
      if (order <= to) rows.push(row);
      return order > to;
    });
    return rows;
  }

  add(row: Row<K, V>, age = this.#added++): void {
    const key = this.#keyOf(row.value, row.key);
    const entry = { order: this.#orderOf?.(row.value, row.key) ?? 0, age, row, key, id: keyId(key) };
    let list = this.#lists.get(entry.id);
    if (!list) this.#lists.set(entry.id, (list = new SortedList(precedes)));
    list.add(entry);
    this.#entries.set(row, entry);
  }

  /** Returns the row's age, to add it again with. */
  remove(row: Row<K, V>): number {
    const entry = this.#entries.get(row) as Entry<G, Row<K, V>>;
    const list = this.#lists.get(entry.id);
    this.#entries.delete(row);
    if (list?.size === 1) this.#lists.delete(entry.id);
    else list?.delete(entry);
    return entry.age;
  }
}
