import { type Key, type Keyed, spell } from '../../common/keys.js';
import type { Context, Engine } from '../runtime/engine.js';
import type { Note } from '../runtime/note.js';
import { Expiry } from '../time/expiry.js';
import { type Change, isChange } from './change.js';
import { mergedInto } from './merged-windows.js';
import { startingInJob } from './table-start.js';
import { pace } from './to-view-pace.js';
import { describe, finder, windowedKey } from './window-keys.js';

export type ViewRow = Keyed<Key, unknown> & { window?: object };

export function openView(
  context: Context<readonly ViewRow[]>,
  source: object,
  keep: number,
  every: number | undefined,
  arrange: (rows: Iterable<{ value: ViewRow }>) => ViewRow[],
): Engine<ViewRow | Change<Key, unknown>> {
  const { table } = context.lineage;
  const rows = context.state.table<Key, ViewRow>('rows');
  // A flush ends time without making anything old, so the final rows stay.
  const expire = (id: Key): void => (context.watermark < Infinity ? remove(id) : undefined);
  const expiry = keep < Infinity ? new Expiry(context, 'expiry', keep, expire) : undefined;
  if (expiry) expiry.adopt(rows);
  else context.state.drop('expiry');
  let sort = table?.sort;
  let lastNote: Note | undefined;
  let shown: ViewRow[] | undefined;

  const { changed, ...pacing } = pace(context, every, (timestamp) => {
    const arranged = arrange(sort?.(rows.rows(), ({ value }) => value.key) ?? rows.rows());
    // The changes of one turn may cancel out.
    if (!table?.isEqual(shown, arranged)) context.out.element(arranged, timestamp);
    shown = table && arranged;
  });
  const windowsOf = finder<Key>(context, (add) => {
    for (const { key, value } of rows.rows()) add(value.window ? value.key : windowedKey(value.key), key);
  });

  function remove(id: Key, timestamp?: number): void {
    if (!rows.row(id)) return;
    rows.delete(id);
    expiry?.forget(id);
    changed(timestamp);
  }

  function put(row: ViewRow, timestamp: number): void {
    const { key, window } = row;
    if (window) for (const merged of mergedInto(row, lastNote) ?? []) remove(identify(key, merged));
    const id = identify(key, window);
    rows.set(id, row);
    // A window's result is stamped with its last millisecond, and `keep` counts from the one after.
    expiry?.renew(id, expiry.timeOf(window ? timestamp + 1 : timestamp));
    changed(timestamp);
  }

  function write(key: Key, value: unknown, timestamp: number): void {
    if (value === undefined) return remove(identify(key), timestamp);
    // A page may write on the rows that it draws, which must not reach the table.
    const row = { key, value };
    put(table?.copy(row) ?? row, timestamp);
  }

  function* keys(): Iterable<Key> {
    for (const { value } of rows.rows()) yield* [value.key, windowedKey(value.key) ?? value.key];
  }

  return {
    ...pacing,
    start: startingInJob(context, () => {
      table?.catchUp(context, { table$: source, keys, write });
      changed();
    }),
    element(event, timestamp) {
      if (isChange(event)) return write(event.key, event.after, timestamp);
      put(event, timestamp);
      // Unlike a table's row, its value may be one that was shown before, and has been changed in place.
      shown = lastNote = undefined;
    },
    note(note) {
      lastNote = note;
      if (note.type !== 'ranked') return;
      sort = note.sort;
      changed();
    },
    get: (key) => rows.get(identify(key))?.value,
    countKeys: () => rows.size,
    keys,
    forget(key) {
      for (const id of [identify(key), ...windowsOf(key)]) remove(id);
    },
  };
}

/** As text, since an array would be spelt out again for each look-up. */
function identify(key: Key, window?: unknown): string {
  return spell([key, describe(window)]);
}
