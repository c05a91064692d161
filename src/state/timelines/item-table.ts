import type { Key } from '../../common/keys.js';
import type { Row } from '../backend.js';
import { pack, type PackedTable, type Packing, type Write } from '../heap/packed-table.js';
import type { HeapTables } from '../heap/tables.js';
import type { ExpiryTable } from './expiry-table.js';
import { CHANGED, type Chunk, chunksOf, FLAGS, type Line, type Slots, STORED, trackOf } from './line.js';
import type { ItemWatcher, Timelines } from './timelines.js';

/** A row's key is for writing a row that the store lacks, for one that it has, or only for a reader. */
export type KeyUse = 'new' | 'stored' | 'read';

/** How the items of one track are stored. */
export interface ItemRows<K, V> {
  readonly name: string;
  readonly track: number;
  readonly expiry: ExpiryTable;
  /** The row of the item at a place. */
  readonly keyOf: (key: Key, slots: Slots, at: number, use: KeyUse) => K;
  readonly valueOf: (key: Key, slots: Slots, at: number) => V;
  /** Called before anyone reads the state, so that what sums it up need not be kept up to date for each item. */
  onCaughtUp?(): void;
  beforePass?(): void;
}

/** Has a job store a track's items, each as a row. The timelines, all of one width, must have taken in the rows. */
export class ItemTable<K extends Key, V> implements Packing<K, V, Chunk>, ItemWatcher {
  size = 0;
  readonly expiry: ExpiryTable;
  readonly #all: readonly Timelines[];
  readonly #width: number;
  readonly #rows: ItemRows<K, V>;
  readonly #table: PackedTable<K, V, Chunk> | undefined;

  constructor(state: HeapTables, all: readonly Timelines[], rows: ItemRows<K, V>) {
    this.expiry = rows.expiry;
    this.#all = all;
    this.#width = (all[0] as Timelines).width;
    this.#rows = rows;
    for (const { slots } of this.parts()) this.size += this.#placesIn(slots).length;
    this.#table = pack(state, rows.name, this, rows.track);
    for (const { watchers } of all) watchers[rows.track] = this;
  }

  added(chunk: Chunk): void {
    this.size++;
    this.#table?.mark(chunk);
  }

  changed(chunk: Chunk): void {
    this.#table?.mark(chunk);
  }

  removed({ key, slots }: Chunk, at: number): void {
    this.size--;
    if ((slots[at + FLAGS] as number) & STORED)
      this.#table?.release(this.#rows.keyOf(key, slots, at, 'stored'));
  }

  split(chunk: Chunk, early: Chunk): void {
    this.#table?.markLike(early, chunk);
  }

  parts(): Chunk[] {
    const chunks: Chunk[] = ([] as Line[]).concat(...this.#all.map((timelines) => timelines.lines()));
    for (const { older } of chunks as Line[]) if (older) for (const chunk of older) chunks.push(chunk);
    return chunks;
  }

  rowsOf({ key, slots }: Chunk): Row<K, V>[] {
    const { keyOf, valueOf } = this.#rows;
    return this.#placesIn(slots).map((at) => ({
      key: keyOf(key, slots, at, 'read'),
      value: valueOf(key, slots, at),
    }));
  }

  save({ key, slots }: Chunk, isWhole: boolean, write: Write<K, V>): void {
    const { keyOf, valueOf, track } = this.#rows;
    for (let at = 0; at < slots.length; at += this.#width) {
      const flags = slots[at + FLAGS] as number;
      if (trackOf(slots, at) !== track || !(isWhole || flags & CHANGED)) continue;
      slots[at + FLAGS] = (flags & ~CHANGED) | STORED;
      const isNew = !(flags & STORED);
      write(keyOf(key, slots, at, isNew || isWhole ? 'new' : 'stored'), valueOf(key, slots, at), isNew);
    }
  }

  isGone(chunk: Chunk): boolean {
    return (chunk as Partial<Line>).isGone ?? chunk.slots.length === 0;
  }

  catchUp(steps: number): boolean {
    const hasMore = this.#all.some((timelines) => timelines.catchUp(steps));
    if (!hasMore) this.#rows.onCaughtUp?.();
    return hasMore;
  }

  beforePass(): void {
    this.#rows.beforePass?.();
  }

  group(key: Key): Row<K, V>[] {
    return this.#all
      .flatMap((timelines) => chunksOf(timelines.find(key), this.#width))
      .flatMap((chunk) => this.rowsOf(chunk));
  }

  #placesIn(slots: Slots): number[] {
    const places: number[] = [];
    for (let at = 0; at < slots.length; at += this.#width)
      if (trackOf(slots, at) === this.#rows.track) places.push(at);
    return places;
  }
}
