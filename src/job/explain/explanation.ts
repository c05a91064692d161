// What `job.explain` gives. It is plain data, since it may come from another tab.
import type { Key } from '../../common/keys.js';

/** One thing that an operator holds for a key until something happens. */
export interface Wait {
  /** `'closedWindow'` is kept for late events. `'event'` is held back, and `'match'` is a pattern's partial one. */
  what: 'window' | 'closedWindow' | 'timer' | 'event' | 'match' | 'alert' | 'expiry' | 'result';
  /** The window that it is, or whose trigger has set it. */
  window?: unknown;
  waitsFor: 'watermark' | 'clock' | 'trigger' | 'event' | 'call' | 'table' | 'receiver';
  /** The time that the watermark or the clock must reach. */
  until?: number;
  /** The same in words. */
  text: string;
}

/** One of the places upstream that an operator's watermark comes from. */
export interface InputTime {
  /** Its `name` in `job.describe()`. */
  node: string;
  /** The ids of the sources that feed it. */
  sources: string[];
  watermark: number;
  /** Only an active input holds others back. One that has `'ended'` did so without a flush, or was unsubscribed. */
  state: 'active' | 'idle' | 'ended' | 'flushed' | 'untimed';
  /** What would move its watermark. */
  waitsFor?: 'firstEvent' | 'newerEvent' | 'partition' | 'generator' | 'clock' | 'call' | 'table';
  /** The slowest partition, or the listed ones that have given nothing. */
  partitions?: Key[];
  /** The timestamp of an event that would take it as far as the key's first wait needs. */
  needs?: number;
  /** The same in words. */
  text: string;
}

export interface Explanation {
  /** The answer in a few lines, for people. Its wording may change. */
  sentence: string;
  /** Of the operator's input. */
  watermark: number;
  /** The key's windows, timers and held events: first what leads to a result, and the earliest of that first. */
  waits: Wait[];
  /** Whether there may be more: 100 are listed, and only the oldest 10,000 held events are looked through. */
  isPartial: boolean;
  /** The input on which the watermark depends now. There is none without event time, or after a flush. */
  heldBy: InputTime | undefined;
  inputs: InputTime[];
  /** How many events, of any key, have come too late for the operator. */
  late: number;
}
