import type { Key } from '../../common/keys.js';
import { type Lists, Table, type TableName, type Tracker } from './table.js';

/** One object that is changed in place, and touched after each change. */
export interface Cell<V> {
  readonly value: V;
  touch(): void;
}

/** The table that holds an owner's cells. */
export const CELLS = '';

/** The state of one operator or source. Without a tracker it lives in memory alone. */
export class Tables {
  readonly owner: string;
  readonly #tables = new Map<TableName, Table>();
  readonly #tracker: Tracker | undefined;

  constructor(owner = '', tracker?: Tracker) {
    this.owner = owner;
    this.#tracker = tracker;
  }

  all(): IterableIterator<Table> {
    return this.#tables.values();
  }

  /** The table of that name, created if need be. Tables are cheap: there may be one for each slice of time. */
  table<K extends Key, V>(name: TableName, lists?: Lists): Table<K, V> {
    let table = this.#tables.get(name);
    if (!table) this.#tables.set(name, (table = new Table(this.owner, name, this.#tracker)));
    if (lists !== undefined) table.lists = lists;
    return table as Table<K, V>;
  }

  cell<V extends object>(name: string, initial: V): Cell<V> {
    const table = this.table<string, V>(CELLS);
    const row = table.row(name) ?? table.insert(name, initial);
    return { value: row.value, touch: () => table.touch(row) };
  }

  /** Removes a table with all its rows, as one change. It must not be written to afterwards. */
  drop(name: TableName): void {
    const table = this.#tables.get(name);
    if (!table) return;
    this.#tables.delete(name);
    this.#tracker?.dropped(table);
  }

  /** How many rows and timers there are, cells aside. */
  countRows(): number {
    let count = 0;
    for (const table of this.all()) if (table.name !== CELLS) count += table.size;
    return count;
  }
}
