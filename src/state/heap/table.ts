import { KeyMap } from '../../common/key-map.js';
import { type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Index, Lists, Row, Table, TableName } from '../backend.js';
import { type LinkedRow, type View, without } from './entry.js';
import { HeapIndex } from './row-index.js';

/** A row with what the checkpoint log knows about it. */
export interface TrackedRow<K = Key, V = unknown> extends LinkedRow<K, V> {
  value: V;
  /** Against the last checkpoint. */
  status: 'saved' | 'changed' | 'deleted';
  /** Its size in the store; 0 if it has never been written. */
  bytes: number;
  /** How many items of its list are in the store, or of the list in each of its slots. */
  savedItems: number | number[];
}

/** Told when a table first differs from the last checkpoint. */
export interface Tracker {
  changed(table: HeapTable): void;
  dropped(table: HeapTable): void;
}

/** Keyed state in insertion order, which a restore keeps. It knows what changed since the last checkpoint. */
export class HeapTable<K extends Key = Key, V = unknown> implements Table<K, V> {
  readonly namespace: string;
  readonly name: TableName;
  lists: Lists = false;
  /** The size of its rows in the store. */
  bytes = 0;
  /** Whether the store knows of it. */
  stored = false;
  /** Some may have been deleted since. */
  changedRows: TrackedRow<K, V>[] = [];
  readonly deletedKeys: K[] = [];
  readonly #rows = new KeyMap<TrackedRow<K, V>>();
  readonly #tracker: Tracker | undefined;
  #views: View<K, V>[] | undefined;

  constructor(namespace: string, name: TableName, tracker?: Tracker) {
    this.namespace = namespace;
    this.name = name;
    this.#tracker = tracker;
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
    // Without checkpoints a row can be smaller, and with more of them in the cache an event takes 5% less time.
    const row = (
      this.#tracker
        ? { value, key, entry: undefined, status: 'changed', bytes: 0, savedItems: 0 }
        : { value, key, entry: undefined }
    ) as TrackedRow<K, V>;
    this.#rows.set(id, row);
    this.#track(row);
    if (this.#views) for (const view of this.#views) view.add(row, id);
    return row;
  }

  update(row: Row<K, V>, value: V): void {
    const tracked = row as TrackedRow<K, V>;
    if (this.lists && tracked.value !== value) tracked.savedItems = 0;
    tracked.value = value;
    this.touch(row);
  }

  touch(row: Row<K, V>): void {
    const tracked = row as TrackedRow<K, V>;
    if (!this.#tracker || tracked.status !== 'saved') return;
    tracked.status = 'changed';
    this.#track(tracked);
  }

  delete(key: K, id = keyId(key)): void {
    if (!this.#tracker && !this.#views) return this.#rows.delete(id);
    const row = this.#remove(id);
    if (!row || !this.#tracker) return;
    row.status = 'deleted';
    if (this.changedRows.length > 2 * this.size) {
      this.changedRows = this.changedRows.filter(({ status }) => status !== 'deleted');
    }
    if (row.bytes === 0) return;
    this.deletedKeys.push(key);
    this.#tracker.changed(this);
  }

  map(change: (value: V, key: K) => V): void {
    for (const row of this.#rows.values()) {
      row.savedItems = 0;
      this.update(row, change(row.value, row.key));
    }
  }

  index<G extends Key>(
    name: string,
    keyOf: (value: V, rowKey: K) => G,
    orderOf: (value: V, rowKey: K) => number = () => 0,
  ): Index<G, Row<K, V>> {
    const index = new HeapIndex(name, keyOf, orderOf);
    this.attach(index);
    return index as Index<Key, Row<K, V>> as Index<G, Row<K, V>>;
  }

  /** It replaces a view of the same name, as when an operator is opened again on the same table. */
  attach(view: View<K, V>): void {
    for (const row of this.#rows.values()) {
      row.entry = without(row.entry, view.name);
      view.add(row);
    }
    this.#views = [...(this.#views ?? []).filter(({ name }) => name !== view.name), view];
  }

  move(row: Row<K, V>): void {
    this.touch(row);
    for (let { entry } = row as LinkedRow<K, V>; entry; entry = entry.next) entry.view.move?.(entry);
  }

  /** Sets a row to what the store holds, which is no change. */
  load(key: K, value: V, bytes: number): TrackedRow<K, V> {
    const id = keyId(key);
    const savedItems = Array.isArray(value) ? value.length : 0;
    const row: TrackedRow<K, V> = { value, key, entry: undefined, status: 'saved', bytes, savedItems };
    this.bytes += bytes - (this.#rows.get(id)?.bytes ?? 0);
    this.#rows.set(id, row);
    return row;
  }

  /** Removes a row that the store no longer holds, which is no change. */
  unload(key: K): void {
    this.#remove(keyId(key));
  }

  #remove(id: KeyId): TrackedRow<K, V> | undefined {
    const row = this.#rows.get(id);
    if (!row) return undefined;
    this.#rows.delete(id);
    if (this.#tracker) this.bytes -= row.bytes;
    for (; row.entry; row.entry = row.entry.next) row.entry.view.remove(row.entry);
    return row;
  }

  #track(row: TrackedRow<K, V>): void {
    if (this.#tracker && this.changedRows.push(row) === 1) this.#tracker.changed(this);
  }
}
