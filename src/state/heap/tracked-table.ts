import { type Key, keyId } from '../../common/keys.js';
import type { Lists, Row, TableName } from '../backend.js';
import { type LinkedRow, type View, without } from './entry.js';
import { HeapTable } from './table.js';

/** A row with what the checkpoint log knows about it. */
export interface TrackedRow<K = Key, V = unknown> extends LinkedRow<K, V> {
  /** Against the last checkpoint. */
  status: 'saved' | 'changed' | 'deleted';
  /** Its size in the store; 0 if it has never been written. */
  bytes: number;
  /** How many items of its list are in the store, or of the list in each of its slots. */
  savedItems: number | number[];
}

/** Told when a table first differs from the last checkpoint. */
export interface Tracker {
  readonly changedTables: ReadonlySet<unknown>;
  changed(table: TrackedTable): void;
  dropped(table: TrackedTable): void;
}

/** A checkpoint takes so many rows at a time. */
export const BATCH_ROWS = 128;

/** A table of a job, which knows what changed since the last checkpoint. A restore keeps its order. */
export class TrackedTable<K extends Key = Key, V = unknown> extends HeapTable<K, V> {
  declare readonly namespace: string;
  lists: Lists = false;
  /** The size of its rows in the store. */
  bytes = 0;
  /** Whether the store knows of it. */
  stored = false;
  readonly deletedKeys: K[] = [];
  declare readonly tracker: Tracker;
  /** Some may have been deleted since. */
  #changedRows: TrackedRow<K, V>[] = [];

  constructor(namespace: string, name: TableName, tracker: Tracker) {
    super(name);
    this.namespace = namespace;
    this.tracker = tracker;
  }

  /** About how many rows differ from the last checkpoint. */
  get changes(): number {
    return this.#changedRows.length + this.deletedKeys.length;
  }

  /** The rows that a checkpoint is to write, in one batch or more. `deletedKeys` go before each. */
  *takeChanges(everything: boolean): Generator<TrackedRow<K, V>[]> {
    const changed = this.#changedRows;
    this.#changedRows = [];
    if (!everything) return yield changed;
    this.deletedKeys.length = 0;
    // A copy of a million rows would hold events up. Those that there are now come first, and more may never stop coming.
    let left = this.size;
    const batch: TrackedRow<K, V>[] = [];
    for (const row of this.rows()) {
      if (left-- === 0) break;
      if (batch.push(row as TrackedRow<K, V>) === BATCH_ROWS) yield batch.splice(0);
    }
    yield batch;
  }

  /** For a packed table: takes so many steps of the work that it has put off, and says whether there is more. */
  catchUp?(steps: number): boolean;
  /** About how many steps that can be. */
  mostSteps?(): number;

  /** The table as one of ordinary rows. */
  unpack(): TrackedTable<K, V> {
    return this;
  }

  override insert(key: K, value: V, id = keyId(key)): Row<K, V> {
    const row: TrackedRow<K, V> = {
      value,
      key,
      entry: undefined,
      status: 'changed',
      bytes: 0,
      savedItems: 0,
    };
    this.#track(row);
    return this.add(row, id);
  }

  override update(row: Row<K, V>, value: V): void {
    const tracked = row as TrackedRow<K, V>;
    if (this.lists && tracked.value !== value) tracked.savedItems = 0;
    tracked.value = value;
    this.touch(row);
  }

  override touch(row: Row<K, V>): void {
    const tracked = row as TrackedRow<K, V>;
    if (tracked.status !== 'saved') return;
    tracked.status = 'changed';
    this.#track(tracked);
  }

  override delete(key: K, id = keyId(key)): void {
    const row = this.unload(key, id);
    if (!row) return;
    row.status = 'deleted';
    if (this.#changedRows.length > 2 * this.size) {
      this.#changedRows = this.#changedRows.filter(({ status }) => status !== 'deleted');
    }
    if (row.bytes === 0) return;
    this.deletedKeys.push(key);
    this.tracker.changed(this);
  }

  override map(change: (value: V, key: K) => V): void {
    for (const row of this.rows()) (row as TrackedRow<K, V>).savedItems = 0;
    super.map(change);
  }

  /** It replaces a view of the same name, as when an operator is opened again on the same table. */
  override attach<A extends View<K, V>>(view: A): A {
    for (const row of this.rows() as Iterable<LinkedRow<K, V>>) row.entry = without(row.entry, view.name);
    this.views = this.views?.filter(({ name }) => name !== view.name);
    return super.attach(view);
  }

  /** Sets a row to what the store holds, which is no change. Call it before the table has any view. */
  load(key: K, value: V, bytes: number): void {
    const id = keyId(key);
    const savedItems = Array.isArray(value) ? value.length : 0;
    this.bytes += bytes - ((this.row(key, id) as TrackedRow<K, V> | undefined)?.bytes ?? 0);
    this.add<TrackedRow<K, V>>({ value, key, entry: undefined, status: 'saved', bytes, savedItems }, id);
  }

  /** Removes a row that the store no longer holds, which is no change. */
  unload(key: K, id = keyId(key)): TrackedRow<K, V> | undefined {
    const row = this.row(key, id) as TrackedRow<K, V> | undefined;
    if (!row) return undefined;
    super.delete(key, id);
    this.bytes -= row.bytes;
    return row;
  }

  #track(row: TrackedRow<K, V>): void {
    if (this.#changedRows.push(row) === 1) this.tracker.changed(this);
  }
}
