import type { OperatorFunction } from 'rxjs';
import { type Duration, toMillisOrNever } from '../common/duration.js';
import type { Key, Keyed } from '../common/keys.js';
import { checkCallbacks } from '../common/options.js';
import type { Change } from '../core/operators/change.js';
import type { StateOptions } from '../core/runtime/engine.js';
import { checkStateOptions } from '../core/rxjs/stateful.js';
import { tableOperator } from './operator.js';
import { migrateTable, openTable, type TableSettings } from './table-engine.js';

export interface TableOptions<K, V> extends StateOptions {
  /** Says that a value deletes its key's row, as `undefined` always does. */
  remove?: ((row: V, key: K) => unknown) | undefined;
  /** Deletes a row this long after its window's end, or else its latest event. Default: never. */
  keep?: Duration | undefined;
}

/** The key of the row that an event makes. */
export type RowKey<E extends Keyed<Key, unknown>> = E extends { window: infer W }
  ? W extends { start: number; end: number }
    ? [key: E['key'], start: number, end: number]
    : [key: E['key'], 'window', Key]
  : E['key'];

/** The row that an event makes. */
export type RowOf<E extends Keyed<Key, unknown>> = E extends { window: unknown }
  ? E
  : Exclude<E['value'], undefined>;

/**
 * Makes a live table of the latest value of each key. A window's result is stored whole, under `[key, start, end]`:
 * each firing replaces the last, and a session that merges away is deleted. Rows are copied as they come in.
 *
 * @example
 * ```ts
 * order$.pipe(keyBy((o) => o.id), toTable({ remove: (o) => o.cancelled })); // { key, before, after }
 * ```
 */
export function toTable<E extends Keyed<Key, unknown>>(
  options: TableOptions<RowKey<NoInfer<E>>, RowOf<NoInfer<E>>> = {},
): OperatorFunction<E, Change<RowKey<E>, RowOf<E>>> {
  const name = 'toTable';
  checkStateOptions(name, options, ['remove', 'keep']);
  const { remove } = options;
  checkCallbacks(name, { remove });
  const keep = toMillisOrNever(name, 'keep', options.keep, 0);

  return tableOperator<E, Change<Key, unknown>>(({ timed }) => ({
    name,
    options,
    keyed: true,
    needsTime: timed && keep < Infinity,
    migrate: migrateTable,
    open: (context) => openTable(context, context.out, { remove, keep } as TableSettings),
  })) as OperatorFunction<E, Change<RowKey<E>, RowOf<E>>>;
}
