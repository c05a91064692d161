import type { Key, Keyed } from '../common/keys.js';

export type Side = 'left' | 'right';

/** An event that may yet find a partner. */
export interface Waiting<K> extends Keyed<K, unknown> {
  readonly timestamp: number;
  matched: boolean;
}

export type Partner = Pick<Waiting<unknown>, 'value' | 'timestamp'>;

/** The waiting events of an interval join. */
export interface Sides<K extends Key> {
  /** A key's events between two times, both included, in order of time and then of arrival. It marks them as matched. */
  match(side: Side, key: K, from: number, to: number): readonly Partner[];
  add(side: Side, event: Waiting<K>): void;
}
