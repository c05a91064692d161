import type { Key, Keyed } from '../common/keys.js';
import type { Cell, Tables } from '../state/backend.js';

export type Side = 'left' | 'right';

/** An event that may yet find a partner. */
export interface Waiting<K> extends Keyed<K, unknown> {
  readonly timestamp: number;
  matched: boolean;
}

export type Partner = Pick<Waiting<unknown>, 'value' | 'timestamp'>;

/** Over both sides. `next` is above the number of every event. */
export interface Counts {
  events: number;
  keys: number;
  next: number;
}

export const countsIn = (state: Tables): Cell<Counts> =>
  state.cell('counts', { events: 0, keys: 0, next: 0 });

/** The waiting events of an interval join. */
export interface Sides<K extends Key> {
  readonly keyCount: number;
  /**
   * Adds an event, and gives its partners: the other side's events of its key between two times, both included, in
   * order of time and then of arrival. It marks all as matched.
   */
  meet(side: Side, event: Waiting<K>, from: number, to: number): readonly Partner[];
  keys(): Iterable<K>;
  forget(key: K): void;
}
