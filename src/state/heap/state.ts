import type { Key } from '../../common/keys.js';
import type { Lists, State, Table, TableName } from '../backend.js';
import { HeapTables } from './tables.js';
import { TrackedTable, type Tracker } from './tracked-table.js';

/** What a table takes in the store besides its rows and names. */
const TABLE_BYTES = 16;

/** The state of one operator or source of a job. */
class TrackedTables extends HeapTables {
  override readonly namespace: string;
  readonly #tracker: Tracker;

  constructor(namespace: string, tracker: Tracker) {
    super();
    this.namespace = namespace;
    this.#tracker = tracker;
  }

  override table<K extends Key, V>(name: TableName, lists?: Lists): TrackedTable<K, V> {
    let table = (this.tables.get(name) as TrackedTable | undefined)?.unpack();
    if (!table) this.tables.set(name, (table = new TrackedTable(this.namespace, name, this.#tracker)));
    if (lists !== undefined) table.lists = lists;
    return table as Table as TrackedTable<K, V>;
  }

  override drop(name: TableName): void {
    const table = this.tables.get(name);
    super.drop(name);
    if (table) this.#tracker.dropped(table as TrackedTable);
  }
}

/** All the tables of a job, by namespace, and which of them differ from the last checkpoint. */
export class HeapState implements State, Tracker {
  readonly changedTables = new Set<TrackedTable>();
  readonly droppedTables: [namespace: string, name: TableName][] = [];
  onChange = (): void => {};
  readonly #namespaces = new Map<string, TrackedTables>();

  get hasChanges(): boolean {
    return this.changedTables.size + this.droppedTables.length > 0;
  }

  /** About how many rows differ from the last checkpoint. */
  get changes(): number {
    let rows = 0;
    for (const table of this.changedTables) rows += table.changes;
    return rows;
  }

  get bytes(): number {
    let bytes = 0;
    for (const table of this.tables())
      bytes += table.bytes + table.namespace.length + `${table.name}`.length + TABLE_BYTES;
    return bytes;
  }

  of(namespace: string): TrackedTables {
    let tables = this.#namespaces.get(namespace);
    if (!tables) this.#namespaces.set(namespace, (tables = new TrackedTables(namespace, this)));
    return tables;
  }

  namespaces(): string[] {
    return [...this.#namespaces.keys()];
  }

  *tables(): Generator<TrackedTable> {
    for (const tables of this.#namespaces.values()) yield* tables.all() as Iterable<TrackedTable>;
  }

  remove(namespace: string): void {
    const tables = this.of(namespace);
    for (const { name } of tables.all()) tables.drop(name);
    this.#namespaces.delete(namespace);
  }

  changed(table: TrackedTable): void {
    if (!this.hasChanges) this.onChange();
    this.changedTables.add(table);
  }

  dropped(table: TrackedTable): void {
    this.changedTables.delete(table);
    if (!table.stored) return;
    if (!this.hasChanges) this.onChange();
    this.droppedTables.push([table.namespace, table.name]);
  }
}
