import type { OperatorFunction } from 'rxjs';
import { type Duration, toMillis, toMillisOrNever } from '../../common/duration.js';
import { VERBOSE } from '../../common/errors.js';
import type { Key, Keyed } from '../../common/keys.js';
import { check, checkCallbacks, checkCount } from '../../common/options.js';
import type { StateOptions } from '../runtime/engine.js';
import { isLive, type Live, withLiveOptions } from '../rxjs/live-options.js';
import { checkStateOptions, stateful } from '../rxjs/stateful.js';
import type { Change } from './change.js';
import { openView, type ViewRow } from './to-view-engine.js';

export interface ViewOptions<Row> extends StateOptions {
  /** Drops a row this long after its window's end, or else its latest event. 0 shows only open windows. Default: never. */
  keep?: Duration | undefined;
  /** The least time between two emissions. By default 100 ms, but `job.checkpoint()` brings the view up to date. */
  every?: Duration | undefined;
  /** Compares two rows, as for `Array.prototype.sort`. Equal rows stay in order of first appearance. */
  orderBy?: ((a: Row, b: Row) => number) | undefined;
  /** Shows only the rows that pass. The others are kept. */
  where?: ((row: Row) => unknown) | undefined;
  /** Shows only the first rows. The others are kept, and come back when those above them fall or expire. */
  limit?: number | undefined;
}

type Arranging = 'orderBy' | 'where' | 'limit';

/** `orderBy`, `where` and `limit` may each be an Observable, to change them while the view runs. */
export type LiveViewOptions<Row> = Omit<ViewOptions<Row>, Arranging> & {
  [Name in Arranging]?: Live<ViewOptions<Row>[Name]>;
};

/**
 * A view shows a result as it is, and a table's row as `{ key, value }`.
 * Unlike a plain conditional type, this is still known to be `Row` where that is a type parameter of the caller's.
 */
type Shown<Row> = {
  result: Row;
  change: Row extends Change<infer K, infer V> ? Keyed<K, V> : never;
}[Row extends { value: unknown } ? 'result' : 'change'];

const name = 'toView';

/**
 * Shows the latest result for each key and window, or the rows of a live table as `{ key, value }`. It emits a new
 * array when that has changed, never in the middle of a source event, and in a job also on restore.
 * A session's row replaces those of the sessions that merged into it.
 *
 * @example
 * ```ts
 * result$.pipe(toView({ keep: '1h', orderBy: (a, b) => b.value - a.value, limit: 10 }));
 * ```
 */
export function toView<Row extends Keyed<Key, unknown> | Change<Key, unknown>>(
  options: LiveViewOptions<NoInfer<Shown<Row>>> = {},
): OperatorFunction<Row, readonly Shown<Row>[]> {
  checkStateOptions(name, options, ['keep', 'every', 'orderBy', 'where', 'limit']);
  const keep = toMillisOrNever(name, 'keep', options.keep, 0);
  const every = options.every === undefined ? undefined : toMillis(name, 'every', options.every);
  const arranging = [options.orderBy, options.where, options.limit];
  const arrangeFixed = arranger(arranging.map((option) => (isLive(option) ? undefined : option)));
  // Options that change belong to a subscriber, in whichever tab, so the view that they share has all the rows.
  const hasLive = arranging.some(isLive);

  type Input = ViewRow | Change<Key, unknown>;
  const view: OperatorFunction<Input, readonly ViewRow[]> = (source) =>
    stateful<Input, readonly ViewRow[]>(({ timed }) => ({
      name,
      options,
      keyed: true,
      isView: true,
      needsTime: timed && keep < Infinity,
      migrate: (state, upgrade) =>
        state.table<Key, ViewRow>('rows').map((row) => upgrade(row, 'row', row.key)),
      open: (context) => openView(context, source, keep, every, hasLive ? arranger([]) : arrangeFixed),
    }))(source);
  const live: typeof view = (source) =>
    withLiveOptions(view(source), arranging, (rows, latest) =>
      arranger(latest)(rows.map((value) => ({ value }))),
    );
  return (hasLive ? live : view) as OperatorFunction<Row, unknown> as OperatorFunction<
    Row,
    readonly Shown<Row>[]
  >;
}

/** Checks `[orderBy, where, limit]`. The result gives the first rows in order, without sorting all the others. */
function arranger(options: unknown[]): (rows: Iterable<{ value: ViewRow }>) => ViewRow[] {
  type Options = ViewOptions<ViewRow>;
  const [orderBy, where, limit = Infinity] = options as [Options['orderBy'], Options['where'], number?];
  checkCallbacks(name, { orderBy, where });
  check(
    orderBy?.length !== 1,
    name,
    'orderBy',
    VERBOSE && 'a function of two rows, as (a, b) => b.value - a.value',
    orderBy,
  );
  if (limit !== Infinity) checkCount(name, 'limit', limit);

  return (rows) => {
    let best: ViewRow[] = [];
    let cutoff: ViewRow | undefined;
    const prune = (): ViewRow[] => (orderBy ? best.sort(orderBy) : best).slice(0, limit);
    for (const { value } of rows) {
      if (where && !where(value)) continue;
      if (cutoff) {
        if (!orderBy) break;
        if (orderBy(value, cutoff) >= 0) continue;
      }
      if (best.push(value) < 2 * limit) continue;
      best = prune();
      cutoff = best.at(-1);
    }
    return prune();
  };
}
