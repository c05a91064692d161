import type { Key } from '../common/keys.js';
import type { Cache, Tables } from '../state/backend.js';
import type { KeyMatches } from './key-matches.js';
import type { Arrival, Branch, Step } from './trail.js';

/** Whether the state will never be stored nor leave memory, so that nobody asks for its rows. */
export const isMemoryOnly = ({ namespace, capacity }: Tables): boolean =>
  namespace === '' && capacity === Infinity;

/** The events, steps or branches of all keys. They are added in order of their ids. */
export interface Kept<T> {
  readonly size: number;
  add(item: T): void;
  change(item: T): void;
  delete(item: T): void;
}

/** Where the events and partial matches live: in the heap, or in tables that may be larger than memory. */
export interface Keeper {
  /** The highest at the opening. */
  readonly lastId: number;
  readonly events: Kept<Arrival>;
  readonly steps: Kept<Step>;
  readonly branches: Kept<Branch>;
  /** By key. Whatever is set there must get a branch, and be deleted with its last. */
  readonly linked: Cache<KeyMatches>;
  /** For a key that `linked` lacks: its partial matches, if it has any. */
  load?(key: Key): KeyMatches | undefined;
  /** Holds one of `events` until the watermark reaches it. Those of equal time go on in order of arrival. */
  wait(event: Arrival): void;
  /** Deletes the events of a key that has no partial matches. */
  dropWaiting(key: Key): void;
  /** How many keys have partial matches, and which. */
  countKeys(): number;
  matchingKeys(): Iterable<Key>;
  /** For a job: the key of each event. */
  eventKeys(): Iterable<Key>;
}
