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
export interface Chunk extends Part {
  readonly key: Key;
  slots: Slots;
}

/** A line is its own newest chunk, and for most keys the only one. It must be, if it has items of both tracks. */
export interface Line extends Chunk {
  /** Oldest first. Neither the list nor any of them is empty. */
  older: Chunk[] | undefined;
  /** What the operator derives from the items. It goes with the last of them. */
  cache: { expire(watermark: number): void }[] | undefined;
  /** What the tables of expiries know of it. */
  timers: number;
  /** Its time in the queue of expiries, or `NaN`. Nothing in it expires before that. */
  queuedAt: number;
  isGone: boolean;
}

/** V8 learns that what a literal makes lives long, and then spares it the young generation. It does not for a class. */
export function createLine(key: Key): Line {
  return {
    slots: [],
    older: undefined,
    cache: undefined,
    marks: 0,
    timers: 0,
    queuedAt: NaN,
    isGone: false,
    key,
  };
}

export const firstSlots = (line: Line): Slots => (line.older ? (line.older[0] as Chunk) : line).slots;

/** The chunk that has the items of a time, or would have them. */
export function chunkAt(line: Line, time: number): Chunk {
  const { older } = line;
  return !older || beginsBy(line, time) ? line : (older[indexAt(older, time)] as Chunk);
}

/** The chunks that reach from one time to another. */
export function chunksOf(line: Line | undefined, width: number, from = -Infinity, to = Infinity): Chunk[] {
  if (!line) return [];
  const { older = [] } = line;
  const near = [...older.slice(indexAt(older, from), indexAt(older, to) + 1), line];
  return near.filter(({ slots }) => (slots[0] as number) <= to && (slots.at(-width) as number) >= from);
}

/** Moves about the first half of a chunk to a new one, and gives that. It cannot if all are of one time. */
export function split(line: Line, chunk: Chunk, width: number): Chunk | undefined {
  const { slots } = chunk;
  if (slots[0] === slots.at(-width)) return undefined;
  let cut = placeAfter(slots, slots[width * ((slots.length / width) >> 1)] as number, width);
  if (cut === slots.length) while (slots[cut - width] === slots.at(-width)) cut -= width;
  const older = (line.older ??= []);
  const early = { slots, marks: 0, key: line.key };
  older.splice(chunk === line ? older.length : indexAt(older, slots[0] as number), 0, early);
  chunk.slots = slots.splice(cut);
  return early;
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
