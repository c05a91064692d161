import type { Key } from '../../common/keys.js';
import type { Table } from '../../state/backend.js';
import {
  Declaration,
  isMutable,
  type Place,
  type StateDeclaration,
  ttlOf,
  type TtlOptions,
} from './declaration.js';
import { Entries } from './map-state.js';
import type { HandlerScope } from './scope.js';

/** A list for the current key. */
export interface ListState<T> extends Iterable<T> {
  readonly size: number;
  /** The items, in a new array. Those that are objects may be changed in place. */
  get(): T[];
  add(item: T): void;
  /** Replaces all the items. */
  set(items: Iterable<T>): void;
  clear(): void;
}

/**
 * Declares a list for each key. A checkpoint writes only the new items, unless objects have been read from it.
 * With a `ttl`, an item that is added at `t` lives during `[t, t + ttl)`.
 *
 * @example
 * ```ts
 * const state = { failedLogins: listState<Login>({ ttl: '10m' }) };
 * ```
 */
export function listState<T>(options: TtlOptions = {}): StateDeclaration<ListState<T>> {
  const ttl = ttlOf('listState', options);
  return ttl === Infinity
    ? new Declaration('list', ttl, (place) => new GrowingList<T>(place))
    : new Declaration('items', ttl, (place) => new ExpiringList<T>(place));
}

abstract class List<T> implements ListState<T> {
  abstract readonly size: number;
  abstract get(): T[];
  abstract add(item: T): void;
  abstract clear(): void;

  set(items: Iterable<T>): void {
    // They may be read lazily from this very list.
    const replacement = [...items];
    this.clear();
    for (const item of replacement) this.add(item);
  }

  [Symbol.iterator](): Iterator<T> {
    return this.get().values();
  }
}

/** One row for each key, which only grows until it is cleared. */
class GrowingList<T> extends List<T> {
  readonly #scope: HandlerScope;
  readonly #table: Table<Key, T[]>;

  constructor({ scope, table }: Place) {
    super();
    this.#scope = scope;
    this.#table = scope.context.state.table(table, true);
    for (const { key } of this.#table.rows()) scope.count(key, 1);
  }

  get size(): number {
    return this.#table.get(this.#scope.key)?.length ?? 0;
  }

  get(): T[] {
    const row = this.#table.row(this.#scope.key);
    if (!row) return [];
    // A row with a new array is written whole, and so with whatever is done to its items.
    if (row.value.some(isMutable)) this.#table.update(row, [...row.value]);
    return [...row.value];
  }

  add(item: T): void {
    const { key } = this.#scope;
    const row = this.#table.row(key) ?? this.#table.insert(key, []);
    if (row.value.push(item) === 1) this.#scope.count(key, 1);
    this.#table.touch(row);
  }

  clear(): void {
    if (this.size === 0) return;
    this.#table.delete(this.#scope.key);
    this.#scope.count(this.#scope.key, -1);
  }
}

/** One row for each item, so that it can expire without the rest being written again. */
class ExpiringList<T> extends List<T> {
  readonly #items: Entries<number, T>;

  constructor(place: Place) {
    super();
    this.#items = new Entries(place);
  }

  get size(): number {
    return this.#items.size;
  }

  get(): T[] {
    return [...this.#items.values()];
  }

  add(item: T): void {
    this.#items.set(this.#items.nextRow, item);
  }

  clear(): void {
    this.#items.clear();
  }
}
