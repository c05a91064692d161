// Behind a shuffle with `by`, a row can move: one task deletes it, and another inserts it. A further shuffle may get
// those two changes in either order, so it notes which senders have each row, and shows the one that came last.
import type { Key } from '../../../common/keys.js';
import type { Change } from '../../../core/operators/change.js';
import type { Upgrade } from '../../../core/runtime/engine.js';
import type { Tables } from '../../../state/backend.js';
import { isEqual } from '../../../table/rows.js';

type Copies = (readonly [sender: number, row: unknown])[];

const TABLE = 'moving rows';

/** Gives what a sender's change does to the table as a whole, if anything. */
export function settleMove(
  state: Tables,
  sender: number,
  change: Change<Key, unknown>,
): Change<Key, unknown> | undefined {
  const { key } = change;
  const table = state.table<Key, Copies>(TABLE);
  const old = table.get(key) ?? [];
  const copies = old.filter(([holder]) => holder !== sender);
  if (change.after !== undefined) copies.push([sender, change.after]);
  if (copies.length > 0) table.set(key, copies);
  else table.delete(key);
  const [before, after] = [old.at(-1)?.[1], copies.at(-1)?.[1]];
  return isEqual(before, after) ? undefined : { key, before, after };
}

export function migrateMoves(state: Tables, upgrade: Upgrade): void {
  state
    .table<Key, Copies>(TABLE)
    .map((copies, key) => copies.map(([sender, row]) => [sender, upgrade(row, 'row', key)]));
}
