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
import { HeapTable } from './table.js';
import { HeapTimers } from './timers.js';

/** The state of one operator outside a job. */
export class HeapTables implements Tables {
  readonly namespace: string = '';
  readonly capacity = Infinity;
  readonly tables = new Map<TableName, HeapTable>();

  all(): IterableIterator<HeapTable> {
    return this.tables.values();
  }

  table<K extends Key, V>(name: TableName, _lists?: Lists): HeapTable<K, V> {
    let table = this.tables.get(name);
    if (!table) this.tables.set(name, (table = new HeapTable(name)));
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
    this.tables.delete(name);
  }
}
