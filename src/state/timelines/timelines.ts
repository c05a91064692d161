import { KeyMap } from '../../common/key-map.js';
import { type Key, keyId } from '../../common/keys.js';
import { DueQueue } from './due-queue.js';
import { CHANGED, type Chunk, CHUNK_ITEMS, FLAGS, Line, STORED, trackOf } from './line.js';

export interface Layout {
  /** How many slots an item takes. */
  readonly width: number;
  /** An item expires when the watermark rises to its time plus this. */
  readonly keep: number;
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
  readonly keep: number;
  /** How many items there are. */
  size = 0;
  /** By track. There are none outside a job. */
  readonly watchers: ItemWatcher[] = [];
  readonly #layout: Layout;
  readonly #lines = new KeyMap<Line>();
  /** An entry whose time is not its line's `queuedAt` is void. */
  readonly #queue = new DueQueue<Line>();
  /** Lines with an item that was due when it came. It stays until the watermark rises, as it would with a timer. */
  #overdue: Line[] = [];
  #watermark: number;

  constructor(layout: Layout, watermark: number) {
    this.width = layout.width;
    this.keep = layout.keep;
    this.#layout = layout;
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
    if (!line || line.oldest + this.keep > this.#watermark) return line;
    if (this.#overdue.length === 0 || line.queuedAt <= this.#watermark) this.#expire(line, this.#watermark);
    return line;
  }

  /** The same, made if need be. A new one must get an item at once. */
  open(key: Key): Line {
    let line = this.find(key);
    if (line) return line;
    this.#lines.set(keyId(key), (line = new Line(key, [])));
    this.#layout.onLine?.(key, 1);
    return line;
  }

  /** The chunk for an item of this time. */
  roomFor(line: Line, time: number): Chunk {
    const chunk = line.chunkAt(time);
    const early = chunk.slots.length > CHUNK_ITEMS * this.width && line.split(chunk, this.width);
    if (!early) return chunk;
    this.watchers[trackOf(early.slots, 0)]?.split(chunk, early);
    return line.chunkAt(time);
  }

  /** Adds an item, whose fields the caller is to fill. Until the items have a table, they are those that it had. */
  insert(line: Line, chunk: Chunk, at: number, time: number, flags = 0): void {
    const { width } = this;
    const { slots } = chunk;
    for (let slot = 0; slot < width; slot++) slots.push(0);
    for (let slot = slots.length - 1; slot >= at + width; slot--) slots[slot] = slots[slot - width];
    slots[at] = time;
    slots[at + FLAGS] = flags | (this.watchers.length > 0 ? CHANGED : STORED);
    this.size++;
    if (at === 0) this.#enqueue(line, time + this.keep);
    if (this.watchers.length === 0) return;
    const track = trackOf(slots, at);
    const watcher = this.watchers[track] as ItemWatcher;
    watcher.added(chunk);
    if (line.oldestOf(track, width) === time) watcher.expiry.moved(line, this);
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
    else this.#enqueue(line, line.oldest + this.keep);
  }

  #expire(line: Line, watermark: number): void {
    const { older } = line;
    let tracks = 0;
    if (older) {
      let emptied = 0;
      for (const chunk of older) {
        tracks |= this.#expireIn(chunk, watermark);
        if (chunk.slots.length > 0) break;
        emptied++;
      }
      if (emptied === older.length) line.older = undefined;
      else if (emptied > 0) older.splice(0, emptied);
    }
    if (!line.older) tracks |= this.#expireIn(line, watermark);
    if (line.slots.length === 0) line.cache = undefined;
    else if (line.cache) for (const derived of line.cache) derived.expire(watermark);
    if (tracks & 1) this.watchers[0]?.expiry.moved(line, this);
    if (tracks & 2) this.watchers[1]?.expiry.moved(line, this);
  }

  /** Returns a bit for each watched track that has lost items. */
  #expireIn(chunk: Chunk, watermark: number): number {
    const { width, keep, watchers } = this;
    const { slots } = chunk;
    let [end, tracks] = [0, 0];
    for (; end < slots.length && (slots[end] as number) + keep <= watermark; end += width) {
      this.size--;
      if (watchers.length === 0) continue;
      tracks |= 1 << trackOf(slots, end);
      watchers[trackOf(slots, end)]?.removed(chunk, end);
    }
    if (end > 0) for (let slot = end; slot < slots.length; slot++) slots[slot - end] = slots[slot];
    // Setting the length is a slow call, and gives up the room that the next items need.
    for (; end > 0; end--) slots.pop();
    return tracks;
  }

  #close(line: Line): void {
    line.isGone = true;
    line.queuedAt = NaN;
    this.#lines.delete(keyId(line.key));
    this.#layout.onLine?.(line.key, -1);
  }
}
