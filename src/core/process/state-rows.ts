// The two ways in which a process function's state lies in a table. What handlers see is built on these.
import type { Key } from '../../common/keys.js';
import type { Index, Row, Table } from '../../state/backend.js';
import { indexOn } from '../../state/indexes.js';
import type { Expiry } from '../time/expiry.js';
import type { EntryMaps } from './entry-maps.js';
import type { HandlerScope } from './scope.js';

/** Where one state lives. */
export interface Place {
  table<K extends Key, V>(): Table<K, V>;
  readonly isBeyondHeap: boolean;
  /** Its rows' timers, if it has a time to live. */
  expiry<K extends Key>(onExpire: (rowKey: K) => void): Expiry<K> | undefined;
  /** Hears that the state has begun (1) or ceased (-1) to hold something for a key. */
  readonly onKey: (key: Key, change: 1 | -1) => void;
}

/** The rows of one state, for all keys. */
export interface StateRows {
  readonly keyCount: number;
  keys(): Iterable<Key>;
  has(key: Key): boolean;
  clear(key: Key): void;
}

/** One row for each key. */
export class KeyRows<V> implements StateRows {
  readonly table: Table<Key, V>;
  readonly #expiry: Expiry<Key> | undefined;
  readonly #onKey: Place['onKey'];

  constructor(place: Place) {
    this.table = place.table();
    this.#expiry = place.expiry((key) => this.clear(key));
    this.#onKey = place.onKey;
  }

  get keyCount(): number {
    return this.table.size;
  }

  *keys(): Iterable<Key> {
    for (const { key } of this.table.rows()) yield key;
  }

  has(key: Key): boolean {
    return this.table.row(key) !== undefined;
  }

  clear(key: Key): void {
    const { size } = this.table;
    this.table.delete(key);
    if (this.table.size === size) return;
    this.#expiry?.forget(key);
    this.#onKey(key, -1);
  }

  /** The key's row, which is deleted if its time is up for an event with this timestamp. */
  live(key: Key, timestamp: number): Row<Key, V> | undefined {
    if (this.#expiry?.isOver(key, this.#expiry.timeOf(timestamp))) this.clear(key);
    return this.table.row(key);
  }

  /** The key's row, unless its time is up. Changes nothing. */
  peek(key: Key): Row<Key, V> | undefined {
    return this.#expiry?.hasLapsed(key) ? undefined : this.table.row(key);
  }

  set(key: Key, value: V, timestamp: number): void {
    const { size } = this.table;
    this.table.set(key, value);
    if (this.table.size > size) this.#onKey(key, 1);
    this.#expiry?.renew(key, this.#expiry.timeOf(timestamp));
  }
}

/** `name` tells a key's entries apart: a map's own key, or an item's row number. */
export type StoredEntry<N = Key, V = unknown> = [key: Key, name: N, value: V];

export type EntryRow<N, V> = Row<number, StoredEntry<N, V>>;

const keyOf = (entry: StoredEntry<unknown>): Key => entry[0];

/** One row for each entry of each key, under a number that rises. */
export class EntryRows<N extends Key, V> implements StateRows {
  readonly table: Table<number, StoredEntry<N, V>>;
  /** The number of the next row, which is above all that are in use. */
  nextNumber: number;
  readonly byKey: Pick<Index<Key, unknown>, 'size' | 'keys' | 'count'>;
  /** Only for a map in the heap. */
  readonly maps: EntryMaps<EntryRow<N, V>> | undefined;
  /** With a time to live: finds the entries that are over for an event ahead of the watermark. */
  readonly #byEnd: Index<Key, EntryRow<N, V>> | undefined;
  #inOrder: Index<Key, EntryRow<N, V>> | undefined;
  readonly #expiry: Expiry<number> | undefined;
  readonly #onKey: Place['onKey'];
  /** What `liveKey` did last, and need not do again: whatever has been written since lives beyond that time. */
  #sweptKey: Key | undefined;
  #sweptAt = NaN;

  constructor(place: Place, maps?: EntryMaps<EntryRow<N, V>>) {
    const table = place.table<number, StoredEntry<N, V>>();
    const expiry = place.expiry((number: number) => this.delete(table.row(number) as EntryRow<N, V>));
    this.table = table;
    this.nextNumber = (table.lastKey() ?? -1) + 1;
    this.maps = maps;
    this.#byEnd = expiry && indexOn(table, 'end', keyOf, (_, number) => expiry.endOf(number));
    this.byKey = maps ?? this.#byEnd ?? this.inOrder();
    // In the heap, a map that is never gone through is spared this index. Elsewhere a late one would cost a scan.
    if (place.isBeyondHeap) this.inOrder();
    this.#expiry = expiry;
    this.#onKey = place.onKey;
  }

  get keyCount(): number {
    return this.byKey.size;
  }

  /** Each key's entries by number, which is the order of insertion. */
  inOrder(): Index<Key, EntryRow<N, V>> {
    return (this.#inOrder ??= indexOn(this.table, 'key', keyOf, (_, number) => number));
  }

  keys(): Iterable<Key> {
    return this.byKey.keys();
  }

  has(key: Key): boolean {
    return this.byKey.count(key) > 0;
  }

  clear(key: Key): void {
    if (this.maps) for (const row of this.maps.range(key)) this.delete(row);
    else for (let row; (row = (this.#byEnd ?? this.inOrder()).first(key));) this.delete(row);
  }

  /** The handler's key, once those of its entries are deleted whose time is up for the handler. */
  liveKey({ key, timestamp }: HandlerScope): Key {
    const expiry = this.#expiry;
    if (!expiry) return key;
    const time = expiry.timeOf(timestamp);
    if (key === this.#sweptKey && time === this.#sweptAt && Number.isFinite(time)) return key;
    this.#sweptKey = key;
    this.#sweptAt = time;
    for (let row; (row = this.#byEnd?.first(key)) && expiry.isOver(row.key, time);) this.delete(row);
    return key;
  }

  /** The key's entries, less those whose time is up. Changes nothing. */
  peek(key: Key): StoredEntry<N, V>[] {
    const rows = (this.maps ?? this.inOrder()).range(key).filter((row) => !this.#expiry?.hasLapsed(row.key));
    return rows.map(({ value }) => value);
  }

  add(entry: StoredEntry<N, V>, timestamp: number): EntryRow<N, V> {
    const number = this.nextNumber++;
    const { size } = this.byKey;
    this.#expiry?.renew(number, this.#expiry.timeOf(timestamp));
    const row = this.table.insert(number, entry);
    this.maps?.add(row);
    if (this.byKey.size > size) this.#onKey(entry[0], 1);
    return row;
  }

  update(row: EntryRow<N, V>, value: V, timestamp: number): void {
    row.value[2] = value;
    if (this.#expiry?.renew(row.key, this.#expiry.timeOf(timestamp))) this.table.move(row);
    else this.table.touch(row);
  }

  delete(row: EntryRow<N, V>): void {
    const { size } = this.byKey;
    this.table.delete(row.key);
    this.#expiry?.forget(row.key);
    this.maps?.delete(row);
    if (this.byKey.size < size) this.#onKey(row.value[0], -1);
  }

  /** An entry's value for a handler. */
  read(row: EntryRow<N, V>): V {
    const value = row.value[2];
    if (isMutable(value)) this.table.touch(row);
    return value;
  }
}

/** Whether a handler can change this value without telling us, so that reading it must count as writing it. */
export function isMutable(value: unknown): boolean {
  return typeof value === 'object' && value !== null;
}
