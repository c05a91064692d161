import { type Key, keyId } from '../../common/keys.js';
import type { Timers } from '../backend.js';
import type { Pool } from './pool.js';
import type { PagedRow } from './rows.js';
import type { PagedTable } from './table.js';
import type { Position, Trees } from './trees.js';

const START: Position = [-Infinity, -1];

/** A queue over a table of times. A timer that is postponed keeps its place until its old time comes up. */
export class PagedTimers<K extends Key> implements Timers<K> {
  readonly #pool: Pool;
  readonly #table: PagedTable<K, number>;
  readonly #queue: Trees;
  readonly #onFire: (key: K, time: number) => void;
  readonly #onEarlier: (time: number) => void;

  constructor(
    pool: Pool,
    table: PagedTable<K, number>,
    onFire: (key: K, time: number) => void,
    onEarlier: (time: number) => void,
  ) {
    this.#pool = pool;
    this.#table = table;
    this.#onFire = onFire;
    this.#onEarlier = onEarlier;
    this.#queue = table.declare(null, (time) => [null, time]);
    const first = this.#queue.find(null, START);
    if (first) onEarlier(first[0]);
  }

  get size(): number {
    return this.#table.size;
  }

  get(key: K): number | undefined {
    return this.#table.get(key);
  }

  set(key: K, time: number): void {
    const id = keyId(key);
    const row = this.#table.byId(id);
    if (row && time >= row.value) return time > row.value ? this.#table.update(row, time) : undefined;
    if (row) {
      row.value = time;
      this.#table.move(row);
    } else this.#table.insert(key, time, id);
    this.#onEarlier(time);
  }

  delete(key: K): void {
    this.#table.delete(key);
  }

  next(): number | undefined {
    for (let first; (first = this.#queue.find(null, START));) {
      // Millions may have been postponed.
      const scope = this.#pool.open();
      const row = this.#table.byId(first[2]) as PagedRow<K, number>;
      const isInPlace = row.value === first[0];
      if (!isInPlace) this.#table.move(row);
      this.#pool.close(scope);
      if (isInPlace) return row.value;
    }
    return undefined;
  }

  fireNext(): void {
    const scope = this.#pool.open();
    try {
      const first = this.#queue.find(null, START);
      const row = first && this.#table.byId(first[2]);
      if (!row) return;
      this.#table.delete(row.key, row.id);
      this.#onFire(row.key, row.value);
    } finally {
      this.#pool.close(scope);
    }
  }
}
