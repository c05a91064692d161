import { isYes } from '../common/answer.js';
import { show, TidemarkError } from '../common/errors.js';
import type { Key, Keyed } from '../common/keys.js';
import { type Change, isChange } from '../core/operators/change.js';
import { mergedInto } from '../core/operators/merged-windows.js';
import { describe } from '../core/operators/window-keys.js';
import type { Sink } from '../core/runtime/channel.js';
import type { Context, Upgrade } from '../core/runtime/engine.js';
import type { Note } from '../core/runtime/note.js';
import { Expiry } from '../core/time/expiry.js';
import type { Table, Tables } from '../state/backend.js';
import { indexOn } from '../state/indexes.js';
import type { TimeWindow } from '../window/boundaries.js';
import { presentTime } from './catch-up.js';
import { erasure, keysOf, rowsOf } from './erasure.js';
import type { TableEngine } from './operator.js';
import { copy, isEqual } from './rows.js';

export interface TableSettings {
  readonly remove?: ((row: unknown, key: Key) => unknown) | undefined;
  readonly keep: number;
}

type Event = Keyed<Key, unknown> & { window?: unknown };

type WindowKey = readonly [key: Key, start: number | 'window', end: Key];

function isSpan(window: unknown): window is TimeWindow {
  const { start, end } = (window ?? {}) as Partial<TimeWindow>;
  return typeof start === 'number' && typeof end === 'number' && start < end;
}

function keyOfWindow(key: Key, window: unknown): WindowKey {
  return isSpan(window) ? [key, window.start, window.end] : [key, 'window', describe(window)];
}

export function migrateTable(state: Tables, upgrade: Upgrade): void {
  for (const name of ['rows', 'windows']) state.table(name).map((row, key) => upgrade(row, 'row', key));
}

/** Turns keyed events into changes, which it sends to `out`. */
export function openTable(
  context: Context<never>,
  out: Pick<Sink<Change<Key, unknown>>, 'element' | 'note'>,
  { remove, keep }: TableSettings,
): TableEngine<Event> {
  const { state, lineage, label } = context;
  const rows = state.table('rows');
  /** The results of the windows that may still fire. */
  const windows = state.table<WindowKey, unknown>('windows');
  const spans =
    lineage.lateness === undefined
      ? indexOn(
          windows,
          'spans',
          (_, [key]) => key,
          (_, [, start]) => (start === 'window' ? Infinity : start),
        )
      : undefined;
  const freed = state.cell('freed', { hasAny: false });
  const closing = context.timers<WindowKey>('closing', 'event', close);
  const expiry = keep < Infinity ? new Expiry<Key>(context, 'expiry', keep, expire) : undefined;
  if (expiry) for (const table of [rows, windows]) expiry.adopt(table);
  else state.drop('expiry');
  let lastNote: Note | undefined;

  /** `time` is what the row's age counts from. */
  function write<K extends Key>(
    table: Table<K>,
    key: K,
    row: unknown,
    timestamp: number,
    time = timestamp,
  ): void {
    const stored = table.row(key);
    const before = stored?.value;
    if (row === undefined || (remove && isYes(label, remove(row, key), row))) {
      if (!stored) return;
      table.delete(key);
      expiry?.forget(key);
      if (table !== rows) closing.delete(key as Key as WindowKey);
      return out.element({ key, before, after: undefined }, timestamp);
    }
    expiry?.renew(key, expiry.timeOf(time));
    if (isEqual(before, row)) return;
    // The caller may change its object and send it again.
    const after = copy(row);
    if (stored) table.update(stored, after);
    else table.insert(key, after);
    out.element({ key, before, after }, timestamp);
  }

  function writeResult(result: Event, timestamp: number): void {
    const key = keyOfWindow(result.key, result.window);
    for (const merged of replacedBy(result)) write(windows, merged, undefined, timestamp);
    lastNote = undefined;
    // A result is stamped with its window's last millisecond, and `keep` counts from the one after.
    write(windows, key, result, timestamp, timestamp + 1);
    const closesAt = timestamp + (lineage.lateness ?? Infinity);
    if (Number.isFinite(closesAt) && windows.row(key)) closing.set(key, closesAt);
  }

  /** Spans are known by their bounds, which a copy of the result still has. */
  function replacedBy(result: Event): WindowKey[] {
    const { key, window } = result;
    if (!isSpan(window)) return (mergedInto(result, lastNote) ?? []).map((old) => keyOfWindow(key, old));
    const isWithin = ([, start, end]: WindowKey): boolean =>
      start !== 'window' &&
      (start === window.start ? (end as number) < window.end : (end as number) <= window.end);
    return (spans?.range(key, window.start, window.end) ?? []).map((row) => row.key).filter(isWithin);
  }

  /** The window cannot fire again. Only `keep` has a use for its row now, to delete it. */
  function close(key: WindowKey): void {
    const row = windows.get(key);
    if (row === undefined) return;
    windows.delete(key);
    if (expiry) return void rows.set(key, row);
    freed.value.hasAny = true;
    freed.touch();
    out.note?.({ type: 'final', key });
  }

  function expire(key: Key, time: number): void {
    // A flush ends time without making anything old, so the final rows stay.
    if (context.watermark < Infinity) erase(key, lineage.timed ? time + 1 : undefined);
  }

  function erase(key: Key, timestamp = presentTime(context)): void {
    write(rows, key, undefined, timestamp);
    write(windows, key as WindowKey, undefined, timestamp);
  }

  return {
    element(event, timestamp) {
      if (event.window !== undefined) return writeResult(event, timestamp);
      if (event.value === undefined && isChange(event)) {
        const problem = `got the change ${show(event)}, so its input is a table already. Leave it out.`;
        throw new TidemarkError('INVALID_RESULT', `${label}: ${problem}`);
      }
      write(rows, event.key, event.value, timestamp);
    },
    note(note) {
      lastNote = note;
      if (note.type === 'expired') for (const window of note.windows) close(keyOfWindow(note.key, window));
    },
    get: (key) => copy(rows.row(key) ? rows.get(key) : windows.get(key as WindowKey)),
    rows: () => (freed.value.hasAny ? undefined : rowsOf(rows, windows)),
    countKeys: () => rows.size + windows.size,
    ...erasure(context, () => keysOf(rows, windows), erase),
  };
}
