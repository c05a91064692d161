import type { Key } from '../../common/keys.js';
import {
  type Cache,
  type Cell,
  CELLS,
  type Lists,
  type State,
  type Table,
  type TableName,
  type Tables,
  type Timers,
} from '../backend.js';
import { HeapTables } from '../heap/tables.js';
import { PagedCache } from './cache.js';
import type { Storage } from './space.js';
import { PagedTable, type TableRecord } from './table.js';
import { PagedTimers } from './timers.js';

export type StateRecord = (readonly [namespace: string, name: TableName, table: TableRecord])[];

export class PagedTables implements Tables {
  readonly namespace: string;
  readonly capacity: number;
  readonly #storage: Storage;
  readonly #tables = new Map<TableName, PagedTable>();

  constructor(storage: Storage, namespace: string) {
    this.namespace = namespace;
    this.capacity = storage.capacity;
    this.#storage = storage;
  }

  all(): Iterable<PagedTable> {
    return this.#tables.values();
  }

  table<K extends Key, V>(name: TableName, lists?: Lists): PagedTable<K, V> {
    const table = this.#tables.get(name) ?? this.open(name);
    if (lists !== undefined) table.lists = lists;
    return table as Table as PagedTable<K, V>;
  }

  open(name: TableName, record?: TableRecord): PagedTable {
    const table = new PagedTable(this.#storage, this.namespace, name, record);
    this.#tables.set(name, table);
    return table;
  }

  drop(name: TableName): void {
    this.#tables.get(name)?.drop();
    this.#tables.delete(name);
  }

  /** As on the heap, since the rows of that table never leave memory. */
  cell<V extends object>(name: string, initial: V): Cell<V> {
    return HeapTables.prototype.cell.call(this, name, initial) as Cell<V>;
  }

  timers<K extends Key>(
    name: string,
    onFire: (key: K, time: number) => void,
    onEarlier: (time: number) => void,
  ): Timers<K> {
    return new PagedTimers(this.#storage.pool, this.table<K, number>(name), onFire, onEarlier);
  }

  cache<V extends object>(): Cache<V> {
    return new PagedCache(this.#storage.pool);
  }
}

/** A job's state on a disk. Only the list of its tables, and its cells, are always in memory. */
export class PagedState implements State {
  readonly #storage: Storage;
  readonly #namespaces = new Map<string, PagedTables>();

  constructor(storage: Storage) {
    this.#storage = storage;
  }

  get bytes(): number {
    return this.#storage.bytes;
  }

  get hasChanges(): boolean {
    return this.#storage.hasChanges;
  }

  set onChange(listener: () => void) {
    this.#storage.onChange = listener;
  }

  /** An empty table has no records, and so is left out. */
  get record(): StateRecord {
    return [...this.#namespaces].flatMap(([namespace, tables]) =>
      [...tables.all()]
        .filter(({ size }) => size > 0)
        .map(({ name, record }) => [namespace, name, record] as const),
    );
  }

  restore(record: StateRecord): void {
    for (const [namespace, name, stored] of record) {
      const table = this.of(namespace).open(name, stored);
      // Once read they stay, so that a status never waits for the disk.
      if (name === CELLS) Array.from(table.rows());
    }
  }

  of(namespace: string): PagedTables {
    let tables = this.#namespaces.get(namespace);
    if (!tables) this.#namespaces.set(namespace, (tables = new PagedTables(this.#storage, namespace)));
    return tables;
  }

  namespaces(): string[] {
    return [...this.#namespaces.keys()];
  }

  remove(namespace: string): void {
    const tables = this.of(namespace);
    for (const { name } of tables.all()) tables.drop(name);
    this.#namespaces.delete(namespace);
  }

  /** Takes over all that another state on the same storage has. None of its namespaces may be here. */
  absorb(other: PagedState): void {
    for (const [namespace, tables] of other.#namespaces) this.#namespaces.set(namespace, tables);
    other.#namespaces.clear();
    this.#storage.changed();
  }
}
