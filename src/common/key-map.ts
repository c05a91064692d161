import type { KeyId } from './keys.js';

/** A prime, so that sampling at this stride meets each key of a short cycle. */
const FEW = 509;

/**
 * A `Map` for keys that come and go. V8 leaves a deleted entry in its bucket until the whole map is rebuilt, so
 * among 70,000 keys, one that is deleted and set over and over takes 50 µs each time. Once a large map has met
 * such a key, its new keys begin in a small one, which is rebuilt often. Other maps are spared that detour.
 */
export class KeyMap<V extends {}> {
  readonly #settled = new Map<KeyId, V>();
  #recent: Map<KeyId, V> | undefined;
  #deletions = 0;
  /** One of the last few deleted keys, and how often it has been deleted since. */
  #suspect: KeyId | undefined;
  #repeats = 0;

  get size(): number {
    return this.#settled.size + (this.#recent?.size ?? 0);
  }

  get(key: KeyId): V | undefined {
    return this.#settled.get(key) ?? this.#recent?.get(key);
  }

  set(key: KeyId, value: V): void {
    if (!this.#recent || this.#settled.has(key)) this.#settled.set(key, value);
    else if (this.#recent.set(key, value).size > FEW) this.#settle();
  }

  delete(key: KeyId): void {
    if (!this.#settled.delete(key)) this.#recent?.delete(key);
    else if (this.#settled.size > FEW) this.#watch(key);
  }

  /** In order of insertion, with those that are added meanwhile. */
  values(): IterableIterator<V> {
    const settled = this.#settled.values();
    const iterator = {
      [Symbol.iterator]: () => iterator,
      next: () => {
        this.#settle();
        return settled.next();
      },
    };
    return iterator;
  }

  toArray(): V[] {
    this.#settle();
    return [...this.#settled.values()];
  }

  #watch(deleted: KeyId): void {
    if (this.#deletions++ % FEW === 0) [this.#suspect, this.#repeats] = [deleted, 0];
    else if (deleted === this.#suspect && ++this.#repeats > 2) this.#recent ??= new Map();
  }

  #settle(): void {
    if (!this.#recent?.size) return;
    for (const [key, value] of this.#recent) this.#settled.set(key, value);
    this.#recent.clear();
  }
}
