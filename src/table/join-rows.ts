import type { Observable, OperatorFunction } from 'rxjs';
import type { Key } from '../common/keys.js';
import { checkChoice, checkFunction, checkOptions } from '../common/options.js';
import type { Change } from '../core/operators/change.js';
import { unionOfSides } from '../core/operators/union.js';
import type { StateOptions } from '../core/runtime/engine.js';
import { checkStateOptions } from '../core/rxjs/stateful.js';
import {
  type Input,
  type JoinKey,
  type JoinKind,
  type JoinSettings,
  migrateJoin,
  openJoin,
  SIDES,
} from './join-engine.js';
import { checkTable, tableOperator } from './operator.js';

export interface JoinRowsOptions<Kind extends JoinKind = JoinKind> extends StateOptions {
  /** Which side's rows stay when they match nothing. Default: `'inner'`, neither. */
  kind?: Kind | undefined;
}

/** `Missing` if the join keeps the unmatched rows of that side. */
type Unmatched<Kind, Side, Missing> = Kind extends Side | 'full' ? Missing : never;

/**
 * Joins two tables, many to many. A row's key is `[leftKey, rightKey]`, with `null` for a side that has no match,
 * for which `join` gets `undefined`. `null` or `undefined` as a join key matches nothing.
 *
 * @example
 * ```ts
 * orders$.pipe(
 *   joinRows(customers$, { left: (o) => o.customer, right: (c) => c.id }, (o, c) => ({ ...o, region: c.region })),
 * );
 * ```
 */
export function joinRows<LK extends Key, L, RK extends Key, R, V, Kind extends JoinKind = 'inner'>(
  right$: Observable<Change<RK, R>>,
  on: { left: (row: L, key: LK) => JoinKey; right: (row: R, key: RK) => JoinKey },
  join: (
    left: L | Unmatched<Kind, 'right', undefined>,
    right: R | Unmatched<Kind, 'left', undefined>,
    key: [LK | Unmatched<Kind, 'right', null>, RK | Unmatched<Kind, 'left', null>],
  ) => V,
  options: JoinRowsOptions<Kind> = {},
): OperatorFunction<
  Change<LK, L>,
  Change<[LK | Unmatched<Kind, 'right', null>, RK | Unmatched<Kind, 'left', null>], V>
> {
  const name = 'joinRows';
  checkTable(name, 'right$', right$);
  checkOptions(name, on, SIDES);
  for (const side of SIDES) checkFunction(name, side, on[side]);
  checkFunction(name, 'join', join);
  checkStateOptions(name, options, ['kind']);
  const { kind = 'inner' } = options;
  checkChoice(name, 'kind', kind, ['inner', 'left', 'right', 'full']);
  const from = (isLeft: boolean) => (change: Change<Key, unknown>) => ({ isLeft, change });

  return (left$) =>
    tableOperator<Input, Change<Key, unknown>>({
      name,
      options,
      kind: `${name} ${kind}`,
      migrate: migrateJoin,
      open: (context) =>
        openJoin(context, { on, join, kind } as JoinSettings, { left: left$, right: right$ }),
    })(unionOfSides(name, left$, right$, from(true), from(false))) as Observable<never>;
}
