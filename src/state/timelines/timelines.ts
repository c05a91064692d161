import { KeyMap } from '../../common/key-map.js';
import { type Key, keyId } from '../../common/keys.js';
import { DueQueue } from './due-queue.js';
import {
  CHANGED,
  type Chunk,
  CHUNK_ITEMS,
  chunkAt,
  createLine,
  firstSlots,
  FLAGS,
  type Line,
  split,
  STORED,
  trackOf,
} from './line.js';

export interface Layout {
  /** How many slots an item takes. */
  readonly width: number;
  /** For each track: an item expires when the watermark rises to its time plus this. */
  readonly keep: readonly [number, number?];
  /** How much later a key that has fallen silent may be cleared, unless someone looks. */
  readonly slack: number;
  /** Hears of each line that comes or goes. */
  readonly onLine?: (key: Key, by: 1 | -1) => void;
}

/** In a job, what keeps the rows of one track up to date. */
export interface ItemWatcher {
  readonly expiry: { moved(line: Line, owner: Timelines): void };
  added(chunk: Chunk): void;
  changed(chunk: Chunk): void;
  removed(chunk: Chunk, at: number): void;
  split(chunk: Chunk, early: Chunk): void;
}

/**
 * For each key, items in order of time that expire without a word. A timer for each would cost more than all else, so
 * a key is cleared when it is next used, or once its `slack` is over. `catchUp` makes up for that before anyone looks.
 */
export class Timelines {
  readonly width: number;
  /** How many items there are. */
  size = 0;
  /** By track. There are none outside a job. */
  readonly watchers: ItemWatcher[] = [];
  readonly #layout: Layout;
  readonly #keep: readonly number[];
  readonly #leastKeep: number;
  readonly #lines = new KeyMap<Line>();
  /** An entry whose time is not its line's `queuedAt` is void. */
  readonly #queue = new DueQueue<Line>();
  /** Lines with an item that was due when it came. It stays until the watermark rises, as it would with a timer. */
  readonly #overdue: Line[] = [];
  #watermark: number;

  constructor(layout: Layout, watermark: number) {
    const [first, second = first] = layout.keep;
    this.width = layout.width;
    this.#layout = layout;
    this.#keep = [first, second];
    this.#leastKeep = Math.min(first, second);
    this.#watermark = watermark;
  }

  get lineCount(): number {
    return this.#lines.size;
  }

  lines(): Line[] {
    return this.#lines.toArray();
  }

  /** A key's line as it lies, perhaps with expired items. */
  peek(key: Key): Line | undefined {
    return this.#lines.get(keyId(key));
  }

  /** A key's line without expired items, and so perhaps empty. */
  find(key: Key): Line | undefined {
    const line = this.peek(key);
    if (line && (this.#overdue.length === 0 || line.queuedAt <= this.#watermark))
      this.#expire(line, this.#watermark);
    return line;
  }

  /** The same, made if need be. A new one must get an item at once. */
  open(key: Key): Line {
    return this.find(key) ?? this.#create(key);
  }

  /** When a line's first item of a track expires. */
  expiryOf(line: Line, track: number): number | undefined {
    const slots = firstSlots(line);
    for (let at = 0; at < slots.length; at += this.width)
      if (trackOf(slots, at) === track) return (slots[at] as number) + (this.#keep[track] as number);
    return undefined;
  }

  /** The chunk for an item of this time. */
  roomFor(line: Line, time: number): Chunk {
    const chunk = chunkAt(line, time);
    const early = chunk.slots.length > CHUNK_ITEMS * this.width && split(line, chunk, this.width);
    if (!early) return chunk;
    this.watchers[trackOf(early.slots, 0)]?.split(chunk, early);
    return chunkAt(line, time);
  }

  /** Adds an item, whose fields the caller is to fill. Until the items have a table, they are those that it had. */
  insert(line: Line, chunk: Chunk, at: number, time: number, flags = 0): void {
    const { width, watchers } = this;
    const { slots } = chunk;
    for (let slot = 0; slot < width; slot++) slots.push(0);
    for (let slot = slots.length - 1; slot >= at + width; slot--) slots[slot] = slots[slot - width];
    slots[at] = time;
    slots[at + FLAGS] = flags | (watchers.length > 0 ? CHANGED : STORED);
    this.size++;
    const track = trackOf(slots, at);
    const due = time + (this.#keep[track] as number);
    this.#enqueue(line, due);
    if (watchers.length === 0) return;
    const watcher = watchers[track] as ItemWatcher;
    watcher.added(chunk);
    if (this.expiryOf(line, track) === due) watcher.expiry.moved(line, this);
  }

  /** Records a change to an item's fields. */
  touch(chunk: Chunk, at: number): void {
    if (this.watchers.length === 0) return;
    (chunk.slots[at + FLAGS] as number) |= CHANGED;
    this.watchers[trackOf(chunk.slots, at)]?.changed(chunk);
  }

  forget(key: Key): void {
    const line = this.peek(key);
    if (!line) return;
    this.#expire(line, Infinity);
    this.#close(line);
  }

  advance(watermark: number): void {
    this.#watermark = watermark;
    if (this.#overdue.length > 0) for (const line of this.#overdue.splice(0)) this.#visit(line);
    const limit = watermark - this.#layout.slack;
    while (this.#queue.time <= limit) this.#visitFirst();
  }

  /** Clears the keys that have expired items, or at most so many. Returns whether some are left. */
  catchUp(steps = Infinity): boolean {
    for (let left = steps; this.#queue.time <= this.#watermark; this.#visitFirst())
      if (left-- === 0) return true;
    return false;
  }

  /** Event time starts again, which must not bring expired items back to life. */
  rewind(): void {
    this.catchUp();
    this.#watermark = -Infinity;
  }

  /** The next watermark that frees anything. Outside a job nobody can tell when it does, so that has its slack. */
  due(): number {
    const queue = this.#queue;
    const isExact = this.watchers.length > 0;
    if (isExact) this.catchUp();
    if (this.#overdue.length > 0) return this.#watermark;
    while (queue.first && queue.first.queuedAt !== queue.time) queue.deleteFirst();
    return queue.first ? queue.time + (isExact ? 0 : this.#layout.slack) : Infinity;
  }

  #create(key: Key): Line {
    const line = createLine(key);
    this.#lines.set(keyId(key), line);
    this.#layout.onLine?.(key, 1);
    return line;
  }

  #enqueue(line: Line, due: number): void {
    if (due <= this.#watermark) {
      line.queuedAt = NaN;
      this.#overdue.push(line);
    } else if (!(line.queuedAt <= due)) this.#queue.add(line, (line.queuedAt = due));
  }

  #visitFirst(): void {
    const { time } = this.#queue;
    const line = this.#queue.first as Line;
    this.#queue.deleteFirst();
    if (line.queuedAt === time) this.#visit(line);
  }

  #visit(line: Line): void {
    if (line.isGone) return;
    this.#expire(line, this.#watermark);
    line.queuedAt = NaN;
    if (line.slots.length === 0) this.#close(line);
    else
      this.#enqueue(line, Math.min(this.expiryOf(line, 0) ?? Infinity, this.expiryOf(line, 1) ?? Infinity));
  }

  #expire(line: Line, watermark: number): void {
    let tracks = line.older ? this.#expireOlder(line, line.older, watermark) : 0;
    if (!line.older) tracks |= this.#expireIn(line, watermark);
    if (tracks === 0) return;
    if (line.slots.length === 0) line.cache = undefined;
    else line.cache?.forEach((derived) => derived.expire(watermark));
    if (this.watchers.length === 0) return;
    if (tracks & 1) this.watchers[0]?.expiry.moved(line, this);
    if (tracks & 2) this.watchers[1]?.expiry.moved(line, this);
  }

  #expireOlder(line: Line, older: Chunk[], watermark: number): number {
    let tracks = 0;
    let emptied = 0;
    for (const chunk of older) {
      tracks |= this.#expireIn(chunk, watermark);
      if (chunk.slots.length > 0) break;
      emptied++;
    }
    if (emptied === older.length) line.older = undefined;
    else if (emptied > 0) older.splice(0, emptied);
    return tracks;
  }

  /** Returns a bit for each track that has lost items. */
  #expireIn(chunk: Chunk, watermark: number): number {
    const { width, watchers } = this;
    const { slots } = chunk;
    let tracks = 0;
    let gap = 0;
    for (let at = 0; at < slots.length; at += width) {
      const time = slots[at] as number;
      if (gap === 0 && time + this.#leastKeep > watermark) return 0;
      const track = trackOf(slots, at);
      if (time + (this.#keep[track] as number) <= watermark) {
        if (watchers.length > 0) watchers[track]?.removed(chunk, at);
        tracks |= 1 << track;
        gap += width;
        this.size--;
      } else if (gap > 0) for (let slot = at; slot < at + width; slot++) slots[slot - gap] = slots[slot];
    }
    // Setting the length is a slow call, and gives up the room that the next items need.
    for (; gap > 0; gap--) slots.pop();
    return tracks;
  }

  #close(line: Line): void {
    line.isGone = true;
    line.queuedAt = NaN;
    this.#lines.delete(keyId(line.key));
    this.#layout.onLine?.(line.key, -1);
  }
}
