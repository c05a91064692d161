import type { Key } from '../common/keys.js';
import type { Engine } from '../core/runtime/engine.js';
import type { Lane } from './lanes.js';

/** What a bucket's row is stored under. */
export type BucketKey = readonly [key: Key, start: number];

/** The table of timers: for each key, when its oldest bucket of any lane expires. */
export const EXPIRY = 'expiry';

/** The buckets of one lane, for all keys. Its results are good until its next call. */
export interface LaneBuckets<T> {
  readonly lane: Lane<T>;
  has(key: Key): boolean;
  /** Adds an event to the bucket at `start`, and reads the key at the event's time. */
  answer(key: Key, start: number, event: T, timestamp: number): unknown;
  read(key: Key, time: number): unknown;
}

/** The buckets of every lane, and the part of the engine that frees and lists them. */
export interface Buckets<T> extends Omit<Engine<never>, 'element' | 'get'> {
  readonly lanes: readonly LaneBuckets<T>[];
}
