import { isKey, type Key } from '../../common/keys.js';

/** One whole transaction of a database, or a piece of a snapshot. */
export interface Transaction {
  /** When it was committed, in milliseconds by the database's clock. */
  time: number;
  changes: TableChange[];
}

/**
 * What a transaction did to a table. `key` is the primary key's value, or an array if it has several columns.
 *
 * A snapshot is a `snapshotStart`, a `truncate`, a `read` for each row, and a `snapshotEnd`. One that is interrupted
 * has no end, and the next starts again.
 */
export type TableChange = TableName &
  (
    | { op: 'read' | 'insert'; key: Key; row: Fields }
    | {
        op: 'update';
        key: Key;
        row: Fields;
        /** Differs from `key` if the update changed it. */
        oldKey: Key;
        /** The columns that the log leaves out, as PostgreSQL does with large values. They are `undefined` in `row`. */
        unchanged?: string[];
      }
    | { op: 'delete'; key: Key }
    | { op: 'truncate' | 'snapshotStart' | 'snapshotEnd' }
  );

export interface TableName {
  /** In MySQL, the database. */
  schema: string;
  table: string;
}

export type Fields = Record<string, unknown>;

/** Whether a user's `name`, with or without a schema, means this table. */
export function isNamed({ schema, table }: TableName, name: string): boolean {
  return name === table || (name.endsWith(table) && name === `${schema}.${table}`);
}

/** A row's primary key. A part that is no valid key, as a `Date` with its lost microseconds, is `textOf` its column. */
export function keyOf(columns: readonly string[], row: Fields, textOf: (column: string) => Key): Key {
  if (columns.length > 1) return columns.map((column) => keyOf([column], row, textOf));
  const column = columns[0] as string;
  const value = row[column];
  return value !== null && isKey(value) ? value : textOf(column);
}

/** Sets a field, also one named `__proto__`. */
export function setField(row: Fields, name: string, value: unknown): void {
  if (name !== '__proto__') row[name] = value;
  else Object.defineProperty(row, name, { value, enumerable: true, writable: true, configurable: true });
}
