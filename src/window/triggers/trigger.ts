import type { Key } from '../../common/keys.js';
import type { TimeDomain } from '../../core/runtime/engine.js';
import { hasClosed, type TimeWindow } from '../boundaries.js';

/** What a trigger decides. To fire is to emit the window's result; to purge is to forget its events. */
export type Verdict = 'continue' | 'fire' | 'purge' | 'fireAndPurge';

/** What a trigger knows of one key's window. It is valid only during the call. */
export interface TriggerContext<W = TimeWindow, S = unknown> {
  readonly key: Key;
  readonly window: W;
  /** The watermark that closes the window. */
  readonly closesAt: number;
  /** Of the event or the event-time timer. For a wall-time timer, the watermark. */
  readonly timestamp: number;
  readonly watermark: number;
  /** Wall time. */
  readonly now: number;
  /** Yours to read and assign: plain data, `undefined` at first. It outlasts a purge, and expires with the window. */
  state: S | undefined;
  /** The window has at most one timer for each time and domain. The domain is `'event'` by default. */
  readonly timers: {
    set(time: number, domain?: TimeDomain): void;
    delete(time: number, domain?: TimeDomain): void;
  };
}

/**
 * Decides when a window emits its result. It replaces the default, so a window fires at its end only if the
 * trigger sets a timer at `ctx.closesAt`.
 *
 * @example
 * ```ts
 * const onCheckout: Trigger<string> = { onElement: (step) => (step === 'checkout' ? 'fireAndPurge' : 'continue') };
 * ```
 */
export interface Trigger<T = unknown, W = TimeWindow, S = unknown> {
  /** Called once the event has been added to the window. */
  onElement(value: T, ctx: TriggerContext<W, S>): Verdict;
  onTimer?(timer: { time: number; domain: TimeDomain }, ctx: TriggerContext<W, S>): Verdict;
  /**
   * Needed for sessions. Called before `onElement` when the event joins or extends windows, with those of their
   * states that are set. The merged window starts with no state and no timers.
   */
  onMerge?(states: S[], ctx: TriggerContext<W, S>): void;
  /** Makes an event without a timestamp a `NO_TIME` error. */
  readonly needsTime?: boolean | undefined;
  /** Says what the state means. A job refuses state that was stored under another name. */
  readonly name?: string | undefined;
}

const DEFAULT: Trigger<unknown, unknown> = {
  name: 'eventTimeTrigger',
  onElement: (_, ctx) => fireWhenClosed(ctx),
  onTimer: () => 'fire',
  // The event that caused the merge comes next, and sets the timer.
  onMerge() {},
};

/** Fires when the watermark closes the window, and again for each event within the allowed lateness. The default. */
export function eventTimeTrigger(): Trigger<unknown, unknown> {
  return { ...DEFAULT };
}

/** A copy counts, unless it has been altered. */
export function isEventTimeTrigger(trigger: object): boolean {
  return Object.entries(DEFAULT).every(([name, member]) => Reflect.get(trigger, name) === member);
}

/** Fires now if the window has closed, and otherwise sets a timer for when it does. */
export function fireWhenClosed({ closesAt, watermark, timers }: TriggerContext<unknown>): Verdict {
  if (hasClosed(closesAt, watermark)) return 'fire';
  timers.set(closesAt);
  return 'continue';
}
