import type { OperatorFunction } from 'rxjs';
import { type Duration, toMillis, toMillisOrNever } from '../../common/duration.js';
import { type Key, type Keyed, spell } from '../../common/keys.js';
import { check, checkCallbacks, checkCount } from '../../common/options.js';
import type { Context, Engine, StateOptions } from '../runtime/engine.js';
import { checkStateOptions, stateful } from '../rxjs/stateful.js';
import { clock } from '../rxjs/stream.js';
import { Expiry } from '../time/expiry.js';
import { mergedWindows } from './merged-windows.js';

export interface ViewOptions<Row> extends StateOptions {
  /** Drops a row this long after its window's end, or else its latest event. 0 shows only open windows. Default: never. */
  keep?: Duration | undefined;
  /** The least time between two emissions. By default 100 ms, but `job.checkpoint()` brings the view up to date. */
  every?: Duration | undefined;
  /** Compares two rows, as for `Array.prototype.sort`. Equal rows stay in order of first appearance. */
  orderBy?: ((a: Row, b: Row) => number) | undefined;
  /** Shows only the first rows. The others are kept, and come back when those above them fall or expire. */
  limit?: number | undefined;
}

const DEFAULT_EVERY = 100;

/**
 * Turns results into a table: the latest for each key and window. It emits a new array when that has changed,
 * and in a job also on restore. A session's row replaces those of the sessions that merged into it.
 *
 * @example
 * ```ts
 * result$.pipe(toView({ keep: '1h', orderBy: (a, b) => b.value - a.value, limit: 10 }));
 * ```
 */
export function toView<Row extends Keyed<Key, unknown>>(
  options: ViewOptions<NoInfer<Row>> = {},
): OperatorFunction<Row, readonly Row[]> {
  const name = 'toView';
  checkStateOptions(name, options, ['keep', 'every', 'orderBy', 'limit']);
  const { orderBy, limit = Infinity } = options;
  const keep = toMillisOrNever(name, 'keep', options.keep, 0);
  const every = options.every === undefined ? undefined : toMillis(name, 'every', options.every);
  checkCallbacks(name, { orderBy });
  check(
    orderBy?.length !== 1,
    name,
    'orderBy',
    'a function of two rows, as (a, b) => b.value - a.value',
    orderBy,
  );
  if (limit !== Infinity) checkCount(name, 'limit', limit);

  return stateful<Row, readonly Row[]>(({ timed }) => ({
    name,
    options,
    keyed: true,
    isView: true,
    needsTime: timed && keep < Infinity,
    migrate: (state, upgrade) => state.table<Key, Row>('rows').map((row) => upgrade(row, 'row', row.key)),
    open: (context) => openView(context, keep, every, (rows) => select(rows, orderBy, limit)),
  }));
}

function openView<Row extends Keyed<Key, unknown>>(
  context: Context<readonly Row[]>,
  keep: number,
  every: number | undefined,
  arrange: (rows: Iterable<{ value: Row }>) => Row[],
): Engine<Row> {
  const rows = context.state.table<Key, Row>('rows');
  // A flush ends time without making anything old, so the final rows stay.
  const expire = (id: Key): void => (context.watermark < Infinity ? remove(id) : undefined);
  const expiry = keep < Infinity ? new Expiry(context, 'expiry', keep, expire) : undefined;
  if (expiry) expiry.adopt(rows);
  else context.state.drop('expiry');
  const interval = every ?? DEFAULT_EVERY;
  const alarm = context.alarm(emit);
  let isStale = false;
  let emittedAt = -Infinity;
  let latest = -Infinity;

  function emit(): void {
    if (!isStale) return;
    isStale = false;
    alarm.set(Infinity);
    context.out.element(arrange(rows.rows()), latest);
    // Afterwards, or a subscriber that takes longer than the interval would be called for every event.
    emittedAt = clock.now();
  }

  function changed(): void {
    if (isStale) return;
    isStale = true;
    // Not `context.now()`, which for an event that has waited is the time of its arrival.
    const waited = clock.now() - emittedAt;
    // Never within the turn: one watermark may close many windows, and they show together.
    if (waited >= interval || waited < 0) context.afterTurn(emit);
    else alarm.setDelay(interval - waited);
  }

  function remove(id: Key): void {
    rows.delete(id);
    expiry?.forget(id);
    changed();
  }

  return {
    start() {
      if (context.inJob) changed();
    },
    element(row, timestamp) {
      const { key, window } = row as { key: Key; window?: object };
      if (window) for (const merged of mergedWindows.get(window) ?? []) remove(identify(key, merged));
      const id = identify(key, window);
      rows.set(id, row);
      // A window's result is stamped with its last millisecond, and `keep` counts from the one after.
      expiry?.renew(id, expiry.timeOf(window ? timestamp + 1 : timestamp));
      latest = Math.max(latest, timestamp);
      changed();
    },
    publish(isLast) {
      if (isLast || every === undefined) emit();
    },
    countKeys: () => rows.size,
  };
}

/** As text, since an array would be spelt out again for each look-up. */
function identify(key: Key, window: unknown): string {
  return spell([key, describe(window)]);
}

/** Any window type as a key. */
function describe(part: unknown): Key {
  if (typeof part !== 'object' || part === null) return (part ?? null) as Key;
  if (part instanceof Date) return part.getTime();
  if (part instanceof Map || part instanceof Set) return [...part].map(describe);
  const names = Object.keys(part).sort();
  return names.map((name) => describe(Reflect.get(part, name)));
}

/** The first `limit` rows in order, without sorting all the others. */
function select<Row>(
  rows: Iterable<{ value: Row }>,
  orderBy: ((a: Row, b: Row) => number) | undefined,
  limit: number,
): Row[] {
  let best: Row[] = [];
  let cutoff: Row | undefined;
  const prune = (): Row[] => (orderBy ? best.sort(orderBy) : best).slice(0, limit);
  for (const { value } of rows) {
    if (cutoff) {
      if (!orderBy) break;
      if (orderBy(value, cutoff) >= 0) continue;
    }
    if (best.push(value) < 2 * limit) continue;
    best = prune();
    cutoff = best.at(-1);
  }
  return prune();
}
