import { KeyMap } from '../../common/key-map.js';
import { type Key, type KeyId, keyId } from '../../common/keys.js';
import { SortedList } from '../../common/sorted-list.js';
import type { Index, Row } from '../backend.js';
import type { Entry, LinkedRow, View } from './entry.js';

interface Position {
  order: number;
  /** Breaks ties. A restore keeps the table's order, and so this one. */
  readonly age: number;
}

type List<K, V> = SortedList<IndexEntry<K, V>, Position>;

interface IndexEntry<K, V> extends Entry, Position {
  readonly row: Row<K, V>;
  key: Key;
  /** Of the key. An array's is slow to make, and the array may be changed before a `move`. */
  id: KeyId;
}

const precedes = (a: Position, b: Position): boolean =>
  a.order < b.order || (a.order === b.order && a.age < b.age);

/** An index of a heap table. It is not stored: the rows are all in memory, so it is built from them. */
export class HeapIndex<K, V> implements Index<Key, Row<K, V>>, View<K, V> {
  readonly name: string;
  readonly #keyOf: (value: V, rowKey: K) => Key;
  readonly #orderOf: (value: V, rowKey: K) => number;
  readonly #lists = new KeyMap<List<K, V>>();
  #added = 0;

  constructor(name: string, keyOf: (value: V, rowKey: K) => Key, orderOf: (value: V, rowKey: K) => number) {
    this.name = name;
    this.#keyOf = keyOf;
    this.#orderOf = orderOf;
  }

  get size(): number {
    return this.#lists.size;
  }

  *keys(): Iterable<Key> {
    for (const { first } of this.#lists.values()) yield (first as IndexEntry<K, V>).key;
  }

  count(key: Key): number {
    return this.#lists.get(keyId(key))?.size ?? 0;
  }

  first(key: Key, from = -Infinity): Row<K, V> | undefined {
    const list = this.#lists.get(keyId(key));
    const first = list?.first;
    return (first && first.order < from ? list.find({ order: from, age: -1 }) : first)?.row;
  }

  last(key: Key, to = Infinity): Row<K, V> | undefined {
    const list = this.#lists.get(keyId(key));
    const last = list?.last;
    return (last && last.order > to ? list.before({ order: to, age: Infinity }) : last)?.row;
  }

  range(key: Key, from = -Infinity, to = Infinity): Row<K, V>[] {
    const rows: Row<K, V>[] = [];
    this.#lists.get(keyId(key))?.find({ order: from, age: -1 }, ({ order, row }) => {
      if (order <= to) rows.push(row);
      return order > to;
    });
    return rows;
  }

  add(row: LinkedRow<K, V>): void {
    const key = this.#keyOf(row.value, row.key);
    const order = this.#orderOf(row.value, row.key);
    const entry = { view: this, next: row.entry, order, age: this.#added++, row, key, id: keyId(key) };
    row.entry = entry;
    this.#insert(entry);
  }

  remove(entry: IndexEntry<K, V>): void {
    const list = this.#lists.get(entry.id);
    if (list?.size === 1) this.#lists.delete(entry.id);
    else list?.delete(entry);
  }

  move(entry: IndexEntry<K, V>): void {
    const { row } = entry;
    const key = this.#keyOf(row.value, row.key);
    const order = this.#orderOf(row.value, row.key);
    const id = keyId(key);
    if (id === entry.id && order === entry.order) return;
    this.remove(entry);
    entry.key = key;
    entry.id = id;
    entry.order = order;
    this.#insert(entry);
  }

  #insert(entry: IndexEntry<K, V>): void {
    let list = this.#lists.get(entry.id);
    if (!list) this.#lists.set(entry.id, (list = new SortedList(precedes)));
    list.add(entry);
  }
}
