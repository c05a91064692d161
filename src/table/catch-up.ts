// In a job, a table may have rows before an operator behind it is there: one that a new release adds, or that a page
// subscribes later. Such an operator takes the rows from the table itself, rather than wait for each to change.
import { type Key, type KeyId, keyId } from '../common/keys.js';
import { UNTIMED } from '../core/runtime/channel.js';
import type { OwnState, TableInput } from '../core/runtime/note.js';
import { CELLS } from '../state/backend.js';

export type Rows = Iterable<readonly [key: Key, row: unknown]>;

export interface Contents {
  /** Whether its rows have changed without its emitting that, as in a reset. */
  readonly isUntold: boolean;
  /** A cursor over all its rows, unless it has let go of some. */
  rows(): Rows | undefined;
}

/** By the very stream of a table, since an RxJS operator behind that may change the rows. */
export const contents = new WeakMap<object, () => Contents | undefined>();

/** The timestamp of a change that no event has caused: the first that is not late. */
export function presentTime({ lineage, watermark }: OwnState): number {
  return lineage.timed ? Math.max(watermark + 1, Number.MIN_SAFE_INTEGER) : UNTIMED;
}

/** For an engine's start in a job. If the engine may have missed changes, it is given those that make up for them. */
export function catchUp(context: OwnState, ...inputs: TableInput[]): void {
  const { state } = context;
  // The job counts there the events that went by while the operator was not subscribed. A new version may have
  // changed the callbacks that lie between it and the table.
  const { missed, version } = state.table(CELLS).get('identity') as { missed: number; version: number };
  const madeUp = state.cell('made up', { missed: -1, version });
  const hasMissed = madeUp.value.missed !== missed || madeUp.value.version !== version;
  for (const input of inputs) {
    const table = contents.get(input.table$)?.();
    const rows = (hasMissed || table?.isUntold) && table?.rows();
    if (rows) reconcile(input, rows, presentTime(context));
  }
  if (!hasMissed) return;
  Object.assign(madeUp.value, { missed, version });
  madeUp.touch();
}

function reconcile({ keys, write }: TableInput, rows: Rows, timestamp: number): void {
  const unconfirmed = new Map<KeyId, Key>();
  for (const key of keys()) unconfirmed.set(keyId(key), key);
  for (const [key, row] of rows) {
    unconfirmed.delete(keyId(key));
    write(key, row, timestamp);
  }
  for (const key of unconfirmed.values()) write(key, undefined, timestamp);
}
