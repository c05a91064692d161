import { errorOf, show, type TidemarkError, VERBOSE } from './errors.js';

/** What events are grouped by. Keys are compared by value, and `1` is not `'1'`. */
export type Key = string | number | bigint | boolean | null | readonly Key[];

/** A value with the key that it belongs to. */
export interface Keyed<K, V> {
  key: K;
  value: V;
}

/** A key in a form that `Map` compares by value. */
export type KeyId = Exclude<Key, readonly Key[]>;

const MAX_KEY_DEPTH = 32;

export function isKey(value: unknown, depth = 0): value is Key {
  if (typeof value === 'string') return true;
  if (typeof value === 'number') return !Number.isNaN(value);
  if (Array.isArray(value))
    return depth < MAX_KEY_DEPTH && value.findIndex((part) => !isKey(part, depth + 1)) < 0;
  return value === null || typeof value === 'boolean' || typeof value === 'bigint';
}

export function invalidKey(where: string, key: unknown, ...event: [unknown?]): TidemarkError {
  const message =
    VERBOSE &&
    `${where}: got the key ${show(key)}${event.length > 0 ? ` for the event ${show(event[0])}` : ''}. A key is a string, a number other than NaN, ` +
      'a bigint, a boolean, null or an array of those. Filter such events out, or give a fallback with `??`.';
  return errorOf('INVALID_KEY', message, where, key, ...event);
}

/** Aggregators store and hash this, so its spelling is part of the stored format. */
export function keyId(key: Key): KeyId {
  // Arrays are spelt out behind a NUL. So are the rare strings that start with one, and the two cannot collide.
  if (typeof key === 'string') return key.charCodeAt(0) === 0 ? `\0${spell(key)}` : key;
  // Unlike `+`, `join` makes a flat string, which is 100 bytes smaller and quicker to look up.
  return typeof key === 'object' && key !== null ? ['\0', spell(key)].join('') : key;
}

/** Text that is the same only for equal keys. */
export function spell(key: Key): string {
  if (typeof key === 'string') return `${key.length}"${key}`;
  if (typeof key !== 'object' || key === null) return typeof key === 'bigint' ? `${key}n` : String(key);
  let parts = '';
  for (const part of key) parts += parts ? `,${spell(part)}` : spell(part);
  return `[${parts}]`;
}
