import { KeyMap } from '../../common/key-map.js';
import { invalidKey, isKey, type Key, keyId } from '../../common/keys.js';
import type { Row, Table } from '../../state/backend.js';
import type { Expiry } from '../time/expiry.js';
import {
  Declaration,
  expiryTable,
  isMutable,
  openExpiry,
  type Place,
  type StateDeclaration,
  type StoredEntry,
  ttlOf,
  type TtlOptions,
} from './declaration.js';
import type { HandlerScope } from './scope.js';
import { Timeline } from './timeline.js';

/** A map for the current key, in order of insertion. Its keys are compared by value. */
export interface MapState<K extends Key, V> extends Iterable<[K, V]> {
  readonly size: number;
  /** An object may be changed in place, here and in `values` and `entries`. */
  get(key: K): V | undefined;
  has(key: K): boolean;
  set(key: K, value: V): void;
  /** Says whether there was such an entry. */
  delete(key: K): boolean;
  clear(): void;
  keys(): IterableIterator<K>;
  values(): IterableIterator<V>;
  entries(): IterableIterator<[K, V]>;
}

/**
 * Declares a map for each key. A checkpoint writes only the entries that changed.
 * With a `ttl`, an entry that is set at `t` lives during `[t, t + ttl)`.
 *
 * @example
 * ```ts
 * const state = { viewsByPage: mapState<string, number>({ ttl: '1h' }) };
 * ```
 */
export function mapState<K extends Key, V>(options: TtlOptions = {}): StateDeclaration<MapState<K, V>> {
  return new Declaration('map', ttlOf('mapState', options), (place) => new Entries<K, V>(place));
}

interface Entry<K, V> {
  readonly row: Row<number, StoredEntry<K, V>>;
  /** When its TTL timer is due. */
  time: number;
  readonly order: number;
}

/** The entries of one key. */
interface Group<K, V> {
  readonly entries: KeyMap<Entry<K, V>>;
  /** With a TTL, finds the entries that are over for an event which is ahead of the watermark. */
  readonly byExpiry: Timeline<Entry<K, V>> | undefined;
}

export class Entries<K extends Key, V> implements MapState<K, V> {
  /** The number of the next row, which is above all that are in use. */
  nextRow = 0;
  readonly #scope: HandlerScope;
  readonly #table: Table<number, StoredEntry<K, V>>;
  readonly #expiry: Expiry<number> | undefined;
  readonly #dueTimes: Table<number, number> | undefined;
  readonly #groups = new KeyMap<Group<K, V>>();

  constructor(place: Place) {
    const { state } = place.scope.context;
    this.#scope = place.scope;
    this.#table = state.table(place.table);
    this.#expiry = openExpiry(place, (number: number) => this.#remove(number));
    this.#dueTimes = this.#expiry && state.table(expiryTable(place.table));
    for (const row of this.#table.rows()) this.#index(row);
  }

  get size(): number {
    return this.#liveGroup()?.entries.size ?? 0;
  }

  get(key: K): V | undefined {
    const entry = this.#find(key);
    return entry && this.#read(entry);
  }

  has(key: K): boolean {
    return this.#find(key) !== undefined;
  }

  set(key: K, value: V): void {
    const entry = this.#find(key);
    const number = entry?.row.key ?? this.nextRow;
    this.#expiry?.renew(number, this.#expiry.timeOf(this.#scope.timestamp));
    if (!entry) return this.#index(this.#table.insert(number, [this.#scope.key, key, value]));
    entry.row.value[2] = value;
    this.#table.touch(entry.row);
    if (!this.#dueTimes) return;
    const byExpiry = this.#groups.get(keyId(this.#scope.key))?.byExpiry;
    byExpiry?.delete(entry);
    entry.time = this.#dueTimes.get(number) ?? Infinity;
    byExpiry?.add(entry);
  }

  delete(key: K): boolean {
    const entry = this.#find(key);
    if (entry) this.#remove(entry.row.key);
    return entry !== undefined;
  }

  clear(): void {
    for (const { row } of this.#all()) this.#remove(row.key);
  }

  *keys(): IterableIterator<K> {
    for (const { row } of this.#all()) yield row.value[1];
  }

  *values(): IterableIterator<V> {
    for (const entry of this.#all()) yield this.#read(entry);
  }

  *entries(): IterableIterator<[K, V]> {
    for (const entry of this.#all()) yield [entry.row.value[1], this.#read(entry)];
  }

  [Symbol.iterator](): IterableIterator<[K, V]> {
    return this.entries();
  }

  #all(): Iterable<Entry<K, V>> {
    return this.#liveGroup()?.entries.values() ?? [];
  }

  #find(key: K): Entry<K, V> | undefined {
    if (isKey(key)) return this.#liveGroup()?.entries.get(keyId(key));
    throw invalidKey(`${this.#scope.context.label}: mapState`, key);
  }

  #read({ row }: Entry<K, V>): V {
    const value = row.value[2];
    if (isMutable(value)) this.#table.touch(row);
    return value;
  }

  /** The current key's entries, less those whose time is up. */
  #liveGroup(): Group<K, V> | undefined {
    const group = this.#groups.get(keyId(this.#scope.key));
    const expiry = this.#expiry;
    if (!expiry) return group;
    const time = expiry.timeOf(this.#scope.timestamp);
    for (let oldest; (oldest = group?.byExpiry?.first) && expiry.isOver(oldest.row.key, time);)
      this.#remove(oldest.row.key);
    return group;
  }

  #index(row: Row<number, StoredEntry<K, V>>): void {
    const [owner, key] = row.value;
    let group = this.#groups.get(keyId(owner));
    if (!group) {
      group = { entries: new KeyMap(), byExpiry: this.#expiry && new Timeline() };
      this.#groups.set(keyId(owner), group);
      this.#scope.count(owner, 1);
    }
    const entry = { row, time: this.#dueTimes?.get(row.key) ?? Infinity, order: row.key };
    group.entries.set(keyId(key), entry);
    group.byExpiry?.add(entry);
    this.nextRow = row.key + 1;
  }

  #remove(number: number): void {
    const [owner, key] = this.#table.get(number) as StoredEntry<K, V>;
    const group = this.#groups.get(keyId(owner)) as Group<K, V>;
    this.#table.delete(number);
    this.#expiry?.forget(number);
    group.byExpiry?.delete(group.entries.get(keyId(key)) as Entry<K, V>);
    group.entries.delete(keyId(key));
    if (group.entries.size > 0) return;
    this.#groups.delete(keyId(owner));
    this.#scope.count(owner, -1);
  }
}
