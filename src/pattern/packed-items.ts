import type { Key } from '../common/keys.js';
import { countBefore } from '../common/search.js';
import type { Row } from '../state/backend.js';
import { pack, type PackedTable, type Part } from '../state/heap/packed-table.js';
import type { HeapTables } from '../state/heap/tables.js';
import type { Kept } from './keeper.js';

interface Item extends Part {
  readonly id: number;
}

/** Below this many, the items that have gone are not worth a pass. */
const SLACK = 64;

/** Items that stand for the rows of a table, by id. An item may be in two tables, each at another `place`. */
export class PackedItems<T extends Item, V> implements Kept<T> {
  size: number;
  /** In order of id. Up to half have gone. */
  #items: T[];
  readonly #table: PackedTable<number, V, T> | undefined;
  /** Our bits in an item's marks, above those of the tables. */
  readonly #isStored: number;
  readonly #isGone: number;

  /** `stored` has an item for each of the table's rows. `itemsOf` gives those of one of the operator's keys. */
  constructor(
    state: HeapTables,
    name: string,
    place: 0 | 1,
    stored: Iterable<T>,
    toRow: (item: T) => V,
    itemsOf?: (key: Key) => T[],
  ) {
    this.#isStored = 0x10 << (2 * place);
    this.#isGone = 0x20 << (2 * place);
    this.#items = [...stored].sort((a, b) => a.id - b.id);
    this.size = this.#items.length;
    for (const item of this.#items) item.marks |= this.#isStored;
    const rowOf = (item: T): Row<number, V> => ({ key: item.id, value: toRow(item) });
    const size = (): number => this.size;
    this.#table = pack<number, V, T>(
      state,
      name,
      {
        get size() {
          return size();
        },
        parts: () => this.toArray(),
        rowsOf: (item) => [rowOf(item)],
        save: (item, _, write) => {
          if (item.marks & this.#isGone) return;
          write(item.id, toRow(item), !(item.marks & this.#isStored));
          item.marks |= this.#isStored;
        },
        isGone: ({ marks }) => (marks & this.#isGone) > 0,
        get: (id) => {
          const item = this.#items[countBefore(this.#items, id, (each) => each.id < id)];
          return item?.id === id && !(item.marks & this.#isGone) ? toRow(item) : undefined;
        },
        group: (key) => itemsOf?.(key).map(rowOf) ?? [],
      },
      place,
    );
  }

  toArray(): T[] {
    return this.#items.filter(({ marks }) => !(marks & this.#isGone));
  }

  add(item: T): void {
    this.size++;
    this.#items.push(item);
    this.change(item);
  }

  change(item: T): void {
    this.#table?.mark(item);
  }

  delete(item: T): void {
    item.marks |= this.#isGone;
    if (item.marks & this.#isStored) this.#table?.release(item.id);
    if (this.#items.length > 2 * --this.size + SLACK) this.#items = this.toArray();
  }
}
