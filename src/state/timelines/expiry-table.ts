import type { Key } from '../../common/keys.js';
import type { Row } from '../backend.js';
import { pack, type PackedTable, type Packing, type Write } from '../heap/packed-table.js';
import type { HeapTables } from '../heap/tables.js';
import { type Line, TRACKS } from './line.js';
import type { Timelines } from './timelines.js';

/**
 * The timers that a job stores beside a track's items: for each key, when its first item in any of the timelines
 * expires. Nothing here fires them. They are for the engine that works on rows, which may be the next to read them.
 */
export class ExpiryTable implements Packing<Key, number, Line> {
  /** How many keys have items. */
  size = 0;
  readonly #state: HeapTables;
  readonly #name: string;
  readonly #all: readonly Timelines[];
  readonly #track: number;
  /** Bits of a line's `timers`: it has items of the track, and the store has its key's timer. One line knows that. */
  readonly #hasItems: number;
  readonly #isStored: number;
  #table: PackedTable<Key, number, Line> | undefined;

  /** The timelines must have taken in their rows. */
  constructor(state: HeapTables, name: string, all: readonly Timelines[], track: number) {
    this.#state = state;
    this.#name = name;
    this.#all = all;
    this.#track = track;
    this.#hasItems = 1 << (2 * track);
    this.#isStored = 2 << (2 * track);
    for (const timelines of all) for (const line of timelines.lines()) this.moved(line, timelines);
    for (const line of this.parts()) line.timers |= this.#isStored;

    // A migration may have outdated the stored ones.
    const rows = [...state.table<Key, number>(name).rows()];
    if (rows.some(({ key, value }) => value !== this.get(key))) state.drop(name);
    this.#table = pack(state, name, this, TRACKS + track);
  }

  /** Stores no timers any more. */
  drop(): void {
    this.#state.drop(this.#name);
    this.#table = undefined;
  }

  /** Hears that a line's first item of the track is another, or that it has none left. */
  moved(line: Line, owner: Timelines): void {
    const hasItems = owner.expiryOf(line, this.#track) !== undefined;
    if (hasItems) this.#table?.mark(line);
    if (hasItems === (line.timers & this.#hasItems) > 0) return;
    const stored = line.timers & this.#isStored;
    line.timers &= ~(this.#hasItems | this.#isStored);
    const other = this.#lineOf(line.key, this.#hasItems, owner);
    if (!other) this.size += hasItems ? 1 : -1;
    if (hasItems) line.timers |= this.#hasItems;
    else if (other) {
      other.timers |= stored;
      this.#table?.mark(other);
    } else if (stored) this.#table?.release(line.key);
  }

  /** One line for each key. */
  parts(): Line[] {
    return this.#all.flatMap((timelines, index) =>
      timelines
        .lines()
        .filter(
          (line) =>
            line.timers & this.#hasItems && (index === 0 || this.#lineOf(line.key, this.#hasItems) === line),
        ),
    );
  }

  rowsOf({ key }: Line): Row<Key, number>[] {
    return [{ key, value: this.get(key) as number }];
  }

  save(line: Line, _isWhole: boolean, write: Write<Key, number>): void {
    if (!(line.timers & this.#hasItems)) return;
    const isNew = !(line.timers & this.#isStored) && !this.#lineOf(line.key, this.#isStored);
    line.timers |= this.#isStored;
    write(line.key, this.get(line.key) as number, isNew);
  }

  isGone(line: Line): boolean {
    return line.isGone;
  }

  catchUp(steps: number): boolean {
    return this.#all.some((timelines) => timelines.catchUp(steps));
  }

  get(key: Key): number | undefined {
    let due: number | undefined;
    for (const timelines of this.#all) {
      const line = timelines.lineCount > 0 && timelines.peek(key);
      const own = line ? timelines.expiryOf(line, this.#track) : undefined;
      if (own !== undefined) due = Math.min(due ?? own, own);
    }
    return due;
  }

  /** The first of a key's lines that has this bit. */
  #lineOf(key: Key, bit: number, except?: Timelines): Line | undefined {
    for (const timelines of this.#all) {
      const line = timelines !== except && timelines.lineCount > 0 && timelines.peek(key);
      if (line && line.timers & bit) return line;
    }
    return undefined;
  }
}
