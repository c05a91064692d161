// What ties a heap table's rows to the indexes and the timer queue over them.
import type { KeyId } from '../../common/keys.js';
import type { Row } from '../backend.js';

/** A row leads to its own entries, which is quicker than a map from rows to them. */
export interface LinkedRow<K, V> extends Row<K, V> {
  value: V;
  entry: Entry | undefined;
}

/** A row's place in one view. */
export interface Entry {
  readonly view: View<unknown, unknown>;
  /** Its place in another. */
  next: Entry | undefined;
}

/** Keeps a table's rows in an order of its own. The table tells it of each that comes, moves or goes. */
export interface View<K, V> {
  /** Unique among the table's views. */
  readonly name: string | undefined;
  /** Puts an entry at the head of the row's. `id` is that of the row's key, if at hand. */
  add(row: LinkedRow<K, V>, id?: KeyId): void;
  move?(entry: Entry): void;
  remove(entry: Entry): void;
}

/** A row's entries, but for that in the view of this name. */
export function without(entry: Entry | undefined, name: string | undefined): Entry | undefined {
  if (!entry || entry.view.name === name) return entry?.next;
  entry.next = without(entry.next, name);
  return entry;
}
