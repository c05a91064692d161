// What a window operator hands to its engine. The assigner brings the faster or larger engines, so that a bundle
// holds only those that it uses.
import { errorOf, VERBOSE } from '../common/errors.js';
import type { Key, Keyed } from '../common/keys.js';
import type { Context, Engine } from '../core/runtime/engine.js';
import { endless } from '../core/runtime/host.js';
import type { Lists } from '../state/backend.js';
import type { Assigner, WindowResult } from './assigners/assigner.js';
import type { TimeWindow } from './boundaries.js';
import type { Evictor } from './triggers/evictor.js';
import type { Trigger } from './triggers/trigger.js';

export type KeyedEvent = Keyed<Key, unknown>;

/** An aggregator that sees whole events. `C` is what a window holds: an accumulator, or its elements. */
export interface Fold<C = unknown> {
  create(): C;
  add(contents: C, event: KeyedEvent, timestamp: number): C;
  merge: ((a: C, b: C) => C) | undefined;
  result(contents: C): unknown;
  readonly commutative?: boolean | undefined;
  readonly lists: Lists;
}

export type MergingFold = Fold & { merge(a: unknown, b: unknown): unknown };

export interface Plan<W> {
  readonly assigner: Assigner<unknown, W>;
  readonly trigger: Trigger<unknown, W>;
  /** With one, the fold's contents are the elements. */
  readonly evictor: Evictor<unknown, W> | undefined;
  readonly fold: Fold;
  readonly lateness: number;
  readonly onLate: ((event: KeyedEvent) => void) | undefined;
  emit(this: void, context: Context<unknown>, result: WindowResult<Key, unknown, W>, timestamp: number): void;
}

export type OpenEngine<W> = (context: Context<unknown>, plan: Plan<W>) => Engine<KeyedEvent>;

/** An open session as the session engine stores it, under a serial number. */
export interface Session extends TimeWindow {
  key: Key;
  events: number;
  contents: unknown;
}

/**
 * For a built-in assigner, chooses an engine. `plan` is absent if an evictor or a trigger other than the default
 * leaves only the general one. `isNamed` says that the default was passed as an option, which keeps the general
 * engine's order among keys. A copy of the assigner that a user has altered has no entry.
 */
export const fastPaths = new WeakMap<
  object,
  (where: string, plan: Plan<TimeWindow> | undefined, isNamed: boolean) => OpenEngine<TimeWindow> | undefined
>();

/** For built-in windows that are not back to back: the first that is still open at a watermark. */
export const slidingWindows = new WeakMap<object, (watermark: number) => TimeWindow>();

const MAX_WINDOWS_PER_EVENT = 10_000;

/** The general engine updates each of an event's windows in turn. */
export function checkWindowCount(where: string, count: number): void {
  if (count <= MAX_WINDOWS_PER_EVENT) return;
  const message =
    VERBOSE &&
    `${where}: an event would be in ${count} windows; the limit is ${MAX_WINDOWS_PER_EVENT}. ` +
      'Use trailing, a longer slide, or a commutative aggregator with no trigger or evictor.';
  throw errorOf('LIMIT_REACHED', message, where, count);
}

/** `Infinity` is in no span of time. */
export function checkFinite(where: string, value: unknown, timestamp: number): void {
  if (timestamp === Infinity) throw endless(where, value);
}
