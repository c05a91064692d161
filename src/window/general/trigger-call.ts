import { VERBOSE } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import { check, checkChoice } from '../../common/options.js';
import type { Engine, TimeDomain } from '../../core/runtime/engine.js';
import type { TriggerContext } from '../triggers/trigger.js';
import type { Pane, Panes } from './panes.js';

/** No event is later than the last `Date`, so a window that closes after it ends only with a flush. */
const END_OF_TIME = 8.64e15;

/** Not part of the API: what a built-in trigger adds to the engine, so that only those who import it pay for that. */
export interface HookedTrigger {
  /** Called as the engine opens. What it returns replaces the engine's own. */
  readonly hooks?: (<W>(panes: Panes<W>) => Pick<Engine<never>, 'hasten' | 'rewind'>) | undefined;
}

/** The context of one call of a trigger. */
export class TriggerCall<W> implements TriggerContext<W> {
  declare readonly key: Key;
  declare readonly window: W;
  declare readonly closesAt: number;
  declare readonly timestamp: number;
  declare readonly watermark: number;
  readonly #panes: Panes<W>;
  readonly #pane: Pane<W>;

  constructor(panes: Panes<W>, pane: Pane<W>, timestamp: number) {
    this.key = pane.record.key;
    this.window = pane.record.window;
    this.closesAt = pane.closesAt;
    this.timestamp = timestamp;
    this.watermark = panes.context.watermark;
    this.#panes = panes;
    this.#pane = pane;
  }

  get now(): number {
    return this.#panes.context.now();
  }

  get state(): unknown {
    return this.#pane.record.state;
  }

  set state(state: unknown) {
    this.#pane.record.state = state;
  }

  /** Itself, which spares each event an object and two closures. */
  get timers(): this {
    return this;
  }

  set(time: number, domain: TimeDomain = 'event'): void {
    const { label, isRewinding } = this.#panes.context;
    check(
      typeof time === 'number' && !Number.isNaN(time),
      label,
      "a timer's time",
      VERBOSE && 'a number',
      time,
    );
    if (domain !== 'event' && domain !== 'wall')
      checkChoice(label, "a timer's domain", domain, ['event', 'wall']);
    // A flush must end, so it takes only timers that move on, towards an end that they can reach.
    const end = time > this.closesAt ? this.#panes.expiryOf(this.#pane) : this.closesAt;
    const isFlush = this.watermark === Infinity || isRewinding;
    if (!isFlush || (time > this.timestamp && (end < END_OF_TIME || time === this.closesAt)))
      this.#panes.setTimer(this.#pane, time, domain);
  }

  delete(time: number, domain: TimeDomain = 'event'): void {
    this.#panes.deleteTimer(this.#pane, time, domain);
  }
}
