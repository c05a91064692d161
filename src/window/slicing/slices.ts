import { type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Context } from '../../core/runtime/engine.js';
import type { Row, Table } from '../../state/backend.js';
import type { Fold, KeyedEvent } from '../plan.js';

/** A table of each key's contents for every span of time that has events, named by the span's start. */
export class Slices {
  readonly tables = new Map<number, Table>();
  /** How many slices each key is in. It costs a look-up for each row, so it is kept only once a status has asked. */
  #keys: Map<KeyId, number> | undefined;
  readonly #context: Context<unknown>;
  readonly #fold: Fold;

  constructor(context: Context<unknown>, fold: Fold) {
    this.#context = context;
    this.#fold = fold;
    for (const { name } of context.state.all()) if (typeof name === 'number') this.create(name);
  }

  create(start: number): Table {
    const table = this.#context.state.table(start, this.#fold.lists);
    this.tables.set(start, table);
    return table;
  }

  add(table: Table, event: KeyedEvent, timestamp: number): Row<Key, unknown> {
    let row = table.row(event.key);
    if (!row) {
      row = table.insert(event.key, this.#fold.create());
      this.#count(event.key, 1);
    }
    table.update(row, this.#fold.add(row.value, event, timestamp));
    return row;
  }

  drop(start: number): void {
    this.#countRows(this.create(start), -1);
    this.tables.delete(start);
    this.#context.state.drop(start);
  }

  readonly countKeys = (): number => {
    if (this.#keys) return this.#keys.size;
    this.#keys = new Map();
    for (const table of this.tables.values()) this.#countRows(table, 1);
    return this.#keys.size;
  };

  #countRows(table: Table, change: number): void {
    if (this.#keys) for (const { key } of table.rows()) this.#count(key, change);
  }

  #count(key: Key, change: number): void {
    if (!this.#keys) return;
    const id = keyId(key);
    const count = (this.#keys.get(id) ?? 0) + change;
    if (count > 0) this.#keys.set(id, count);
    else this.#keys.delete(id);
  }
}
