// How operators reach their state, wherever it lives. Opening any of it reads nothing that grows with the keys.
import type { Key, KeyId } from '../common/keys.js';

/**
 * An entry of a table. Keep hold of one to change it without a second look-up.
 * Reads in two turns may give two copies of it, and writing one of them outdates the other.
 */
export interface Row<K, V> {
  readonly key: K;
  readonly value: V;
}

export type TableName = string | number;

/**
 * Whether a table's values are lists, or else arrays with lists in these slots. For as long as a row keeps the same
 * value, those only grow, and so only their new items need be written.
 */
export type Lists = boolean | readonly number[];

/** Rows by key. */
export interface Table<K extends Key = Key, V = unknown> {
  readonly name: TableName;
  readonly size: number;
  row(key: K, id?: KeyId): Row<K, V> | undefined;
  get(key: K): V | undefined;
  /** A cursor in order of insertion, which a restore keeps. Rows may be changed or deleted under it. */
  rows(): Iterable<Row<K, V>>;
  /** The key of the last of those rows. Meant for opening, to go on from the highest of keys that rise. */
  lastKey(): K | undefined;
  set(key: K, value: V): Row<K, V>;
  /** Adds a row for a key that is known to have none. Pass its id if you have it: an array's is slow to make. */
  insert(key: K, value: V, id?: KeyId): Row<K, V>;
  /** Gives one of this table's rows a new value. */
  update(row: Row<K, V>, value: V): void;
  /** Records that a row's value was changed in place. */
  touch(row: Row<K, V>): void;
  delete(key: K, id?: KeyId): void;
  /** Replaces every value, as a migration does. */
  map(change: (value: V, key: K) => V): void;
  /**
   * Finds the rows by another key, and within that by an id that is unique there. Neither may change. Declare it at
   * each opening, always with the same functions.
   */
  lookup<G extends Key>(
    name: string,
    keyOf: (value: V, rowKey: K) => G,
    idOf: (value: V, rowKey: K) => KeyId,
  ): Lookup<G, Row<K, V>>;
  /** Call `indexOn` instead. That brings the heap's, so that a page which needs no index does not fetch one. */
  index?<G extends Key>(
    name: string,
    keyOf: (value: V, rowKey: K) => G,
    orderOf?: (value: V, rowKey: K) => number,
  ): Index<G, Row<K, V>>;
  /** If paged or packed: the first rows of a key in an index or look-up that another has declared. Changes nothing. */
  group?(name: string, key: Key, limit: number): Row<K, V>[];
  /** As `touch`, after a change to what an index finds or orders the row by. */
  move(row: Row<K, V>): void;
}

/** Rows in groups, by a key other than their own. */
export interface Groups<G extends Key, R> {
  /** How many keys have rows. */
  readonly size: number;
  /** A list of the caller's own, so that the table may change while it is gone through. */
  range(key: G): R[];
}

export interface Lookup<G extends Key, R> extends Groups<G, R> {
  get(key: G, id: KeyId): R | undefined;
}

/** Ordered ranges of rows within a key. Bounds are included, and open if left out. */
export interface Index<G extends Key, R> extends Groups<G, R> {
  /** A cursor, in no promised order. */
  keys(): Iterable<G>;
  count(key: G): number;
  first(key: G, from?: number): R | undefined;
  last(key: G, to?: number): R | undefined;
  range(key: G, from?: number, to?: number): R[];
}

/** A queue ordered by time, and then by age. It has at most one timer for a key: for several, put the time in the key. */
export interface Timers<K extends Key> {
  readonly size: number;
  get(key: K): number | undefined;
  /** Sets the key's timer, or moves it. */
  set(key: K, time: number): void;
  delete(key: K): void;
  /** The time of the earliest timer. */
  next(): number | undefined;
  /** Removes the timer that `next` has just found, and calls its handler. */
  fireNext(): void;
}

/** One object that stays in memory. It is changed in place, and touched after each change. */
export interface Cell<V> {
  readonly value: V;
  touch(): void;
}

/** For what is derived from rows, and may hold on to them. It is never stored, and may lose any entry between turns. */
export interface Cache<V> {
  get(id: KeyId): V | undefined;
  set(id: KeyId, value: V): void;
  delete(id: KeyId): void;
}

/** The table that holds the cells. */
export const CELLS = '';

/** The state of one operator or source. */
export interface Tables {
  /** Empty outside a job. */
  readonly namespace: string;
  /** How many rows one cache entry may hold on to, or one row may list. `Infinity` if all are in memory anyway. */
  readonly capacity: number;
  /** The tables that exist. Their number must not grow with the keys. */
  all(): Iterable<Table>;
  /** The table of that name, created if need be. Tables are cheap: there may be one for each slice of time. */
  table<K extends Key, V>(name: TableName, lists?: Lists): Table<K, V>;
  /** Removes a table with all its rows, as one change. It must not be written to afterwards. */
  drop(name: TableName): void;
  cell<V extends object>(name: string, initial: V): Cell<V>;
  /**
   * The timers in the table `name`, which may also be read and indexed as a table of times.
   * `onEarlier` hears of each time that may be the earliest, a stored one too.
   */
  timers<K extends Key>(
    name: string,
    onFire: (key: K, time: number) => void,
    onEarlier: (time: number) => void,
  ): Timers<K>;
  /** A new, empty cache. */
  cache<V extends object>(): Cache<V>;
}

/** How many rows and timers there are, cells aside. */
export function countRows(tables: Tables): number {
  return [...tables.all()].reduce((count, { name, size }) => count + (name === CELLS ? 0 : size), 0);
}

/** All the state of a job. Each operator and source has a namespace, as `operator totals`. */
export interface State {
  /** About how large it is in the store. */
  readonly bytes: number;
  /** Whether it differs from the last checkpoint. */
  readonly hasChanges: boolean;
  /** Called on the first change after a checkpoint. */
  onChange: () => void;
  /** The tables of a namespace, which is created if need be. */
  of(namespace: string): Tables;
  namespaces(): string[];
  remove(namespace: string): void;
}
