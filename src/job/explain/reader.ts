import { type Key, keyId } from '../../common/keys.js';
import {
  CELLS,
  type Groups,
  type Row,
  type Table,
  type TableName,
  type Tables,
} from '../../state/backend.js';
import type { HeapTable } from '../../state/heap/table.js';
import { indexOn } from '../../state/indexes.js';
import type { PagedTable } from '../../state/paged/table.js';

/** How many waits are listed. */
export const MAX_WAITS = 100;

/** How many rows are read of one table. */
const MAX_READS = 10_000;

/** Reads an operator's stored tables from outside its engine. It creates none, and declares no index on a disk. */
export class Reader {
  /** Whether it has left rows unread. */
  isPartial = false;
  readonly #tables: Map<TableName, Table>;

  constructor(tables: Tables | undefined) {
    this.#tables = new Map(Array.from(tables?.all() ?? [], (table) => [table.name, table]));
  }

  get names(): TableName[] {
    return [...this.#tables.keys()];
  }

  /** The names of the tables that stand for a time, in order. */
  get times(): number[] {
    return this.names.filter((name) => typeof name === 'number').sort((a, b) => a - b);
  }

  table<K extends Key, V>(name: TableName): Table<K, V> | undefined {
    return this.#tables.get(name) as Table<K, V> | undefined;
  }

  get<V = number>(name: TableName, key: Key): V | undefined {
    return this.table<Key, V>(name)?.get(key);
  }

  has(name: TableName, key: Key): boolean {
    return !!this.table(name)?.row(key);
  }

  cell<V>(name: string): V | undefined {
    return this.get<V>(CELLS, name);
  }

  /** A key's rows, by an index that the engine keeps. */
  group<K extends Key, V>(name: string, index: string, key: Key): Row<K, V>[] {
    const table = this.table<K, V>(name);
    const rows = table?.group?.(index, key, MAX_READS + 1) ?? viewOf(table, index)?.range(key);
    return [...this.#limited(rows ?? [])];
  }

  /** The times of a key's timers, which are stored under `[key, time]` and have no index until one is needed. */
  timers(name: string, key: Key): number[] {
    const table = this.table<[Key, number], number>(name);
    if (!table) return [];
    const rows = isPaged(table)
      ? (table.pairsOf(key, MAX_READS + 1) ?? table.rows())
      : (table.group?.('key', key, MAX_READS + 1) ??
        (viewOf(table, 'key') ?? indexOn(table, 'key', (_, [owner]) => owner)).range(key));
    return [...this.#limited(rows)]
      .filter((row) => keyId(row.key[0]) === keyId(key))
      .map(({ value }) => value);
  }

  /** For a queue that all keys share, and that nothing finds by key. */
  oldest<V, K extends Key = number>(name: string): Iterable<Row<K, V>> {
    return this.#limited(this.table<K, V>(name)?.rows() ?? []);
  }

  *#limited<R>(rows: Iterable<R>): Iterable<R> {
    let left = MAX_READS;
    for (const row of rows) {
      if (left-- === 0) return void (this.isPartial = true);
      yield row;
    }
  }
}

const isPaged = <K extends Key, V>(table: Table<K, V>): table is PagedTable<K, V> => 'pairsOf' in table;

function viewOf<K extends Key, V>(
  table: Table<K, V> | undefined,
  name: string,
): Pick<Groups<Key, Row<K, V>>, 'range'> | undefined {
  const view: unknown = (table as HeapTable<K, V> | undefined)?.views?.find((each) => each.name === name);
  return view as Groups<Key, Row<K, V>> | undefined;
}
