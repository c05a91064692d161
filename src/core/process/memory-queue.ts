import { SortedList } from '../../common/sorted-list.js';
import type { TimerQueue } from '../runtime/engine.js';

export interface Queued {
  readonly timestamp: number;
  /** Rises in order of creation, and breaks ties. */
  readonly id: number;
}

const precedes = (a: Queued, b: Queued): boolean =>
  a.timestamp < b.timestamp || (a.timestamp === b.timestamp && a.id < b.id);

/** Items that fire in the same order as stored timers would, without the cost of a row and a key for each. */
export class MemoryQueue<T extends Queued> implements TimerQueue {
  readonly #items = new SortedList<T, Queued>(precedes);
  readonly #onFire: (item: T) => void;
  readonly #onEarlier: (time: number) => void;

  constructor(onFire: (item: T) => void, onEarlier: (time: number) => void) {
    this.#onFire = onFire;
    this.#onEarlier = onEarlier;
  }

  get size(): number {
    return this.#items.size;
  }

  add(item: T): void {
    this.#items.add(item);
    this.#onEarlier(item.timestamp);
  }

  delete(item: T): void {
    this.#items.delete(item);
  }

  /** In the order in which they will fire. */
  toArray(): T[] {
    const items: T[] = [];
    this.#items.find({ timestamp: -Infinity, id: -Infinity }, (item) => items.push(item) < 0);
    return items;
  }

  next(): number | undefined {
    return this.#items.first?.timestamp;
  }

  fireNext(): void {
    const item = this.#items.first as T;
    this.#items.delete(item);
    this.#onFire(item);
  }
}
