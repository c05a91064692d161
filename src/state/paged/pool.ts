import type { KeyId } from '../../common/keys.js';

/** A stretch of code that may still be using what it has read: a turn, a timer's handler or one step of a cursor. */
export interface Scope {
  isOpen: boolean;
  readonly outer: Scope | undefined;
}

/** Whoever can find an item. */
export interface Holder {
  /** Stores a changed item. Throws if it has no stored form. */
  save(item: Item): void;
  /** The item has left the pool. */
  lose(item: Item): void;
}

const FOR_EVER: Scope = { isOpen: true, outer: undefined };

/** At most this much is let go of at once, so that no event waits long for it. */
const MOST_AT_ONCE = 1024;

/** A row, a page or an entry of an operator's cache, while it is in memory. */
export class Item {
  // Declared only: as fields they would be set twice, which slows every miss.
  declare readonly id: KeyId;
  /** Unset once it has left the pool. */
  declare holder: Holder | undefined;
  /** What the disk has of it. */
  declare stored: string | undefined;
  declare isDirty: boolean;
  /** Whether it has been used again since the pool last looked. */
  declare isHot: boolean;
  /** The outermost open scope that has used it, or else a closed one. */
  declare scope: Scope;
  declare weight: number;
  declare older: Item;
  declare newer: Item;

  constructor(id: KeyId) {
    this.id = id;
    this.holder = undefined;
    this.stored = undefined;
    this.isDirty = false;
    this.isHot = false;
    this.scope = FOR_EVER;
    this.weight = 0;
    this.older = this;
    this.newer = this;
  }
}

/**
 * Decides what stays in memory, by the clock algorithm. An operator may change a row in place after it has touched
 * it, and must find the same object if it reads it again, so an item stays for as long as its scope is open.
 */
export class Pool {
  /** Runs a chore when no turn is under way, which may be at once. */
  between: (chore: () => void) => void = () => {};
  readonly #budget: number;
  /** The oldest item comes after it, and the newest before. */
  readonly #ring = new Item(null);
  #count = 0;
  #weight = 0;
  /** Above the budget while open scopes hold that much. */
  #limit: number;
  #scope: Scope = { isOpen: true, outer: undefined };
  #isRestDue = false;

  constructor(budget: number) {
    this.#budget = this.#limit = budget;
  }

  add(item: Item, holder: Holder, weight: number): void {
    item.holder = holder;
    item.scope = this.#scope;
    this.#weight += item.weight = weight;
    this.#count++;
    this.#link(item);
  }

  remove(item: Item): void {
    item.holder = undefined;
    item.isDirty = false;
    this.#weight -= item.weight;
    this.#count--;
    this.#unlink(item);
    // An operator may hold on to it, and must not hold its neighbours by that.
    item.older = item.newer = item;
  }

  /** Keeps it until the present scope closes. */
  pin(item: Item): void {
    if (!item.scope.isOpen) item.scope = this.#scope;
  }

  /** Keeps it until it is removed. */
  keep(item: Item): void {
    item.scope = FOR_EVER;
  }

  weigh(item: Item, weight: number): void {
    this.#weight += weight - item.weight;
    item.weight = weight;
  }

  /** Call it before anything is added. Outside a turn it may let go of any item at once. */
  makeRoom(): void {
    if (this.#weight <= this.#budget || this.#isRestDue) return;
    this.#isRestDue = true;
    this.between(this.#rest);
  }

  open(): Scope {
    return (this.#scope = { isOpen: true, outer: this.#scope });
  }

  /** This is what bounds a turn that goes through millions of rows. */
  close(scope: Scope): void {
    scope.isOpen = false;
    while (!this.#scope.isOpen) this.#scope = this.#scope.outer as Scope;
    if (this.#weight > this.#limit) this.#trim();
  }

  dirtyItems(): Item[] {
    const items = [];
    for (let item = this.#ring.newer; item !== this.#ring; item = item.newer)
      if (item.isDirty) items.push(item);
    return items;
  }

  readonly #rest = (): void => {
    this.#isRestDue = false;
    for (let scope: Scope | undefined = this.#scope; scope; scope = scope.outer) scope.isOpen = false;
    this.#scope = { isOpen: true, outer: undefined };
    this.#trim();
  };

  #trim(): void {
    const target = this.#budget - Math.min(this.#budget >> 3, MOST_AT_ONCE);
    // Twice round, since the first may only cool the items.
    for (let steps = 2 * this.#count; steps > 0 && this.#weight > target; steps--) {
      const item = this.#ring.newer;
      if (!item.scope.isOpen && !item.isHot && this.#evict(item)) continue;
      item.isHot = false;
      this.#unlink(item);
      this.#link(item);
    }
    this.#limit = this.#weight > target ? this.#weight * 1.25 : this.#budget;
  }

  #evict(item: Item): boolean {
    const holder = item.holder as Holder;
    try {
      if (item.isDirty) holder.save(item);
    } catch {
      // It stays, so that the error comes from the next checkpoint and is not laid to whichever event is passing.
      return false;
    }
    holder.lose(item);
    this.remove(item);
    return true;
  }

  #link(item: Item): void {
    const ring = this.#ring;
    item.older = ring.older;
    item.newer = ring;
    ring.older = ring.older.newer = item;
  }

  #unlink({ older, newer }: Item): void {
    older.newer = newer;
    newer.older = older;
  }
}
