import { KeyMap } from '../../common/key-map.js';
import { type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Lookup, Row, Table, TableName } from '../backend.js';
import type { LinkedRow, View } from './entry.js';
import { HeapLookup } from './lookup.js';

/** Keyed state in insertion order. It lives in memory alone, and so need not know what has changed. */
export class HeapTable<K extends Key = Key, V = unknown> implements Table<K, V> {
  declare readonly name: TableName;
  readonly #rows = new KeyMap<LinkedRow<K, V>>();
  views: View<K, V>[] | undefined;

  constructor(name: TableName) {
    this.name = name;
  }

  get size(): number {
    return this.#rows.size;
  }

  row(key: K, id = keyId(key)): LinkedRow<K, V> | undefined {
    return this.#rows.get(id);
  }

  rows(): IterableIterator<Row<K, V>> {
    return this.#rows.values();
  }

  lastKey(): K | undefined {
    let key;
    for ({ key } of this.#rows.values());
    return key;
  }

  get(key: K): V | undefined {
    return this.row(key)?.value;
  }

  set(key: K, value: V): Row<K, V> {
    const id = keyId(key);
    const row = this.row(key, id);
    if (!row) return this.insert(key, value, id);
    this.update(row, value);
    return row;
  }

  insert(key: K, value: V, id = keyId(key)): Row<K, V> {
    return this.add({ value, key, entry: undefined }, id);
  }

  update(row: Row<K, V>, value: V): void {
    (row as LinkedRow<K, V>).value = value;
  }

  touch(_row: Row<K, V>): void {}

  delete(key: K, id = keyId(key)): void {
    const row = this.views && this.#rows.get(id);
    this.#rows.delete(id);
    for (; row?.entry; row.entry = row.entry.next) row.entry.view.remove(row.entry);
  }

  map(change: (value: V, key: K) => V): void {
    for (const row of this.#rows.values()) this.update(row, change(row.value, row.key));
  }

  lookup<G extends Key>(
    name: string,
    keyOf: (value: V, rowKey: K) => G,
    idOf: (value: V, rowKey: K) => KeyId,
  ): Lookup<G, Row<K, V>> {
    return this.attach(new HeapLookup(name, keyOf, idOf));
  }

  attach<A extends View<K, V>>(view: A): A {
    for (const row of this.#rows.values()) view.add(row);
    (this.views ??= []).push(view);
    return view;
  }

  move(row: Row<K, V>): void {
    this.touch(row);
    for (let { entry } = row as LinkedRow<K, V>; entry; entry = entry.next) entry.view.move?.(entry);
  }

  protected add<R extends LinkedRow<K, V>>(row: R, id: KeyId): R {
    this.#rows.set(id, row);
    if (this.views) for (const view of this.views) view.add(row, id);
    return row;
  }
}
