import { type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Row, Table, Tables } from '../../state/backend.js';
import type { Fold, KeyedEvent } from '../plan.js';

/** A table of each key's contents for every span of time that has events, named by the span's start. */
export class Slices {
  readonly tables = new Map<number, Table>();
  readonly #state: Tables;
  readonly #fold: Fold;
  #rows = 0;
  /** How many slices each key is in. It costs a look-up for each row, so it is kept only once a status has asked. */
  #keys: Map<KeyId, number> | undefined;

  constructor(state: Tables, fold: Fold) {
    this.#state = state;
    this.#fold = fold;
    for (const { name } of state.all()) if (typeof name === 'number') this.#rows += this.create(name).size;
  }

  /** Whether the backend allows for holding something in memory for each row. */
  get fitInMemory(): boolean {
    return this.#rows <= this.#state.capacity;
  }

  create(start: number): Table {
    const table = this.#state.table(start, this.#fold.lists);
    this.tables.set(start, table);
    return table;
  }

  add(table: Table, event: KeyedEvent, timestamp: number): Row<Key, unknown> {
    let row = table.row(event.key);
    if (!row) {
      row = table.insert(event.key, this.#fold.create());
      this.#rows++;
      if (!this.fitInMemory) this.#keys = undefined;
      this.#count(event.key, 1);
    }
    table.update(row, this.#fold.add(row.value, event, timestamp));
    return row;
  }

  drop(start: number): void {
    const table = this.create(start);
    if (this.#keys) for (const { key } of table.rows()) this.#count(key, -1);
    this.#rows -= table.size;
    this.tables.delete(start);
    this.#state.drop(start);
  }

  *keys(): Iterable<Key> {
    for (const table of this.tables.values()) for (const { key } of table.rows()) yield key;
  }

  forget(key: Key): void {
    for (const table of this.tables.values()) {
      if (table.row(key)) this.#rows--;
      table.delete(key);
    }
    this.#keys?.delete(keyId(key));
  }

  /** Nothing stored says which keys two slices share. Where the rows do not fit, it is those of the fullest. */
  countKeys(): number {
    if (!this.fitInMemory)
      return [...this.tables.values()].reduce((most, { size }) => Math.max(most, size), 0);
    if (!this.#keys) {
      this.#keys = new Map();
      for (const key of this.keys()) this.#count(key, 1);
    }
    return this.#keys.size;
  }

  #count(key: Key, change: number): void {
    if (!this.#keys) return;
    const id = keyId(key);
    const count = (this.#keys.get(id) ?? 0) + change;
    if (count > 0) this.#keys.set(id, count);
    else this.#keys.delete(id);
  }
}
