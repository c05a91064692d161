import { type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Row, Timers } from '../backend.js';
import type { Entry, LinkedRow, View } from './entry.js';
import type { HeapTable } from './table.js';

interface Timer<K> extends Entry {
  readonly id: KeyId;
  readonly row: Row<K, number>;
  /** Breaks ties by age. A restore keeps the table's order, and so the order of firing. */
  readonly order: number;
  /** The time by which the heap has sorted it, which lags when the timer has been postponed. */
  sortedBy: number;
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
    for (let first; (first = this.#heap[0]); this.#settle(first)) {
      if (first.sortedBy === first.row.value) return first.sortedBy;
      first.sortedBy = first.row.value;
    }
    return undefined;
  }

  fireNext(): void {
    const first = this.#heap[0];
    if (!first) return;
    this.#table.delete(first.row.key, first.id);
    this.#onFire(first.row.key, first.row.value);
  }

  add(row: LinkedRow<K, number>, id = keyId(row.key)): void {
    const { entry: next, value: sortedBy } = row;
    const entry = { view: this, next, id, row, order: this.#created++, sortedBy, index: this.#heap.length };
    row.entry = entry;
    this.#heap.push(entry);
    this.#settle(entry);
    this.#onEarlier(sortedBy);
  }

  move(entry: Timer<K>): void {
    if (entry.row.value >= entry.sortedBy) return;
    entry.sortedBy = entry.row.value;
    this.#settle(entry);
    this.#onEarlier(entry.sortedBy);
  }

  remove(entry: Timer<K>): void {
    const last = this.#heap.pop();
    if (!last || last === entry) return;
    last.index = entry.index;
    this.#settle(last);
  }

  /** Moves an entry up or down from its index to where it belongs. */
  #settle(entry: Timer<K>): void {
    const heap = this.#heap;
    for (;;) {
      const { index } = entry;
      let other = index > 0 ? heap[(index - 1) >> 1] : undefined;
      if (!other || precedes(other, entry)) {
        const left = heap[2 * index + 1];
        const right = heap[2 * index + 2];
        other = left && right && precedes(right, left) ? right : left;
        if (!other || precedes(entry, other)) break;
      }
      entry.index = other.index;
      other.index = index;
      heap[index] = other;
    }
    heap[entry.index] = entry;
  }
}

function precedes<K>(a: Timer<K>, b: Timer<K>): boolean {
  return a.sortedBy < b.sortedBy || (a.sortedBy === b.sortedBy && a.order < b.order);
}
