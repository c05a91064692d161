// For an operator that holds its state in a form of its own, which is smaller and quicker than rows. Rows are made only
// for a checkpoint or a reader, so one that comes and goes between two checkpoints costs nothing.
import type { Key } from '../../common/keys.js';
import type { Row, TableName, Tables } from '../backend.js';
import { HeapTables } from './tables.js';
import { BATCH_ROWS, type TrackedRow, TrackedTable } from './tracked-table.js';

/** Whether all of the state is in the heap, so that an operator may pack it. */
export const isInHeap = (state: Tables): state is HeapTables => state instanceof HeapTables;

/** What holds one row or a few. A checkpoint looks only at the parts that have been touched. */
export interface Part {
  /** How it differs from the last checkpoint, in two bits for each table that it has rows in. At first 0. */
  marks: number;
}

export type Write<K, V> = (key: K, value: V, isNew: boolean) => void;

/** How an operator's own form reads as a table. */
export interface Packing<K, V, P extends Part> {
  readonly size: number;
  /** In the order in which their rows are to be stored. */
  parts(): P[];
  rowsOf(part: P): Row<K, V>[];
  /** Writes the part's rows that have changed, or all, and from then on counts them as stored. */
  save(part: P, isWhole: boolean, write: Write<K, V>): void;
  /** Whether it will never have a row again. */
  isGone(part: P): boolean;
  /** Takes at most so many steps of any work that has been put off, and says whether some is left. */
  catchUp?(steps: number): boolean;
  /** Called before each pass of a checkpoint, while what it changes in any table is still in time for that. */
  beforePass?(): void;
  /** For `job.explain`: one row's value, and the rows of one of the operator's keys. */
  get?(key: K): V | undefined;
  group?(key: Key): Row<K, V>[];
}

/** Once its size is a guess, a table counts as at most so many times the last that was not. */
const MOST_GROWTH = 1.25;

/**
 * Puts a packing in the place of a table. It must have taken in the table's rows, and count them as stored.
 * Tables that share parts must each have another `place` in their marks, from 0 up.
 * Gives `undefined` outside a job, where nobody asks for rows.
 */
export function pack<K extends Key, V, P extends Part>(
  state: HeapTables,
  name: TableName,
  packing: Packing<K, V, P>,
  place = 0,
): PackedTable<K, V, P> | undefined {
  const former = state.table<K, V>(name);
  return former instanceof TrackedTable ? new PackedTable(state, former, packing, place) : undefined;
}

/** It is only read. Whoever asks `Tables.table` for it, as a migration or the next engine does, gets ordinary rows. */
export class PackedTable<K extends Key, V, P extends Part> extends TrackedTable<K, V> {
  readonly #state: HeapTables;
  readonly #packing: Packing<K, V, P>;
  /** In a table of lists: the row that each was last written as, which knows how many of its items the store has. */
  readonly #rowsOfLists = new WeakMap<object, TrackedRow<K, V>>();
  /** Its bits in a part's marks: some of the part's rows have changed, and the store needs all of them. */
  readonly #isChanged: number;
  readonly #isWhole: number;
  #changed: P[] = [];
  /** Those that a pass is writing. If it is given up, the next writes everything. */
  #taken: P[] = [];
  /** Without checkpoints, the parts that are gone must not pile up. */
  #mostChanged = BATCH_ROWS;
  #storedRows: number;
  /** Set while `bytes` is a guess: from a release until all rows are written again. */
  #mostBytes: number | undefined;

  constructor(state: HeapTables, former: TrackedTable<K, V>, packing: Packing<K, V, P>, place: number) {
    super(former.namespace, former.name, former.tracker);
    this.#state = state;
    this.#packing = packing;
    this.#isChanged = 1 << (2 * place);
    this.#isWhole = 2 << (2 * place);
    this.#storedRows = packing.size;
    this.lists = former.lists;
    if (former.size === this.#storedRows && !this.tracker.changedTables.has(former)) {
      this.stored = former.stored;
      this.bytes = former.bytes;
      if (this.lists) for (const row of former.rows()) this.#remember(row as TrackedRow<K, V>);
    } else {
      state.drop(this.name);
      for (const part of packing.parts()) {
        this.mark(part);
        part.marks |= this.#isWhole;
      }
    }
    state.tables.set(this.name, this as TrackedTable);
  }

  override get size(): number {
    this.#packing.catchUp?.(Infinity);
    return this.#packing.size;
  }

  override get changes(): number {
    return this.#changed.length + this.deletedKeys.length;
  }

  override *rows(): IterableIterator<Row<K, V>> {
    this.#packing.catchUp?.(Infinity);
    for (const part of this.#packing.parts()) yield* this.#packing.rowsOf(part);
  }

  override get(key: K): V | undefined {
    this.#packing.catchUp?.(Infinity);
    return this.#packing.get?.(key);
  }

  group(_index: string, key: Key, limit: number): Row<K, V>[] {
    return this.#packing.group?.(key).slice(0, limit) ?? [];
  }

  /** Records that a part has a new or changed row. */
  mark(part: P): void {
    if (part.marks & this.#isChanged) return;
    part.marks |= this.#isChanged;
    const count = this.#changed.push(part);
    if (count === 1) this.tracker.changed(this as TrackedTable);
    if (count <= this.#mostChanged) return;
    this.#changed = this.#changed.filter((each) => !this.#packing.isGone(each));
    this.#mostChanged = 2 * this.#changed.length + BATCH_ROWS;
  }

  /** For a part that has taken over rows of another. */
  markLike(part: P, other: P): void {
    if (other.marks & this.#isChanged) this.mark(part);
    part.marks |= other.marks & this.#isWhole;
  }

  /**
   * Records that a stored row has gone. Its size only decides when to compact, so it is taken to be the mean. Where only
   * large rows go, that alone would put off the compaction for long.
   */
  release(key: K): void {
    const { bytes } = this;
    this.#mostBytes ??= MOST_GROWTH * bytes;
    this.bytes = Math.round(Math.min(bytes - bytes / this.#storedRows--, this.#mostBytes));
    if (this.deletedKeys.push(key) === 1) this.tracker.changed(this as TrackedTable);
  }

  override mostSteps(): number {
    return this.#packing.size;
  }

  override catchUp(steps: number): boolean {
    if (this.#packing.catchUp?.(steps)) return true;
    this.#packing.beforePass?.();
    return false;
  }

  override *takeChanges(everything: boolean): Generator<TrackedRow<K, V>[]> {
    if (everything) {
      this.bytes = this.deletedKeys.length = 0;
      this.#mostBytes = Infinity;
      for (const part of [...this.#taken, ...this.#changed]) part.marks &= ~(this.#isChanged | this.#isWhole);
      this.#changed = this.#packing.parts();
      for (const part of this.#changed) part.marks |= this.#isChanged | this.#isWhole;
    }
    const parts = (this.#taken = this.#changed);
    this.#changed = [];
    let next = 0;
    do {
      const rows: TrackedRow<K, V>[] = [];
      const counted: TrackedRow<K, V>[] = [];
      for (let part; rows.length < BATCH_ROWS && (part = parts[next++]);) this.#save(part, rows, counted);
      yield rows;
      for (const row of counted) this.bytes -= row.bytes;
    } while (next < parts.length);
    this.#taken = [];
    if (everything) this.#mostBytes = undefined;
  }

  override unpack(): TrackedTable<K, V> {
    const rows = [...this.rows()];
    this.#state.drop(this.name);
    const table = this.#state.table(this.name) as TrackedTable<K, V>;
    for (const { key, value } of rows) table.insert(key, value);
    return table;
  }

  /** Adds a part's changes to `rows`, and to `counted` those whose size the table's already has. */
  #save(part: P, rows: TrackedRow<K, V>[], counted: TrackedRow<K, V>[]): void {
    const isWhole = (part.marks & this.#isWhole) > 0;
    part.marks &= ~(this.#isChanged | this.#isWhole);
    this.#packing.save(part, isWhole, (key, value, isNew) => {
      const isRewritten = !isNew && !isWhole;
      let row = isRewritten && this.lists ? this.#rowsOfLists.get(value as object) : undefined;
      if (row) row.status = 'changed';
      else {
        row = { value, key, entry: undefined, status: 'changed', bytes: 0, savedItems: 0 };
        if (this.lists) this.#remember(row);
        if (isRewritten) counted.push(row);
      }
      if (isNew) this.#storedRows++;
      rows.push(row);
    });
  }

  #remember(row: TrackedRow<K, V>): void {
    if (Array.isArray(row.value)) this.#rowsOfLists.set(row.value, row);
  }
}
