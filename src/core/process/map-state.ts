import { invalidKey, isKey, type Key } from '../../common/keys.js';
import type { Index } from '../../state/backend.js';
import { indexOn } from '../../state/indexes.js';
import { Declaration, type StateDeclaration, ttlOf, type TtlOptions } from './declaration.js';
import { EntryMaps } from './entry-maps.js';
import type { HandlerScope } from './scope.js';
import { type EntryRow, EntryRows, type StoredEntry } from './state-rows.js';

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
  return new Declaration('map', ttlOf('mapState', options), (place, scope) => {
    const maps = place.isBeyondHeap
      ? undefined
      : new EntryMaps(place.table<number, StoredEntry<K, V>>().rows());
    const rows = new EntryRows<K, V>(place, maps);
    return {
      rows,
      handle: new Entries(rows, scope),
      peek(key) {
        const map = new Map(rows.peek(key).map(([, name, value]) => [name, value]));
        return map.size > 0 ? { value: map } : undefined;
      },
      empty: () => new Map(),
    };
  });
}

class Entries<K extends Key, V> implements MapState<K, V> {
  readonly #rows: EntryRows<K, V>;
  readonly #scope: HandlerScope;
  /** Beyond the heap. It reads only the entry that is asked for, so that a map may be larger than memory. */
  readonly #byName: Index<Key, EntryRow<K, V>> | undefined;

  constructor(rows: EntryRows<K, V>, scope: HandlerScope) {
    this.#rows = rows;
    this.#scope = scope;
    if (!rows.maps) this.#byName = indexOn(rows.table, 'name', ([key, name]) => [key, name]);
  }

  get size(): number {
    return this.#rows.byKey.count(this.#rows.liveKey(this.#scope));
  }

  get(name: K): V | undefined {
    const row = this.#find(name);
    return row && this.#rows.read(row);
  }

  has(name: K): boolean {
    return this.#find(name) !== undefined;
  }

  set(name: K, value: V): void {
    const { key, timestamp } = this.#scope;
    const row = this.#find(name);
    if (row) this.#rows.update(row, value, timestamp);
    else this.#rows.add([key, name, value], timestamp);
  }

  delete(name: K): boolean {
    const row = this.#find(name);
    if (row) this.#rows.delete(row);
    return row !== undefined;
  }

  clear(): void {
    this.#rows.clear(this.#scope.key);
  }

  *keys(): IterableIterator<K> {
    for (const row of this.#all()) yield row.value[1];
  }

  *values(): IterableIterator<V> {
    for (const row of this.#all()) yield this.#rows.read(row);
  }

  *entries(): IterableIterator<[K, V]> {
    for (const row of this.#all()) yield [row.value[1], this.#rows.read(row)];
  }

  [Symbol.iterator](): IterableIterator<[K, V]> {
    return this.entries();
  }

  /** As with a `Map`, entries may be added and deleted meanwhile. */
  *#all(): Iterable<EntryRow<K, V>> {
    const entries = this.#rows.inOrder();
    const key = this.#rows.liveKey(this.#scope);
    for (let row = entries.first(key); row; row = entries.first(key, row.key + 1)) yield row;
  }

  #find(name: K): EntryRow<K, V> | undefined {
    if (!isKey(name)) throw invalidKey(`${this.#scope.context.label}: mapState`, name);
    const key = this.#rows.liveKey(this.#scope);
    return this.#byName ? this.#byName.first([key, name]) : this.#rows.maps?.find(key, name);
  }
}
