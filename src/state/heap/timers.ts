import { KeyMap } from '../../common/key-map.js';
import { type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Row, Table, Timers } from '../backend.js';

interface Entry<K> {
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
export class HeapTimers<K extends Key> implements Timers<K> {
  readonly #table: Table<K, number>;
  readonly #onFire: (key: K, time: number) => void;
  readonly #onEarlier: (time: number) => void;
  readonly #entries = new KeyMap<Entry<K>>();
  readonly #heap: Entry<K>[] = [];
  #created = 0;

  constructor(
    table: Table<K, number>,
    onFire: (key: K, time: number) => void,
    onEarlier: (time: number) => void,
  ) {
    this.#table = table;
    this.#onFire = onFire;
    this.#onEarlier = onEarlier;
    for (const row of table.rows()) this.#add(keyId(row.key), row);
  }

  get size(): number {
    return this.#heap.length;
  }

  get(key: K): number | undefined {
    return this.#entries.get(keyId(key))?.row.value;
  }

  set(key: K, time: number): void {
    const id = keyId(key);
    const entry = this.#entries.get(id);
    if (!entry) return this.#add(id, this.#table.insert(key, time, id));
    if (time !== entry.row.value) this.#table.update(entry.row, time);
    if (time >= entry.sortedBy) return;
    entry.sortedBy = time;
    this.#settle(entry);
    this.#onEarlier(time);
  }

  delete(key: K): void {
    const entry = this.#entries.get(keyId(key));
    if (entry) this.#remove(entry);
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
    this.#remove(first);
    this.#onFire(first.row.key, first.row.value);
  }

  #add(id: KeyId, row: Row<K, number>): void {
    const entry = { id, row, order: this.#created++, sortedBy: row.value, index: this.#heap.length };
    this.#entries.set(id, entry);
    this.#heap.push(entry);
    this.#settle(entry);
    this.#onEarlier(row.value);
  }

  #remove(entry: Entry<K>): void {
    this.#entries.delete(entry.id);
    this.#table.delete(entry.row.key, entry.id);
    const last = this.#heap.pop();
    if (!last || last === entry) return;
    last.index = entry.index;
    this.#settle(last);
  }

  /** Moves an entry up or down from its index to where it belongs. */
  #settle(entry: Entry<K>): void {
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

function precedes<K>(a: Entry<K>, b: Entry<K>): boolean {
  return a.sortedBy < b.sortedBy || (a.sortedBy === b.sortedBy && a.order < b.order);
}
