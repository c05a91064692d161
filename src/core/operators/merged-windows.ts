import { spell } from '../../common/keys.js';
import type { Note } from '../runtime/note.js';
import { describe } from './window-keys.js';

/**
 * For the window of a result, the windows of earlier results that have since been merged into it.
 * The window engine writes this and `toView` reads it, which keeps the results themselves plain.
 */
export const mergedWindows = new WeakMap<object, readonly object[]>();

interface Result {
  readonly key?: unknown;
  readonly window?: unknown;
}

const nameOf = ({ key, window }: Result): string => spell(describe([key, window]));

/** The windows that have merged into a result's. A deep copy is known by the note that came just before it. */
export function mergedInto(result: Result, note: Note | undefined): readonly object[] | undefined {
  if (note?.type === 'merged' && nameOf(note) === nameOf(result)) return note.windows;
  return mergedWindows.get(result.window as object);
}
