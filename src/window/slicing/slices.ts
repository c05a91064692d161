import type { Key } from '../../common/keys.js';
import type { Row, Table, Tables } from '../../state/backend.js';
import type { Fold, KeyedEvent } from '../plan.js';

/** A table of each key's contents for every span of time that has events, named by the span's start. */
export class Slices {
  readonly tables = new Map<number, Table>();
  /** While set, it hears of each row that comes or goes. */
  onRow: ((key: Key, change: 1 | -1) => void) | undefined;
  readonly #state: Tables;
  readonly #fold: Fold;

  constructor(state: Tables, fold: Fold) {
    this.#state = state;
    this.#fold = fold;
    for (const { name } of state.all()) if (typeof name === 'number') this.create(name);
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
      this.onRow?.(event.key, 1);
    }
    table.update(row, this.#fold.add(row.value, event, timestamp));
    return row;
  }

  drop(start: number): void {
    if (this.onRow) for (const { key } of this.create(start).rows()) this.onRow?.(key, -1);
    this.tables.delete(start);
    this.#state.drop(start);
  }
}
