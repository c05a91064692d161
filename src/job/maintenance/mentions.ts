// For data whose keys no operator can tell: events that have not been handled, and state that nobody has subscribed.
import { isKey, type Key, keyId } from '../../common/keys.js';
import { isMapOrSet } from '../../common/realm.js';
import { CELLS, type Tables } from '../../state/backend.js';

/** Whatever in an event could be a key, or a part of one. */
export function* leavesOf(value: unknown): Generator<Key> {
  if (!Array.isArray(value) && isKey(value)) yield value;
  else for (const part of partsOf(value)) yield* leavesOf(part);
}

/** The test of whether an event has one of these keys in it, or every part of one that is an array. */
export function mentionOf(keys: readonly Key[]): (event: unknown) => boolean {
  const simple = new Set(keys.filter((key) => !Array.isArray(key)));
  const compound = keys.filter((key) => Array.isArray(key)).map((key) => [...leavesOf(key)]);
  return (event) => {
    const leaves = new Set(leavesOf(event));
    if ([...leaves].some((leaf) => simple.has(leaf))) return true;
    return compound.some((parts) => parts.length > 0 && parts.every((part) => leaves.has(part)));
  };
}

/** Whatever in an operator's rows looks like a key: each row's, any field named `key`, their parts, and any string. */
export function* likelyKeys(tables: Tables): Generator<Key> {
  for (const table of tables.all()) {
    if (table.name !== CELLS) for (const { key, value } of table.rows()) yield* keysIn({ key, value }, false);
  }
}

export function holdsAny(tables: Tables, keys: readonly Key[]): boolean {
  const ids = new Set(keys.map(keyId));
  if (ids.size > 0) for (const key of likelyKeys(tables)) if (ids.has(keyId(key))) return true;
  return false;
}

function* keysIn(value: unknown, isInKey: boolean): Generator<Key> {
  if (typeof value === 'string' || (isInKey && isKey(value))) yield value;
  if (typeof value === 'object' && value !== null && 'key' in value) yield* keysIn(value.key, true);
  for (const part of partsOf(value)) yield* keysIn(part, isInKey);
}

export function partsOf(value: unknown): Iterable<unknown> {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return [];
  return isMapOrSet(value) ? value : Object.values(value);
}
