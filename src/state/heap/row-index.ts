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

/** The entries of one key. Many keys never have a second, and are spared a list. */
type Group<K, V> = IndexEntry<K, V> | SortedList<IndexEntry<K, V>, Position>;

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
  readonly #groups = new KeyMap<Group<K, V>>();
  #added = 0;

  constructor(name: string, keyOf: (value: V, rowKey: K) => Key, orderOf: (value: V, rowKey: K) => number) {
    this.name = name;
    this.#keyOf = keyOf;
    this.#orderOf = orderOf;
  }

  get size(): number {
    return this.#groups.size;
  }

  *keys(): Iterable<Key> {
    for (const group of this.#groups.values())
      yield (group instanceof SortedList ? (group.first as IndexEntry<K, V>) : group).key;
  }

  count(key: Key): number {
    const group = this.#groups.get(keyId(key));
    return group instanceof SortedList ? group.size : Number(!!group);
  }

  first(key: Key, from = -Infinity): Row<K, V> | undefined {
    const group = this.#groups.get(keyId(key));
    if (!(group instanceof SortedList)) return group && group.order >= from ? group.row : undefined;
    const first = group.first as IndexEntry<K, V>;
    return (first.order >= from ? first : group.find({ order: from, age: -1 }))?.row;
  }

  last(key: Key, to = Infinity): Row<K, V> | undefined {
    const group = this.#groups.get(keyId(key));
    if (!(group instanceof SortedList)) return group && group.order <= to ? group.row : undefined;
    const last = group.last as IndexEntry<K, V>;
    return (last.order <= to ? last : group.before({ order: to, age: Infinity }))?.row;
  }

  range(key: Key, from = -Infinity, to = Infinity): Row<K, V>[] {
    const group = this.#groups.get(keyId(key));
    if (!(group instanceof SortedList))
      return group && group.order >= from && group.order <= to ? [group.row] : [];
    const rows: Row<K, V>[] = [];
    group.find({ order: from, age: -1 }, ({ order, row }) => {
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
    const group = this.#groups.get(entry.id);
    if (group instanceof SortedList && group.size > 1) group.delete(entry);
    else this.#groups.delete(entry.id);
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
    const group = this.#groups.get(entry.id);
    if (group instanceof SortedList) return group.add(entry);
    if (!group) return this.#groups.set(entry.id, entry);
    const list = new SortedList<IndexEntry<K, V>, Position>(precedes);
    list.add(group);
    list.add(entry);
    this.#groups.set(entry.id, list);
  }
}
