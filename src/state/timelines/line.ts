// One key's items in order of time. They lie side by side in flat arrays, `width` slots to an item, since an object
// for each would be larger and outlive the young generation. An item's first slot is its time, and its second its flags.
import type { Key } from '../../common/keys.js';
import { countBefore } from '../../common/search.js';
import type { Part } from '../heap/packed-table.js';

export type Slots = unknown[];

/** The places of an item's flags, and of the first slot that is the operator's. */
export const FLAGS = 1;
export const FIELDS = 2;

/** An item is on one of two tracks, each of which is stored in tables of its own. That is its lowest flag. */
export const TRACKS = 2;
export const trackOf = (slots: Slots, at: number): number => (slots[at + FLAGS] as number) & 1;

/** The other flags: the store has a row for the item, that row lacks a change, and one for the operator. */
export const STORED = 2;
export const CHANGED = 4;
export const OWN_FLAG = 8;

/** A chunk of more items is split. That bounds what an insertion moves, and what a checkpoint looks through. */
export const CHUNK_ITEMS = 64;

/** Items of one time are always in one chunk, and so are stored in their order of arrival. */
export class Chunk implements Part {
  marks = 0;
  readonly key: Key;
  slots: Slots;

  constructor(key: Key, slots: Slots) {
    this.key = key;
    this.slots = slots;
  }
}

/** A line is its own newest chunk, and for most keys the only one. It must be, if it has items of both tracks. */
export class Line extends Chunk {
  /** Oldest first. Neither the list nor any of them is empty. */
  older: Chunk[] | undefined = undefined;
  /** Its time in the queue of expiries, or `NaN`. Nothing in it expires before that. */
  queuedAt = NaN;
  isGone = false;
  /** What the tables of expiries know of it. */
  timers = 0;
  /** What the operator derives from the items. It goes with the last of them. */
  cache: { expire(watermark: number): void }[] | undefined = undefined;

  /** The time of its first item, or `Infinity`. */
  get oldest(): number {
    const { slots } = this.older?.[0] ?? this;
    return slots.length > 0 ? (slots[0] as number) : Infinity;
  }

  oldestOf(track: number, width: number): number | undefined {
    const { slots } = this.older?.[0] ?? this;
    for (let at = 0; at < slots.length; at += width)
      if (trackOf(slots, at) === track) return slots[at] as number;
    return undefined;
  }

  /** The chunk that has the items of a time, or would have them. */
  chunkAt(time: number): Chunk {
    const { older } = this;
    return !older || beginsBy(this, time) ? this : (older[indexAt(older, time)] as Chunk);
  }

  /** Those that reach from one time to another. */
  chunks(width: number, from = -Infinity, to = Infinity): Chunk[] {
    const { older = [] } = this;
    const near = [...older.slice(indexAt(older, from), indexAt(older, to) + 1), this];
    return near.filter(({ slots }) => (slots[0] as number) <= to && (slots.at(-width) as number) >= from);
  }

  /** Moves about the first half of a chunk to a new one, and gives that. It cannot if all are of one time. */
  split(chunk: Chunk, width: number): Chunk | undefined {
    const { slots } = chunk;
    if (slots[0] === slots[slots.length - width]) return undefined;
    let cut = placeAfter(slots, slots[width * ((slots.length / width) >> 1)] as number, width);
    if (cut === slots.length) while (slots[cut - width] === slots[slots.length - width]) cut -= width;
    const older = (this.older ??= []);
    const place = chunk === this ? older.length : indexAt(older, slots[0] as number);
    const early = new Chunk(this.key, slots);
    chunk.slots = slots.splice(cut);
    older.splice(place, 0, early);
    return early;
  }
}

/** The place after the items up to a time. */
export function placeAfter(slots: Slots, time: number, width: number): number {
  let at = slots.length;
  if (at > 0 && (slots[0] as number) > time) return 0;
  while (at > 0 && (slots[at - width] as number) > time) at -= width;
  return at;
}

const beginsBy = ({ slots }: Chunk, time: number): boolean => (slots[0] as number) <= time;

const indexAt = (chunks: Chunk[], time: number): number =>
  Math.max(countBefore(chunks, time, beginsBy) - 1, 0);
