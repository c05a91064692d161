import type { OperatorFunction } from 'rxjs';
import { type Key, type Keyed, spell } from '../common/keys.js';
import { check, checkCallbacks, checkCount } from '../common/options.js';
import type { Change } from '../core/operators/change.js';
import { startingInJob } from '../core/operators/table-start.js';
import type { Context, StateOptions } from '../core/runtime/engine.js';
import type { Note, Sort } from '../core/runtime/note.js';
import { checkStateOptions } from '../core/rxjs/stateful.js';
import type { Tables } from '../state/backend.js';
import { catchUp, presentTime } from './catch-up.js';
import { erasure, keysOf } from './erasure.js';
import { Forest } from './forest.js';
import {
  checkChange,
  checkedKey,
  emitChange,
  isStale,
  markStale,
  reworkIfStale,
  type TableEngine,
  tableOperator,
} from './operator.js';
import { copy, isEqual } from './rows.js';

export interface TopOptions<K, V> extends StateOptions {
  /** Ranks the rows of each of these groups apart. Default: all together. */
  per?: ((row: V, key: K) => Key) | undefined;
}

/**
 * The first `n` rows by `compare`, under their own keys. The others are kept, and one comes back when a row above it
 * leaves. Equal rows go in the order of their keys. A view of this table is in the same order.
 *
 * @example
 * ```ts
 * players$.pipe(topRows(3, (a, b) => b.score - a.score, { per: (player) => player.team }));
 * ```
 */
export function topRows<K extends Key, V>(
  n: number,
  compare: (a: V, b: V) => number,
  options: TopOptions<K, V> = {},
): OperatorFunction<Change<K, V>, Change<K, V>> {
  const name = 'topRows';
  checkCount(name, 'n', n);
  const isComparison = typeof compare === 'function' && compare.length !== 1;
  check(isComparison, name, 'compare', 'a function of two rows, as (a, b) => b.score - a.score', compare);
  checkStateOptions(name, options, ['per']);
  const { per = () => null } = options as TopOptions<Key, V>;
  checkCallbacks(name, { per });
  const order: Order<V> = (a, b) => {
    const sign = compare(a.value, b.value);
    check(typeof sign === 'number', name, 'what compare returns', 'a number, as for sort', sign);
    return sign || compareKeys(a.key, b.key);
  };

  return (table$) =>
    tableOperator<Change<K, V>, Change<K, V>>({
      name,
      options,
      migrate(state, upgrade) {
        for (const forest of forestsOf(state, order)) forest.map((row, key) => upgrade(row, 'row', key));
        markStale(state);
      },
      open: (context) => openTop(context, n, order, per, table$),
    })(table$);
}

type Entry<V> = Keyed<Key, V>;

type Order<V> = (a: Entry<V>, b: Entry<V>) => number;

/** Its total is the row that is next to cross the line. */
type Side<V> = Forest<V, Entry<V> | undefined>;

/** The rows that are shown, and the rest. */
function forestsOf<V>(state: Tables, order: Order<V>): [top: Side<V>, rest: Side<V>] {
  const side = (name: string, sign: number): Side<V> => {
    const pick = (a: Entry<V> | undefined, b: Entry<V> | undefined): Entry<V> | undefined =>
      !a || (b && sign * order(a, b) > 0) ? b : a;
    return new Forest<V, Entry<V> | undefined>(state, name, {
      create: () => undefined,
      add: (best, value, key) => pick(best, { key, value }),
      merge: pick,
    });
  };
  return [side('top', -1), side('rest', 1)];
}

function openTop<V>(
  context: Context<Change<Key, V>>,
  n: number,
  order: Order<V>,
  per: (row: V, key: Key) => Key,
  table$: object,
): TableEngine<Change<Key, V>> {
  const { state, label, out } = context;
  const [top, rest] = forestsOf(state, order);
  const size = state.cell('size', { n });
  if (size.value.n !== n) {
    size.value.n = n;
    size.touch();
    markStale(state);
  }
  if (isStale(state)) for (const side of [top, rest]) side.refold();

  const sort: Sort = (rows, keyOf) => {
    const entries = Array.from(rows, (row) => ({ row, key: keyOf(row), value: top.get(keyOf(row)) as V }));
    // A view may have other rows too, as from a union.
    const own = entries.filter(({ value }) => value !== undefined);
    const other = entries.filter(({ value }) => value === undefined);
    return [...own.sort(order), ...other].map(({ row }) => row);
  };
  // A row may move though `mapRows` finds nothing new in it.
  const ranked: Note = { type: 'ranked', sort };

  const groupOf = (row: V, key: Key): Key => copy(checkedKey(label, per(row, key), row));

  /** Fills the free places of a group, or else lets one row take the place of the last. */
  function balance(group: Key, onMove: (entry: Entry<V>, isShown: boolean) => void): void {
    const shown = (): number => top.trees.get(group)?.size ?? 0;
    const last = shown() === n ? top.trees.get(group)?.total : undefined;
    const challenger = rest.trees.get(group)?.total;
    if (last && challenger && order(challenger, last) < 0) onMove(move(last, group, top, rest), false);
    for (let next; shown() < n && (next = rest.trees.get(group)?.total);)
      onMove(move(next, group, rest, top), true);
  }

  function apply(key: Key, row: V | undefined, timestamp: number): void {
    const group = row === undefined ? undefined : groupOf(row, key);
    const old = top.delete(key);
    if (group === undefined) rest.delete(key);
    else rest.set(group, key, row as V);

    // Rows leave before others enter, so that a group never has more than `n`.
    let after: V | undefined;
    const entering: Entry<V>[] = [];
    const onMove = (entry: Entry<V>, isShown: boolean): void => {
      if (isEqual(entry.key, key)) after = isShown ? entry.value : undefined;
      else if (isShown) entering.push(entry);
      else emitChange(context, entry.key, entry.value, undefined, timestamp);
    };
    if (group !== undefined) balance(group, onMove);
    if (old && !isEqual(old.group, group)) balance(old.group, onMove);
    emitChange(context, key, old?.value, after, timestamp);
    for (const entry of entering) emitChange(context, entry.key, undefined, entry.value, timestamp);
    if (old || after !== undefined) out.note?.(ranked);
  }

  /** After a release that may have changed the rows, their order, their groups or `n`. */
  function rework(): void {
    const timestamp = presentTime(context);
    const shown = [...keysOf(top.trees)].flatMap((group) => top.membersOf(group));
    for (const entry of shown) move(entry, groupOf(entry.value, entry.key), top, rest);
    for (const group of keysOf(rest.trees))
      for (const { key, value } of rest.membersOf(group)) rest.set(groupOf(value, key), key, value);
    const entering: Entry<V>[] = [];
    const wasShown = new Set(shown.map(({ key }) => spell(key)));
    for (const group of keysOf(rest.trees))
      balance(group, (entry) => wasShown.has(spell(entry.key)) || entering.push(entry));
    for (const { key, value } of shown)
      if (!top.members.row(key)) emitChange(context, key, value, undefined, timestamp);
    for (const { key, value } of entering) emitChange(context, key, undefined, value, timestamp);
  }

  const keys = (): Iterable<Key> => keysOf(top.members, rest.members);
  const erase = (key: Key): void => apply(key, undefined, presentTime(context));

  return {
    sort,
    start: startingInJob(context, () => {
      reworkIfStale(state, rework);
      catchUp(context, { table$, keys, write: (key, row, timestamp) => apply(key, row as V, timestamp) });
    }),
    element(change, timestamp) {
      checkChange(label, change);
      apply(change.key, change.after, timestamp);
    },
    *rows() {
      for (const key of keysOf(top.members)) yield [key, top.get(key)];
    },
    get: (key) => copy(top.get(key)),
    countKeys: () => top.members.size + rest.members.size,
    ...erasure(context, keys, erase),
  };
}

function move<V>(entry: Entry<V>, group: Key, from: Side<V>, to: Side<V>): Entry<V> {
  from.delete(entry.key);
  to.set(group, entry.key, entry.value);
  return entry;
}

/** Keys of one type go in their natural order, and arrays part by part. */
function compareKeys(a: Key, b: Key): number {
  if (Array.isArray(a) && Array.isArray(b)) {
    for (let part = 0; part < a.length && part < b.length; part++) {
      const sign = compareKeys(a[part] as Key, b[part] as Key);
      if (sign !== 0) return sign;
    }
    return a.length - b.length;
  }
  if (a === b) return 0;
  if (a === null || b === null) return a === null ? -1 : 1;
  return (typeof a === typeof b ? a < b : typeof a < typeof b) ? -1 : 1;
}
