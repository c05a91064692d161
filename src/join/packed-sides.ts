// The waiting events of an inner join in the heap. Nothing is emitted when one expires, so none needs a timer.
// A job stores them as the same rows that stored-sides.ts works on.
import type { Key } from '../common/keys.js';
import type { Cell } from '../state/backend.js';
import type { HeapTables } from '../state/heap/tables.js';
import { ExpiryTable } from '../state/timelines/expiry-table.js';
import { ItemTable, type KeyUse } from '../state/timelines/item-table.js';
import {
  type Chunk,
  CHUNK_ITEMS,
  chunksOf,
  FIELDS,
  FLAGS,
  type Line,
  OWN_FLAG as MATCHED,
  placeAfter,
  type Slots,
  trackOf,
} from '../state/timelines/line.js';
import { Timelines } from '../state/timelines/timelines.js';
import { type Counts, countsIn, type Partner, type Side, type Sides, type Waiting } from './waiting.js';

/** An event is an item on the track of its side. `NUMBER` is its row's key, once it is stored. */
const SIDES = ['left', 'right'] as const;
const VALUE = FIELDS;
const NUMBER = FIELDS + 1;
const WIDTH = FIELDS + 2;

const NONE: readonly Partner[] = [];

/**
 * A key has one line for both sides, so that an event takes one look-up. Once that is crowded, a search would pass too
 * many events of the wrong side, and the key has a line for each side until it falls silent.
 */
export class PackedSides<K extends Key> implements Sides<K> {
  readonly #mixed: Timelines;
  readonly #apart: readonly [Timelines, Timelines];
  readonly #all: readonly Timelines[];
  readonly #counts: Cell<Counts>;
  #keysApart = 0;

  constructor(state: HeapTables, keep: Record<Side, number>, watermark: number) {
    const layout = { width: WIDTH, slack: 2 * Math.max(keep.left, keep.right) };
    const apart = (side: Side, other: 0 | 1): Timelines => {
      const onLine = (key: Key, by: number): void => {
        if (!this.#apart[other].peek(key)) this.#keysApart += by;
      };
      return new Timelines({ ...layout, keep: [keep[side]], onLine }, watermark);
    };
    this.#mixed = new Timelines({ ...layout, keep: [keep.left, keep.right] }, watermark);
    this.#apart = [apart('left', 1), apart('right', 0)];
    this.#all = [this.#mixed, ...this.#apart];
    this.#counts = countsIn(state);
    if (state.namespace) this.#restore(state);
  }

  get keyCount(): number {
    this.catchUp();
    return this.#counts.value.keys;
  }

  meet(side: Side, event: Waiting<K>, from: number, to: number): readonly Partner[] {
    const { key } = event;
    const track = side === 'left' ? 0 : 1;
    const other = side === 'left' ? 1 : 0;
    const line = this.#mixedLine(key);
    const partners = line
      ? match(this.#mixed, line, other, from, to)
      : matchAll(this.#apart[other], key, other, from, to);
    event.matched = !!partners;
    this.#add(line, track, event);
    return partners ?? NONE;
  }

  keys(): K[] {
    this.catchUp();
    const [left, right] = this.#apart;
    const onlyRight = right.lines().filter(({ key }) => !left.peek(key));
    return [...this.#mixed.lines(), ...left.lines(), ...onlyRight].map(({ key }) => key as K);
  }

  forget(key: K): void {
    for (const events of this.#all) events.forget(key);
    this.#count();
  }

  advance(watermark: number): void {
    this.#mixed.advance(watermark);
    this.#apart[0].advance(watermark);
    this.#apart[1].advance(watermark);
  }

  rewind(): void {
    for (const events of this.#all) events.rewind();
  }

  due(): number {
    return this.#all.reduce((due, events) => Math.min(due, events.due()), Infinity);
  }

  catchUp(): void {
    for (const events of this.#all) events.catchUp();
    this.#count();
  }

  /** Gives `undefined` for a key whose sides are apart. */
  #mixedLine(key: Key): Line | undefined {
    const isApart = this.#keysApart > 0 && (this.#apart[0].peek(key) ?? this.#apart[1].peek(key));
    return isApart ? undefined : this.#mixed.open(key);
  }

  #add(mixed: Line | undefined, track: number, event: Waiting<Key>, number = 0): void {
    const events = mixed ? this.#mixed : (this.#apart[track] as Timelines);
    const line = mixed ?? events.open(event.key);
    const chunk = events.roomFor(line, event.timestamp);
    const { slots } = chunk;
    const at = placeAfter(slots, event.timestamp, WIDTH);
    events.insert(line, chunk, at, event.timestamp, event.matched ? track | MATCHED : track);
    slots[at + VALUE] = event.value;
    slots[at + NUMBER] = number;
    if (mixed && slots.length >= CHUNK_ITEMS * WIDTH) this.#separate(mixed);
  }

  #separate({ key, slots: crowded }: Line): void {
    const slots = crowded.slice();
    this.#mixed.forget(key);
    for (let at = 0; at < slots.length; at += WIDTH)
      this.#add(undefined, trackOf(slots, at), eventOf(key, slots, at), slots[at + NUMBER] as number);
  }

  /**
   * Takes in the stored rows, and from then on stands for them. The numbers of a table's rows must rise, since format 1
   * goes on from the last. Rows are written key by key, so each gets its number as it is written.
   */
  #restore(state: HeapTables): void {
    const counts = this.#counts;
    let { next } = counts.value;
    // A reader gets numbers below all of those, in case it makes a table of the rows.
    let shown = Number.MIN_SAFE_INTEGER;
    for (const [track, side] of SIDES.entries()) {
      for (const { key: number, value: event } of state.table<number, Waiting<K>>(side).rows()) {
        this.#add(this.#mixedLine(event.key), track, event, number);
        // Format 1 need not hold the counts.
        next = Math.max(next, number + 1);
      }
    }

    function keyOf(_key: Key, slots: Slots, at: number, use: KeyUse): number {
      if (use === 'new') slots[at + NUMBER] = next++;
      return use === 'read' ? shown++ : (slots[at + NUMBER] as number);
    }

    /** The counts may be written before the events, each of which may take a number. */
    function beforePass(): void {
      if (counts.value.next >= next + counts.value.events) return;
      counts.value.next = next + counts.value.events;
      counts.touch();
    }

    for (const [track, name] of SIDES.entries()) {
      const all = [this.#mixed, this.#apart[track] as Timelines];
      const expiry = new ExpiryTable(state, `${name} expiry`, all, track);
      const onCaughtUp = (): void => this.#count();
      new ItemTable(state, all, { name, track, expiry, keyOf, valueOf: eventOf, onCaughtUp, beforePass });
    }
  }

  #count(): void {
    const counts = this.#counts.value;
    const events = this.#all.reduce((total, { size }) => total + size, 0);
    const keys = this.#mixed.lineCount + this.#keysApart;
    if (counts.events === events && counts.keys === keys) return;
    Object.assign(counts, { events, keys });
    this.#counts.touch();
  }
}

const eventOf = (key: Key, slots: Slots, at: number): Waiting<Key> => ({
  key,
  value: slots[at + VALUE],
  timestamp: slots[at] as number,
  matched: ((slots[at + FLAGS] as number) & MATCHED) > 0,
});

function matchAll(
  events: Timelines,
  key: Key,
  track: number,
  from: number,
  to: number,
): Partner[] | undefined {
  let found: Partner[] | undefined;
  for (const chunk of chunksOf(events.find(key), WIDTH, from, to))
    found = match(events, chunk, track, from, to, found);
  return found;
}

/** Marks a chunk's events of one track between two times as matched, and adds them to `found` or a new list. */
function match(
  events: Timelines,
  chunk: Chunk,
  track: number,
  from: number,
  to: number,
  found?: Partner[],
): Partner[] | undefined {
  const { slots } = chunk;
  let partners = found;
  for (let at = 0; at < slots.length; at += WIDTH) {
    const timestamp = slots[at] as number;
    if (timestamp > to) break;
    if (timestamp < from || trackOf(slots, at) !== track) continue;
    const partner = { value: slots[at + VALUE], timestamp };
    if (partners) partners.push(partner);
    else partners = [partner];
    if ((slots[at + FLAGS] as number) & MATCHED) continue;
    (slots[at + FLAGS] as number) |= MATCHED;
    events.touch(chunk, at);
  }
  return partners;
}
