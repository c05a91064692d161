import { type Key, type KeyId, keyId } from '../../common/keys.js';
import {
  CELLS,
  type Index,
  type Lists,
  type Lookup,
  type Row,
  type Table,
  type TableName,
} from '../backend.js';
import { lookupByIndex } from '../indexes.js';
import { Growth } from './growth.js';
import type { Pool } from './pool.js';
import { PagedRow, type Place, rowForm } from './rows.js';
import { Space, type SpaceRecord, type Storage } from './space.js';
import { type Entry, Trees, type TreesRecord } from './trees.js';

/** An order of the rows besides that of insertion: an index, or with no name the timer queue. */
export interface View<K, V> {
  readonly name: string | null;
  /** Unset once the rows have changed without it. */
  trees: Trees | undefined;
  /** Unset until it is declared in this run. */
  placeOf: ((value: V, key: K) => Place) | undefined;
}

export type TableRecord = readonly [
  nextAge: number,
  rows: SpaceRecord,
  order: TreesRecord,
  views: (readonly [name: string | null, trees: TreesRecord | undefined])[],
];

/** How many entries a cursor reads ahead. */
const STRIDE = 64;

/** A table on the disk: a record for each row, and trees for the orders that the rows are wanted in. */
export class PagedTable<K extends Key = Key, V = unknown> implements Table<K, V> {
  readonly name: TableName;
  lists: Lists = false;
  readonly #storage: Storage;
  readonly #pool: Pool;
  readonly #rows: Space<PagedRow<K, V>>;
  /** The rows by age, in one group. */
  readonly #order: Trees;
  readonly #views: View<K, V>[];
  readonly #growth: Growth;
  #nextAge: number;

  constructor(storage: Storage, namespace: string, name: TableName, record?: TableRecord) {
    const [nextAge = 0, rows, order, views = []] = record ?? [];
    this.name = name;
    this.#storage = storage;
    this.#pool = storage.pool;
    this.#growth = new Growth(storage.codec);
    this.#nextAge = nextAge;
    this.#rows = new Space(storage, rowForm<K, V>(namespace), rows);
    this.#order = new Trees(storage, order);
    this.#views = views.map(([view, trees]) => ({
      name: view,
      trees: trees && new Trees(storage, trees),
      placeOf: undefined,
    }));
  }

  get size(): number {
    return this.#rows.size;
  }

  get record(): TableRecord {
    const views = this.#views.map(({ name, trees }) => [name, trees?.record] as const);
    return [this.#nextAge, this.#rows.record, this.#order.record, views];
  }

  row(key: K, id = keyId(key)): PagedRow<K, V> | undefined {
    return this.byId(id);
  }

  byId(id: KeyId): PagedRow<K, V> | undefined {
    return this.#rows.peek(id) ?? this.#load(id);
  }

  get(key: K): V | undefined {
    return this.row(key)?.value;
  }

  *rows(): Generator<PagedRow<K, V>> {
    for (let from = 0; ;) {
      const entries: Entry[] = [];
      this.#order.find(null, [0, from], (entry) => entries.push(entry) === STRIDE);
      if (entries.length === 0) return;
      for (const [, age, id] of entries) {
        from = age + 1;
        const scope = this.#pool.open();
        try {
          const row = this.byId(id);
          if (row?.age === age) yield row;
        } finally {
          this.#pool.close(scope);
        }
      }
    }
  }

  lastKey(): K | undefined {
    const last = this.#order.before(null, [0, Infinity]);
    return last && this.byId(last[2])?.key;
  }

  set(key: K, value: V): Row<K, V> {
    const id = keyId(key);
    const row = this.byId(id);
    if (!row) return this.insert(key, value, id);
    this.update(row, value);
    return row;
  }

  insert(key: K, value: V, id = keyId(key)): Row<K, V> {
    this.#pool.makeRoom();
    const row = new PagedRow(id, key, value, this.#nextAge++);
    this.#rows.add(row);
    this.#grow(row);
    if (this.name === CELLS) this.#pool.keep(row);
    this.#order.add(null, [0, row.age, id]);
    if (this.#views.length > 0) this.#place(row);
    return row;
  }

  update(row: Row<K, V>, value: V): void {
    (row as PagedRow<K, V>).value = value;
    this.touch(row);
  }

  touch(given: Row<K, V>): void {
    const row = given as PagedRow<K, V>;
    if (row.isDirty) this.#pool.pin(row);
    else if (!this.#take(row)) return;
    if (!this.lists) return;
    this.#grow(row);
    this.#pool.makeRoom();
  }

  move(given: Row<K, V>): void {
    const row = given as PagedRow<K, V>;
    if (this.#take(row)) this.#place(row);
  }

  delete(key: K, id = keyId(key)): void {
    const row = this.byId(id);
    if (!row) return;
    this.#dropUndeclared();
    this.#rows.delete(row);
    this.#order.delete(null, [0, row.age]);
    row.places?.forEach((place, number) => this.#views[number]?.trees?.delete(place[0], [place[1], row.age]));
  }

  map(change: (value: V, key: K) => V): void {
    for (const row of this.rows()) this.update(row, change(row.value, row.key));
  }

  lookup<G extends Key>(
    name: string,
    keyOf: (value: V, rowKey: K) => G,
    idOf: (value: V, rowKey: K) => KeyId,
  ): Lookup<G, Row<K, V>> {
    return lookupByIndex(this, name, keyOf, idOf);
  }

  index<G extends Key>(
    name: string,
    keyOf: (value: V, rowKey: K) => G,
    orderOf: (value: V, rowKey: K) => number = () => 0,
  ): Index<G, Row<K, V>> {
    const trees = this.declare(name, (value, key) => [keyId(keyOf(value, key)), orderOf(value, key)]);
    const rowOf = (entry: Entry | undefined): Row<K, V> | undefined => entry && this.byId(entry[2]);
    return {
      get size() {
        return trees.size;
      },
      keys: () => this.#groups(trees, keyOf),
      count: (key) => (this.#pool.makeRoom(), trees.count(keyId(key))),
      first: (key, from = -Infinity) => rowOf(trees.find(keyId(key), [from, -1])),
      last: (key, to = Infinity) => rowOf(trees.before(keyId(key), [to, Infinity])),
      range(key, from = -Infinity, to = Infinity) {
        const entries: Entry[] = [];
        trees.find(keyId(key), [from, -1], (entry) => entry[0] > to || !entries.push(entry));
        return entries.map(rowOf) as Row<K, V>[];
      },
    };
  }

  group(name: string, key: Key, limit: number): Row<K, V>[] {
    const entries: Entry[] = [];
    const trees = this.#views.find((view) => view.name === name)?.trees;
    trees?.find(keyId(key), [-Infinity, -1], (entry) => entries.push(entry) === limit);
    return entries.map((entry) => this.byId(entry[2])) as Row<K, V>[];
  }

  /** The rows under `[first, number]`, which lie together on the disk, unless `first` is very long. Changes nothing. */
  pairsOf(first: Key, limit: number): Row<K, V>[] | undefined {
    const ids = this.#rows.idsAfter(`${String(keyId([first])).slice(0, -1)},`, limit);
    return ids && [...ids].flatMap((id) => this.byId(id) ?? []);
  }

  /** Gives a view's trees, which cost a scan unless the disk has them up to date. */
  declare(name: string | null, placeOf: (value: V, key: K) => Place): Trees {
    let view = this.#views.find((known) => known.name === name);
    if (!view) this.#views.push((view = { name, trees: undefined, placeOf }));
    view.placeOf = placeOf;
    if (view.trees) return view.trees;
    const trees = (view.trees = new Trees(this.#storage));
    const number = this.#views.indexOf(view);
    for (const row of this.rows()) {
      const place = ((row.places ??= [])[number] = placeOf(row.value, row.key));
      trees.add(place[0], [place[1], row.age, row.id]);
      this.#rows.touch(row);
    }
    return trees;
  }

  drop(): void {
    this.#rows.drop();
    this.#order.drop();
    for (const { trees } of this.#views) trees?.drop();
  }

  #grow(row: PagedRow<K, V>): void {
    this.#pool.weigh(row, row.weight + this.#growth.of(row, this.lists));
  }

  #load(id: KeyId): PagedRow<K, V> | undefined {
    this.#pool.makeRoom();
    const row = this.#rows.load(id);
    if (row && this.name === CELLS) this.#pool.keep(row);
    return row;
  }

  /** Makes this copy of a row the one that is saved next. Returns whether the row is still there. */
  #take(row: PagedRow<K, V>): boolean {
    if (row.holder) this.#pool.pin(row);
    else {
      const present = this.byId(row.id);
      if (present?.age !== row.age) return false;
      row.places = present.places;
      this.#rows.replace(present, row);
    }
    this.#rows.touch(row);
    this.#dropUndeclared();
    return true;
  }

  #place(row: PagedRow<K, V>): void {
    this.#dropUndeclared();
    const places = (row.places ??= []);
    this.#views.forEach(({ trees, placeOf }, number) => {
      if (!trees || !placeOf) return;
      const [from, to] = [places[number], placeOf(row.value, row.key)];
      if (from?.[0] === to[0] && from[1] === to[1]) return;
      if (from) trees.delete(from[0], [from[1], row.age]);
      trees.add(to[0], [to[1], row.age, row.id]);
      places[number] = to;
    });
  }

  #dropUndeclared(): void {
    for (const view of this.#views) {
      if (view.placeOf) continue;
      view.trees?.drop();
      view.trees = undefined;
    }
  }

  /** Each key of an index, as the cursor comes to its first row. */
  *#groups<G extends Key>(trees: Trees, keyOf: (value: V, rowKey: K) => G): Generator<G> {
    for (const { key, value, age } of this.rows()) {
      const group = keyOf(value, key);
      if (trees.find(keyId(group), [-Infinity, -1])?.[1] === age) yield group;
    }
  }
}
