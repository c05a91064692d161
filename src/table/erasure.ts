import type { Key } from '../common/keys.js';
import { finder, windowedKey } from '../core/operators/window-keys.js';
import type { Context, Engine } from '../core/runtime/engine.js';
import type { Table } from '../state/backend.js';

/**
 * An engine's `keys` and `forget`, given the keys of its rows and the way to delete one, which may be gone already.
 * The results of a key's windows go with that key. `toTable` cannot delete them all for the operators after it,
 * since it has let go of the closed ones.
 */
export function erasure(
  context: Context<never>,
  rowKeys: () => Iterable<Key>,
  remove: (rowKey: Key) => void,
): Required<Pick<Engine<never>, 'keys' | 'forget'>> {
  const windowsOf = finder<Key>(context, (add) => {
    for (const rowKey of rowKeys()) add(windowedKey(rowKey), rowKey);
  });
  return {
    *keys() {
      for (const rowKey of rowKeys()) {
        yield rowKey;
        const key = windowedKey(rowKey);
        if (key !== undefined) yield key;
      }
    },
    forget(key) {
      for (const rowKey of [key, ...windowsOf(key)]) remove(rowKey);
    },
  };
}

/** A cursor over the keys and values of these tables. */
export function* rowsOf(...tables: Table[]): Iterable<[Key, unknown]> {
  for (const table of tables) for (const { key, value } of table.rows()) yield [key, value];
}

/** A cursor over the keys of these tables. */
export function* keysOf(...tables: { rows(): Iterable<{ readonly key: Key }> }[]): Iterable<Key> {
  for (const table of tables) for (const { key } of table.rows()) yield key;
}
