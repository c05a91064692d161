// What travels in a shuffle's topic. A record's value is a `Message` in the codec's tagged JSON, and it has no key.
import type { Note } from '../../../core/runtime/note.js';

export const FORMAT = 1;

/** Many entries of one sender, in order. `version` is that of its job. */
export type Message = readonly [format: number, version: number, sender: number, entries: readonly Entry[]];

/** A sender's last word in a transaction. It goes to every task, whenever it has changed. */
export interface Progress {
  readonly type: 'progress';
  readonly watermark: number;
  /** There while the sender is idle: the offset that it has reached in each topic that feeds the shuffle. */
  readonly idleAt: readonly (readonly [topic: string, offset: number])[] | null;
  /** Whether it has read its backlog. */
  readonly isCaughtUp: boolean;
}

/** A part of an entry that is too long for one record. */
export interface Piece {
  readonly type: 'piece';
  readonly text: string;
  readonly isLast: boolean;
}

export type Element = readonly [timestamp: number | null, value: unknown];

/** A number is the sender's watermark, for the elements that follow. */
export type Entry = number | Element | Progress | Piece | Exclude<Note, { type: 'ranked' }>;
