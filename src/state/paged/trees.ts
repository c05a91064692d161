// B+ trees whose pages are records. They need only point reads, so a tree is as quick as a list while its pages are
// in memory, one write carries many entries, and no read ever has to step over the tombstones of deleted ones.
import type { KeyId } from '../../common/keys.js';
import { countBefore } from '../../common/search.js';
import { Item } from './pool.js';
import { type Form, Space, type SpaceRecord, type Storage } from './space.js';

export type Position = readonly [order: number, age: number, ...unknown[]];

/** In a leaf, a row's place and id. Above, a page's id and a place that none of its entries precedes. */
export type Entry = readonly [order: number, age: number, id: KeyId];

const FAN_OUT = 64;

const precedes = (a: Position, b: Position): boolean => a[0] < b[0] || (a[0] === b[0] && a[1] < b[1]);
const isUpTo = (a: Position, b: Position): boolean => !precedes(b, a);

class Page extends Item {
  declare height: number;
  declare entries: Entry[];
  /** In a root, the number of entries in the tree's leaves. */
  declare count: number;

  constructor(id: KeyId, height: number, entries: Entry[], count = 0) {
    super(id);
    this.height = height;
    this.entries = entries;
    this.count = count;
  }

  /** Which entry leads to a place. The first takes all that precedes the second. */
  childAt(position: Position): number {
    return Math.max(0, countBefore(this.entries, position, isUpTo) - 1);
  }
}

const PAGES: Form<Page> = {
  write: ({ height, entries, count }, codec) => codec.encode([height, entries, count], String),
  read: (id, data: [number, Entry[], number]) => new Page(id, ...data),
};

export type TreesRecord = readonly [pages: SpaceRecord, size: number, nextPage: number];

/** An ordered list of entries for each group. A root has its group's id, so a short list is one record. */
export class Trees {
  /** How many groups have entries. */
  size: number;
  readonly #storage: Storage;
  readonly #pages: Space<Page>;
  #nextPage: number;

  constructor(storage: Storage, record?: TreesRecord) {
    this.#storage = storage;
    this.#pages = new Space(storage, PAGES, record?.[0]);
    this.size = record?.[1] ?? 0;
    this.#nextPage = record?.[2] ?? 0;
  }

  get record(): TreesRecord {
    return [this.#pages.record, this.size, this.#nextPage];
  }

  count(group: KeyId): number {
    return this.#pages.get(group)?.count ?? 0;
  }

  /** Goes from a place on, to the first entry that passes the test. That must not use the state. */
  find(group: KeyId, from: Position, test?: (entry: Entry) => boolean): Entry | undefined {
    const root = this.#pages.get(group);
    return root && this.#find(root, from, test);
  }

  /** The last entry before a place. */
  before(group: KeyId, bound: Position): Entry | undefined {
    const root = this.#pages.get(group);
    return root && this.#before(root, bound);
  }

  add(group: KeyId, entry: Entry): void {
    const root = this.#pages.get(group);
    if (!root) {
      this.size++;
      return this.#pages.add(new Page(group, 0, [entry], 1));
    }
    const sibling = this.#add(root, entry);
    if (sibling) root.entries = [this.#newPage(root.height++, root.entries), sibling];
    root.count++;
    this.#pages.touch(root);
  }

  /** Removes an entry that has been added. A page goes once it is empty. */
  delete(group: KeyId, position: Position): void {
    const root = this.#pages.get(group) as Page;
    if (--root.count > 0) this.#pages.touch(root);
    else this.size--;
    this.#delete(root, position);
    while (root.height > 0 && root.entries.length === 1) {
      const child = this.#child(root, 0);
      root.entries = child.entries;
      root.height--;
      this.#pages.delete(child);
    }
  }

  drop(): void {
    this.#pages.drop();
    this.size = 0;
  }

  #find(page: Page, from: Position, test: ((entry: Entry) => boolean) | undefined): Entry | undefined {
    const { entries, height } = page;
    for (
      let at = height > 0 ? page.childAt(from) : countBefore(entries, from, precedes), entry;
      (entry = entries[at]);
      at++
    ) {
      const found =
        height > 0 ? this.#find(this.#child(page, at), from, test) : (!test || test(entry)) && entry;
      if (found) return found;
    }
    return undefined;
  }

  #before(page: Page, bound: Position): Entry | undefined {
    if (page.height === 0) return page.entries[countBefore(page.entries, bound, precedes) - 1];
    for (let at = page.childAt(bound); at >= 0; at--) {
      const found = this.#before(this.#child(page, at), bound);
      if (found) return found;
    }
    return undefined;
  }

  /** If the page has had to split, gives the entry of its new right half. */
  #add(page: Page, entry: Entry): Entry | undefined {
    const { entries, height } = page;
    const isLast = precedes(entries.at(-1) as Entry, entry);
    let at = entries.length;
    if (!isLast) at = height > 0 ? page.childAt(entry) + 1 : countBefore(entries, entry, precedes);
    const added = height > 0 ? this.#add(this.#child(page, at - 1), entry) : entry;
    if (!added) return undefined;
    if (at === entries.length) entries.push(added);
    else entries.splice(at, 0, added);
    this.#pages.touch(page);
    // So that pages which have never been written count too.
    this.#storage.pool.weigh(page, Math.max(page.weight, entries.length >> 2));
    if (entries.length <= FAN_OUT) return undefined;
    // Most lists grow at their end, and leave full pages behind.
    return this.#newPage(height, entries.splice(at === FAN_OUT ? FAN_OUT - 2 : FAN_OUT / 2));
  }

  /** Returns whether the page is gone. */
  #delete(page: Page, position: Position): boolean {
    const { entries, height } = page;
    const at = page.childAt(position);
    if (height > 0 && !this.#delete(this.#child(page, at), position)) return false;
    if (at === 0) entries.shift();
    else entries.splice(at, 1);
    if (entries.length > 0) this.#pages.touch(page);
    else this.#pages.delete(page);
    return entries.length === 0;
  }

  #child(page: Page, at: number): Page {
    return this.#pages.get((page.entries[at] as Entry)[2]) as Page;
  }

  #newPage(height: number, entries: Entry[]): Entry {
    // No key's id begins like this.
    const id = `\0#${this.#nextPage++}`;
    const [order, age] = entries[0] as Entry;
    this.#pages.add(new Page(id, height, entries));
    return [order, age, id];
  }
}
