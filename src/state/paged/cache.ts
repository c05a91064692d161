import { KeyMap } from '../../common/key-map.js';
import type { KeyId } from '../../common/keys.js';
import type { Cache } from '../backend.js';
import { type Holder, Item, type Pool } from './pool.js';

class Derived<V> extends Item {
  declare value: V;
}

/**
 * An operator's cache, in the pool with the rows. Its entries never count as hot, so each goes at about the time
 * that the rows go which were read to make it, and cannot keep many of those in memory.
 */
export class PagedCache<V> implements Cache<V>, Holder {
  readonly #pool: Pool;
  readonly #entries = new KeyMap<Derived<V>>();

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  get(id: KeyId): V | undefined {
    const entry = this.#entries.get(id);
    if (entry) this.#pool.pin(entry);
    return entry?.value;
  }

  set(id: KeyId, value: V): void {
    this.delete(id);
    const entry = new Derived<V>(id);
    entry.value = value;
    this.#entries.set(id, entry);
    this.#pool.add(entry, this, 1);
  }

  delete(id: KeyId): void {
    const entry = this.#entries.get(id);
    if (!entry) return;
    this.lose(entry);
    this.#pool.remove(entry);
  }

  /** An entry is never dirty. */
  save(): void {}

  lose({ id }: Item): void {
    this.#entries.delete(id);
  }
}
