import type { Table, TableName, Tracker } from './table.js';
import { Tables } from './tables.js';

/** What a table takes in the store besides its rows and names. */
const TABLE_BYTES = 16;

/** All the tables of a job, by owner, and which of them differ from the last checkpoint. */
export class State implements Tracker {
  readonly changedTables = new Set<Table>();
  readonly droppedTables: [owner: string, name: TableName][] = [];
  /** Called on the first change after a checkpoint. */
  onChange = (): void => {};
  readonly #owners = new Map<string, Tables>();

  get hasChanges(): boolean {
    return this.changedTables.size + this.droppedTables.length > 0;
  }

  /** About how large a fresh base would be. */
  get bytes(): number {
    let bytes = 0;
    for (const table of this.tables())
      bytes += table.bytes + table.owner.length + `${table.name}`.length + TABLE_BYTES;
    return bytes;
  }

  of(owner: string): Tables {
    let tables = this.#owners.get(owner);
    if (!tables) this.#owners.set(owner, (tables = new Tables(owner, this)));
    return tables;
  }

  owners(): string[] {
    return [...this.#owners.keys()];
  }

  *tables(): Generator<Table> {
    for (const tables of this.#owners.values()) yield* tables.all();
  }

  remove(owner: string): void {
    const tables = this.of(owner);
    for (const { name } of tables.all()) tables.drop(name);
    this.#owners.delete(owner);
  }

  changed(table: Table): void {
    if (!this.hasChanges) this.onChange();
    this.changedTables.add(table);
  }

  dropped(table: Table): void {
    this.changedTables.delete(table);
    if (!table.stored) return;
    if (!this.hasChanges) this.onChange();
    this.droppedTables.push([table.owner, table.name]);
  }
}
