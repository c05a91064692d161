// How views and tables tell the results of one key's windows apart, and find them again by that key.
import { type Key, type KeyId, keyId } from '../../common/keys.js';
import { isDate, isMapOrSet } from '../../common/realm.js';
import type { Context } from '../runtime/engine.js';

/** Any window type as a key. */
export function describe(part: unknown): Key {
  if (typeof part !== 'object' || part === null) return (part ?? null) as Key;
  if (isDate(part)) return part.getTime();
  if (isMapOrSet(part)) return [...part].map(describe);
  const names = Object.keys(part).sort();
  return names.map((name) => describe(Reflect.get(part, name)));
}

/** The `key` of a table's `[key, start, end]` or `[key, 'window', parts]`. Other keys have none. */
export function windowedKey(rowKey: Key): Key | undefined {
  if (!Array.isArray(rowKey) || rowKey.length !== 3) return undefined;
  const [key, start, end] = rowKey as [Key, unknown, number];
  return start === 'window' || (typeof start === 'number' && start < end) ? key : undefined;
}

/** Finds rows by a key that they are not stored under. However many keys a turn forgets, it lists the rows once. */
export function finder<Found>(
  context: Context<never>,
  list: (add: (key: Key | undefined, found: Found) => void) => void,
): (key: Key) => readonly Found[] {
  let byKey: Map<KeyId, Found[]> | undefined;
  return (wanted) => {
    if (!byKey) {
      const lists = (byKey = new Map<KeyId, Found[]>());
      list((key, found) => {
        if (key !== undefined && !lists.get(keyId(key))?.push(found)) lists.set(keyId(key), [found]);
      });
      context.afterTurn(() => (byKey = undefined));
    }
    return byKey.get(keyId(wanted)) ?? [];
  };
}
