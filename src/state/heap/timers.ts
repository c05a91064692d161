import { type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Row, Timers } from '../backend.js';
import type { Entry, LinkedRow, View } from './entry.js';
import type { HeapTable } from './table.js';

interface Timer<K> extends Entry {
  readonly id: KeyId;
  readonly row: Row<K, number>;
  /** Breaks ties by age. A restore keeps the table's order, and so the order of firing. */
  readonly order: number;
  index: number;
}

/**
 * A binary heap over a table of times.
 * Postponing one takes constant time: it moves in the heap only when its old time comes up.
 */
export class HeapTimers<K extends Key> implements Timers<K>, View<K, number> {
  /** A table has only one queue. */
  readonly name = undefined;
  readonly #table: HeapTable<K, number>;
  readonly #onFire: (key: K, time: number) => void;
  readonly #onEarlier: (time: number) => void;
  readonly #heap: Timer<K>[] = [];
  /** The time by which each place is sorted, which lags when its timer has been postponed. Apart, it is quick to compare. */
  readonly #times: number[] = [];
  #created = 0;

  constructor(
    table: HeapTable<K, number>,
    onFire: (key: K, time: number) => void,
    onEarlier: (time: number) => void,
  ) {
    this.#table = table;
    this.#onFire = onFire;
    this.#onEarlier = onEarlier;
    table.attach(this);
  }

  get size(): number {
    return this.#heap.length;
  }

  get(key: K): number | undefined {
    return this.#table.get(key);
  }

  set(key: K, time: number): void {
    const id = keyId(key);
    const row = this.#table.row(key, id);
    if (!row) return void this.#table.insert(key, time, id);
    const before = row.value;
    if (time !== before) this.#table.update(row, time);
    if (time < before) this.#table.move(row);
  }

  delete(key: K): void {
    this.#table.delete(key);
  }

  next(): number | undefined {
    for (let first; (first = this.#heap[0]); this.#settle(first, 0, first.row.value))
      if (this.#times[0] === first.row.value) return first.row.value;
    return undefined;
  }

  fireNext(): void {
    const first = this.#heap[0];
    if (!first) return;
    this.#table.delete(first.row.key, first.id);
    this.#onFire(first.row.key, first.row.value);
  }

  add(row: LinkedRow<K, number>, id = keyId(row.key)): void {
    const entry = { view: this, next: row.entry, id, row, order: this.#created++, index: 0 };
    row.entry = entry;
    this.#settle(entry, this.#heap.length, row.value);
    this.#onEarlier(row.value);
  }

  move(entry: Timer<K>): void {
    const time = entry.row.value;
    if (time >= (this.#times[entry.index] as number)) return;
    this.#settle(entry, entry.index, time);
    this.#onEarlier(time);
  }

  remove(entry: Timer<K>): void {
    const last = this.#heap.pop() as Timer<K>;
    const time = this.#times.pop() as number;
    if (last !== entry) this.#settle(last, entry.index, time);
  }

  /** Puts an entry where it belongs, going up or down from a place that is free. */
  #settle(entry: Timer<K>, from: number, time: number): void {
    const heap = this.#heap;
    const times = this.#times;
    let at = from;
    for (let parent; at > 0 && !this.#precedes((parent = (at - 1) >> 1), time, entry); at = parent)
      this.#put(heap[parent] as Timer<K>, at, times[parent] as number);
    for (let child; at >= from && (child = 2 * at + 1) < heap.length; at = child) {
      if (
        child + 1 < heap.length &&
        this.#precedes(child + 1, times[child] as number, heap[child] as Timer<K>)
      )
        child++;
      if (!this.#precedes(child, time, entry)) break;
      this.#put(heap[child] as Timer<K>, at, times[child] as number);
    }
    this.#put(entry, at, time);
  }

  #put(entry: Timer<K>, at: number, time: number): void {
    this.#heap[(entry.index = at)] = entry;
    this.#times[at] = time;
  }

  /** Whether the timer at a place comes before another. */
  #precedes(at: number, time: number, other: Timer<K>): boolean {
    const own = this.#times[at] as number;
    return own < time || (own === time && (this.#heap[at] as Timer<K>).order < other.order);
  }
}
