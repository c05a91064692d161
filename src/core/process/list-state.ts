import { Declaration, type OpenState, type StateDeclaration, ttlOf, type TtlOptions } from './declaration.js';
import type { HandlerScope } from './scope.js';
import { EntryRows, isMutable, KeyRows, type Place } from './state-rows.js';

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
    ? new Declaration('list', ttl, openGrowingList<T>)
    : new Declaration('items', ttl, openExpiringList<T>);
}

function openGrowingList<T>(place: Place, scope: HandlerScope): OpenState<ListState<T>> {
  const rows = new KeyRows<T[]>(place);
  return {
    rows,
    handle: new GrowingList(rows, scope),
    peek(key) {
      const row = rows.peek(key);
      return row && { value: [...row.value] };
    },
    empty: () => [],
  };
}

function openExpiringList<T>(place: Place, scope: HandlerScope): OpenState<ListState<T>> {
  const rows = new EntryRows<number, T>(place);
  return {
    rows,
    handle: new ExpiringList(rows, scope),
    peek(key) {
      const items = rows.peek(key).map(([, , item]) => item);
      return items.length > 0 ? { value: items } : undefined;
    },
    empty: () => [],
  };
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
  readonly #rows: KeyRows<T[]>;
  readonly #scope: HandlerScope;

  constructor(rows: KeyRows<T[]>, scope: HandlerScope) {
    super();
    this.#rows = rows;
    this.#scope = scope;
  }

  get size(): number {
    return this.#rows.table.get(this.#scope.key)?.length ?? 0;
  }

  get(): T[] {
    const { table } = this.#rows;
    const row = table.row(this.#scope.key);
    if (!row) return [];
    // A row with a new array is written whole, and so with whatever is done to its items.
    if (row.value.some(isMutable)) table.update(row, [...row.value]);
    return [...row.value];
  }

  add(item: T): void {
    const { key, timestamp } = this.#scope;
    const { table } = this.#rows;
    const row = table.row(key);
    if (!row) return this.#rows.set(key, [item], timestamp);
    row.value.push(item);
    table.touch(row);
  }

  clear(): void {
    this.#rows.clear(this.#scope.key);
  }
}

/** One row for each item, so that it can expire without the rest being written again. */
class ExpiringList<T> extends List<T> {
  readonly #rows: EntryRows<number, T>;
  readonly #scope: HandlerScope;

  constructor(rows: EntryRows<number, T>, scope: HandlerScope) {
    super();
    this.#rows = rows;
    this.#scope = scope;
  }

  get size(): number {
    return this.#rows.byKey.count(this.#rows.liveKey(this.#scope));
  }

  get(): T[] {
    const rows = this.#rows;
    return rows
      .inOrder()
      .range(rows.liveKey(this.#scope))
      .map((row) => rows.read(row));
  }

  add(item: T): void {
    const rows = this.#rows;
    rows.add([rows.liveKey(this.#scope), rows.nextNumber, item], this.#scope.timestamp);
  }

  clear(): void {
    this.#rows.clear(this.#scope.key);
  }
}
