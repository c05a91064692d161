// What live tables need to know of their input, beside its values.
import type { Key } from '../../common/keys.js';
import type { Tables } from '../../state/backend.js';

/** Lists rows in the order that a table has for their keys. */
export type Sort = <T>(rows: Iterable<T>, keyOf: (row: T) => Key) => T[];

/** It travels around RxJS operators as a watermark does, and as far as the next stateful operator. */
export type Note =
  /** These windows of a key, which might have merged, can now neither merge nor fire. */
  | { readonly type: 'expired'; readonly key: Key; readonly windows: readonly unknown[] }
  /** The result that comes next is of this window, into which those of earlier results have merged. */
  | {
      readonly type: 'merged';
      readonly key: Key;
      readonly window: unknown;
      readonly windows: readonly object[];
    }
  /** A table's row will never change again. */
  | { readonly type: 'final'; readonly key: Key }
  /** A table's rows may have changed places. */
  | { readonly type: 'ranked'; readonly sort: Sort };

/** A table that an operator reads, and the operator's own record of its rows. */
export interface TableInput {
  readonly table$: object;
  keys(this: void): Iterable<Key>;
  /** `undefined` deletes. */
  write(this: void, key: Key, row: unknown, timestamp: number): void;
}

/** The part of an engine's context that catching up needs. */
export interface OwnState {
  readonly state: Tables;
  readonly watermark: number;
  readonly lineage: { readonly timed: boolean };
}

/** What a live table lends to its views, so that a bundle without tables holds none of it. */
export interface TableTraits {
  copy<V>(this: void, row: V): V;
  isEqual(this: void, a: unknown, b: unknown): boolean;
  /** Runs a task once the present source event has reached every subscription that shares it. */
  afterEvent(this: void, task: () => void): void;
  /** For an engine's start in a job: gives it the rows that it has missed. */
  catchUp(this: void, context: OwnState, input: TableInput): void;
  /** The order of its rows, if it has one, until a note gives another. */
  readonly sort?: Sort;
}
