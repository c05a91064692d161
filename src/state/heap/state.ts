import type { State, TableName } from '../backend.js';
import type { HeapTable, Tracker } from './table.js';
import { HeapTables } from './tables.js';

/** What a table takes in the store besides its rows and names. */
const TABLE_BYTES = 16;

/** All the tables of a job, by namespace, and which of them differ from the last checkpoint. */
export class HeapState implements State, Tracker {
  readonly changedTables = new Set<HeapTable>();
  readonly droppedTables: [namespace: string, name: TableName][] = [];
  onChange = (): void => {};
  readonly #namespaces = new Map<string, HeapTables>();

  get hasChanges(): boolean {
    return this.changedTables.size + this.droppedTables.length > 0;
  }

  get bytes(): number {
    let bytes = 0;
    for (const table of this.tables())
      bytes += table.bytes + table.namespace.length + `${table.name}`.length + TABLE_BYTES;
    return bytes;
  }

  of(namespace: string): HeapTables {
    let tables = this.#namespaces.get(namespace);
    if (!tables) this.#namespaces.set(namespace, (tables = new HeapTables(namespace, this)));
    return tables;
  }

  namespaces(): string[] {
    return [...this.#namespaces.keys()];
  }

  *tables(): Generator<HeapTable> {
    for (const tables of this.#namespaces.values()) yield* tables.all();
  }

  remove(namespace: string): void {
    const tables = this.of(namespace);
    for (const { name } of tables.all()) tables.drop(name);
    this.#namespaces.delete(namespace);
  }

  changed(table: HeapTable): void {
    if (!this.hasChanges) this.onChange();
    this.changedTables.add(table);
  }

  dropped(table: HeapTable): void {
    this.changedTables.delete(table);
    if (!table.stored) return;
    if (!this.hasChanges) this.onChange();
    this.droppedTables.push([table.namespace, table.name]);
  }
}
