import { TidemarkError } from '../common/errors.js';
import type { Key } from '../common/keys.js';
import type { Change } from '../core/operators/change.js';
import { startingInJob } from '../core/operators/table-start.js';
import type { Context, Upgrade } from '../core/runtime/engine.js';
import type { TableInput } from '../core/runtime/note.js';
import type { Index, Row, Table, Tables } from '../state/backend.js';
import { indexOn } from '../state/indexes.js';
import { catchUp, presentTime, type Rows } from './catch-up.js';
import { erasure, keysOf } from './erasure.js';
import {
  checkChange,
  checkedKey,
  checkedRow,
  emitChange,
  markStale,
  reworkIfStale,
  type TableEngine,
} from './operator.js';
import { copy, isEqual } from './rows.js';

export type JoinKind = 'inner' | 'left' | 'right' | 'full';

/** `null` or `undefined`, also as a part of an array, matches nothing. */
export type JoinKey = Key | undefined | readonly JoinKey[];

export const SIDES = ['left', 'right'] as const;

type Pair = [left: Key, right: Key];

export interface Input {
  readonly isLeft: boolean;
  readonly change: Change<Key, unknown>;
}

export interface JoinSettings {
  readonly on: Record<'left' | 'right', (row: unknown, key: Key) => JoinKey>;
  readonly join: (left: unknown, right: unknown, key: Pair) => unknown;
  readonly kind: JoinKind;
}

interface Stored {
  /** Its join key. `null` matches nothing. */
  readonly on: Key;
  readonly row: unknown;
}

type Match = Row<Key, Stored>;

interface Side {
  readonly rows: Table<Key, Stored>;
  readonly index: Index<Key, Match>;
  readonly select: (row: unknown, key: Key) => JoinKey;
  /** Whether its rows stay when they match nothing. */
  readonly isOuter: boolean;
}

const isNull = (key: JoinKey): boolean =>
  Array.isArray(key) ? key.some(isNull) : key === null || key === undefined;

export function migrateJoin(state: Tables, upgrade: Upgrade): void {
  for (const side of SIDES)
    state.table<Key, Stored>(side).map(({ on, row }, key) => ({ on, row: upgrade(row, side, key) }));
  markStale(state);
}

export function openJoin(
  context: Context<Change<Pair, unknown>>,
  { on, join, kind }: JoinSettings,
  tables: Record<'left' | 'right', object>,
): TableEngine<Input> {
  const { state, label } = context;
  const [left, right] = SIDES.map((side): Side => {
    const rows = state.table<Key, Stored>(side);
    const index = indexOn(rows, 'on', (stored) => stored.on);
    return { rows, index, select: on[side], isOuter: kind === side || kind === 'full' };
  }) as [Side, Side];

  const matchesIn = (side: Side, joinKey: Key): Match[] =>
    joinKey === null ? [] : side.index.range(joinKey);

  function joinKeyOf(side: Side, row: unknown, key: Key): Key {
    const joinKey = side.select(row, key);
    return isNull(joinKey) ? null : copy(checkedKey(label, joinKey, row));
  }

  function joined(leftRow: unknown, rightRow: unknown, pair: Pair): unknown {
    return checkedRow(label, join(leftRow, rightRow, pair), leftRow ?? rightRow);
  }

  /** Emits what a row's change does to its pair with a match, or without one, to the row that stands alone. */
  function emit(
    side: Side,
    key: Key,
    before: unknown,
    after: unknown,
    timestamp: number,
    match?: Match,
  ): void {
    const other = match?.value.row;
    const pair: Pair = side === left ? [key, match?.key ?? null] : [match?.key ?? null, key];
    const result = (row: unknown): unknown =>
      row === undefined ? undefined : side === left ? joined(row, other, pair) : joined(other, row, pair);
    emitChange(context, pair, result(before), result(after), timestamp);
  }

  function apply(side: Side, key: Key, after: unknown, timestamp: number): void {
    const other = side === left ? right : left;
    const stored = side.rows.row(key);
    const old = stored?.value;
    const now = after === undefined ? undefined : { on: joinKeyOf(side, after, key), row: after };
    const stays = old && now && isEqual(old.on, now.on);
    if (!now) side.rows.delete(key);
    else if (!stored) side.rows.insert(key, now);
    else side.rows.update(stored, now);
    if (stored && now && !stays) side.rows.move(stored);
    if (key === null && kind === 'full') checkNullKeys();

    const had = old ? matchesIn(other, old.on) : [];
    const has = stays ? had : now ? matchesIn(other, now.on) : [];
    // Rows go before others come, since a row whose own key is `null` gives its pair the key of an unmatched row.
    if (old && !stays) {
      const wasLast = other.isOuter && side.index.count(old.on) === 0;
      for (const match of had) {
        emit(side, key, old.row, undefined, timestamp, match);
        if (wasLast) emit(other, match.key, undefined, match.value.row, timestamp);
      }
    }
    if (side.isOuter)
      emit(side, key, had.length > 0 ? undefined : old?.row, has.length > 0 ? undefined : after, timestamp);
    const isFirst = now && !stays && other.isOuter && side.index.count(now.on) === 1;
    for (const match of has) {
      if (isFirst) emit(other, match.key, match.value.row, undefined, timestamp);
      emit(side, key, stays ? old.row : undefined, after, timestamp, match);
    }
  }

  /** If both stood alone, each would have the key `[null, null]`. */
  function checkNullKeys(): void {
    const [a, b] = [left.rows.get(null), right.rows.get(null)];
    if (!a || !b || (a.on !== null && isEqual(a.on, b.on))) return;
    const problem =
      'both tables have a row with the key null, and a full join cannot tell them apart unless they match.';
    throw new TidemarkError('INVALID_KEY', `${label}: ${problem} Give one of them another key.`);
  }

  /** After a release that may have changed the join keys. */
  function rework(): void {
    for (const side of [left, right])
      for (const { key, value } of side.rows.rows())
        if (!isEqual(value.on, joinKeyOf(side, value.row, key)))
          apply(side, key, value.row, presentTime(context));
  }

  const isAlone = (side: Side, other: Side, { on: joinKey }: Stored): boolean =>
    side.isOuter && (joinKey === null || other.index.count(joinKey) === 0);

  function get([leftKey, rightKey]: Pair): unknown {
    const [a, b] = [left.rows.get(leftKey), right.rows.get(rightKey)];
    if (a && b && a.on !== null && isEqual(a.on, b.on)) return joined(a.row, b.row, [leftKey, rightKey]);
    if (a && rightKey === null && isAlone(left, right, a)) return joined(a.row, undefined, [leftKey, null]);
    return b && leftKey === null && isAlone(right, left, b)
      ? joined(undefined, b.row, [null, rightKey])
      : undefined;
  }

  function* rows(): Rows {
    for (const { key, value } of left.rows.rows()) {
      const pairs: Pair[] = matchesIn(right, value.on).map((match) => [key, match.key]);
      if (pairs.length === 0 && left.isOuter) pairs.push([key, null]);
      for (const pair of pairs) yield [pair, get(pair)];
    }
    for (const { key, value } of right.rows.rows())
      if (isAlone(right, left, value)) yield [[null, key], get([null, key])];
  }

  const inputOf = (side: Side, table$: object): TableInput => ({
    table$,
    keys: () => keysOf(side.rows),
    write: (key, row, timestamp) => apply(side, key, row, timestamp),
  });

  function erase(key: Key): void {
    for (const side of [left, right]) apply(side, key, undefined, presentTime(context));
  }

  return {
    start: startingInJob(context, () => {
      reworkIfStale(state, rework);
      catchUp(context, inputOf(left, tables.left), inputOf(right, tables.right));
    }),
    rows,
    element({ isLeft, change }, timestamp) {
      checkChange(label, change);
      apply(isLeft ? left : right, change.key, change.after, timestamp);
    },
    get: (key) => (Array.isArray(key) && key.length === 2 ? copy(get(key as Pair)) : undefined),
    countKeys: () => left.rows.size + right.rows.size,
    ...erasure(context, () => keysOf(left.rows, right.rows), erase),
  };
}
