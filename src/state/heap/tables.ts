import { KeyMap } from '../../common/key-map.js';
import type { Key } from '../../common/keys.js';
import {
  type Cache,
  type Cell,
  CELLS,
  type Lists,
  type Table,
  type TableName,
  type Tables,
  type Timers,
} from '../backend.js';
import { HeapTable, type Tracker } from './table.js';
import { HeapTimers } from './timers.js';

/** The state of one operator or source. Without a tracker it lives in memory alone. */
export class HeapTables implements Tables {
  readonly namespace: string;
  readonly capacity = Infinity;
  readonly #tables = new Map<TableName, HeapTable>();
  readonly #tracker: Tracker | undefined;

  constructor(namespace = '', tracker?: Tracker) {
    this.namespace = namespace;
    this.#tracker = tracker;
  }

  all(): IterableIterator<HeapTable> {
    return this.#tables.values();
  }

  table<K extends Key, V>(name: TableName, lists?: Lists): HeapTable<K, V> {
    let table = this.#tables.get(name);
    if (!table) this.#tables.set(name, (table = new HeapTable(this.namespace, name, this.#tracker)));
    if (lists !== undefined) table.lists = lists;
    return table as Table as HeapTable<K, V>;
  }

  cell<V extends object>(name: string, initial: V): Cell<V> {
    const table = this.table<string, V>(CELLS);
    const row = table.row(name) ?? table.insert(name, initial);
    return { value: row.value, touch: () => table.touch(row) };
  }

  timers<K extends Key>(
    name: string,
    onFire: (key: K, time: number) => void,
    onEarlier: (time: number) => void,
  ): Timers<K> {
    return new HeapTimers(this.table<K, number>(name), onFire, onEarlier);
  }

  cache<V extends object>(): Cache<V> {
    return new KeyMap();
  }

  drop(name: TableName): void {
    const table = this.#tables.get(name);
    if (!table) return;
    this.#tables.delete(name);
    this.#tracker?.dropped(table);
  }

  countRows(): number {
    let count = 0;
    for (const table of this.all()) if (table.name !== CELLS) count += table.size;
    return count;
  }
}
