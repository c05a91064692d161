import { KeyMap } from '../../common/key-map.js';
import { type Key, keyId } from '../../common/keys.js';
import type { Row } from '../../state/backend.js';

/** The rows of a map state, by key and name. Where all are in memory, this is quicker and smaller than an index. */
export class EntryMaps<R extends Row<number, readonly [key: Key, name: Key, value: unknown]>> {
  readonly #maps = new KeyMap<KeyMap<R>>();

  constructor(rows: Iterable<R>) {
    for (const row of rows) this.add(row);
  }

  get size(): number {
    return this.#maps.size;
  }

  *keys(): Iterable<Key> {
    for (const map of this.#maps.values()) {
      const [row] = map.values();
      if (row) yield row.value[0];
    }
  }

  count(key: Key): number {
    return this.#maps.get(keyId(key))?.size ?? 0;
  }

  /** In order of insertion. */
  range(key: Key): R[] {
    return [...(this.#maps.get(keyId(key))?.values() ?? [])];
  }

  find(key: Key, name: Key): R | undefined {
    return this.#maps.get(keyId(key))?.get(keyId(name));
  }

  add(row: R): void {
    const id = keyId(row.value[0]);
    let map = this.#maps.get(id);
    if (!map) this.#maps.set(id, (map = new KeyMap()));
    map.set(keyId(row.value[1]), row);
  }

  delete(row: R): void {
    const id = keyId(row.value[0]);
    const map = this.#maps.get(id);
    map?.delete(keyId(row.value[1]));
    if (map?.size === 0) this.#maps.delete(id);
  }
}
