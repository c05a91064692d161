import { invalidKey, isKey, type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Row, Table } from '../../state/table.js';
import type { Expiry } from '../expiry.js';
import {
  Declaration,
  expiryTable,
  isMutable,
  openExpiry,
  type Place,
  type StateDeclaration,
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

type Path<K> = readonly [owner: Key, key: K];

interface Entry<K, V> {
  readonly row: Row<Path<K>, V>;
  /** When its TTL timer is due. */
  time: number;
  readonly order: number;
}

/** The entries of one key. */
interface Group<K, V> {
  readonly entries: Map<KeyId, Entry<K, V>>;
  /** With a TTL, finds the entries that are over for an event which is ahead of the watermark. */
  readonly byExpiry: Timeline<Entry<K, V>> | undefined;
  /** The `order` of its next entry. */
  added: number;
}

export class Entries<K extends Key, V> implements MapState<K, V> {
  readonly #place: Place;
  readonly #scope: HandlerScope;
  readonly #table: Table<Path<K>, V>;
  readonly #expiry: Expiry<Path<K>> | undefined;
  readonly #groups = new Map<KeyId, Group<K, V>>();

  constructor(place: Place) {
    this.#place = place;
    this.#scope = place.scope;
    this.#table = place.scope.context.state.table(place.table);
    this.#expiry = openExpiry(place, (path: Path<K>) => this.#remove(path));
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
    const path = entry?.row.key ?? [this.#scope.key, key];
    this.#expiry?.renew(path, this.#expiry.timeOf(this.#scope.timestamp));
    if (!entry) return this.#index(this.#table.insert(path, value));
    this.#table.update(entry.row, value);
    if (!this.#expiry) return;
    const byExpiry = this.#groups.get(keyId(path[0]))?.byExpiry;
    byExpiry?.delete(entry);
    entry.time = this.#dueTime(path);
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
    for (const { row } of this.#all()) yield row.key[1];
  }

  *values(): IterableIterator<V> {
    for (const entry of this.#all()) yield this.#read(entry);
  }

  *entries(): IterableIterator<[K, V]> {
    for (const entry of this.#all()) yield [entry.row.key[1], this.#read(entry)];
  }

  [Symbol.iterator](): IterableIterator<[K, V]> {
    return this.entries();
  }

  #all(): Iterable<Entry<K, V>> {
    return this.#liveGroup()?.entries.values() ?? [];
  }

  #find(key: K): Entry<K, V> | undefined {
    if (!isKey(key))
      throw invalidKey(`${this.#scope.context.label}: mapState`, key, { key: this.#scope.key });
    return this.#liveGroup()?.entries.get(keyId(key));
  }

  #read({ row }: Entry<K, V>): V {
    if (isMutable(row.value)) this.#table.touch(row);
    return row.value;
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

  #dueTime(path: Path<K>): number {
    if (!this.#expiry) return Infinity;
    return (
      this.#scope.context.state.table<Path<K>, number>(expiryTable(this.#place.table)).get(path) ?? Infinity
    );
  }

  #index(row: Row<Path<K>, V>): void {
    const [owner, key] = row.key;
    let group = this.#groups.get(keyId(owner));
    if (!group) {
      group = { entries: new Map(), byExpiry: this.#expiry && new Timeline(), added: 0 };
      this.#groups.set(keyId(owner), group);
      this.#scope.count(owner, 1);
    }
    const entry = { row, time: this.#dueTime(row.key), order: group.added++ };
    group.entries.set(keyId(key), entry);
    group.byExpiry?.add(entry);
  }

  #remove(path: Path<K>): void {
    const [owner, key] = path;
    const group = this.#groups.get(keyId(owner));
    const entry = group?.entries.get(keyId(key));
    if (!group || !entry) return;
    this.#table.delete(path);
    this.#expiry?.forget(path);
    group.entries.delete(keyId(key));
    group.byExpiry?.delete(entry);
    if (group.entries.size > 0) return;
    this.#groups.delete(keyId(owner));
    this.#scope.count(owner, -1);
  }
}
