// Whom an undelivered result is about, or an event that an operator holds.
import { type Key, keyId } from '../../common/keys.js';
import { windowedKey } from '../../core/operators/window-keys.js';
import { keyIn, type Unsent } from '../sink/unsent.js';
import { partsOf } from './mentions.js';

export function* unsentKeys(unsent: Unsent<unknown>): Generator<Key> {
  for (const { value, key } of unsent.results()) yield* subjectsOf(value, key);
}

/** The rows of a view, or a list of changes, lose only those of these keys. Any other result goes whole. */
export function forgetUnsent(unsent: Unsent<unknown>, keys: readonly Key[]): void {
  const isAbout = subjectTest(keys);
  for (const { entry, value, key } of unsent.results()) {
    if (!isAbout(value, key)) continue;
    const isRows =
      key === undefined && Array.isArray(value) && value.every((row) => keyIn(row) !== undefined);
    const rest = isRows ? value.filter((row) => !isAbout(row)) : [];
    if (rest.length > 0) unsent.replace(entry, rest);
    else unsent.remove([entry]);
  }
}

export function subjectTest(keys: readonly Key[]): (value: unknown, emitted?: Key) => boolean {
  const ids = new Set(keys.map(keyId));
  return (value, emitted) => [...subjectsOf(value, emitted)].some((subject) => ids.has(keyId(subject)));
}

/** The key that it shows or was emitted under. With neither, those of its parts, down to any string. */
export function* subjectsOf(value: unknown, emitted?: Key): Generator<Key> {
  const known = [emitted, keyIn(value)].filter((key) => key !== undefined);
  if (known.length > 0) yield* [...known, ...known.map(windowedKey).filter((key) => key !== undefined)];
  else if (typeof value === 'string') yield value;
  else for (const part of partsOf(value)) yield* subjectsOf(part);
}
