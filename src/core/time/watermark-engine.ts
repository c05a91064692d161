import type { Duration } from '../../common/duration.js';
import { errorOf, show, type TidemarkError, VERBOSE } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import type { Sink } from '../runtime/channel.js';
import type { Context, Engine } from '../runtime/engine.js';
import { Partitions, type PartitionSettings } from './partitions.js';
import { rewindIfAhead } from './rewind.js';
import { Silence, type SilenceSettings, type Time } from './silence.js';
import { needsZone, toTimestamp, type Zone } from './timestamps.js';

/**
 * Custom watermarks. Each function returns a watermark, or `undefined` for none; one that does not rise is ignored.
 * `newest` is the largest timestamp so far, or `-Infinity`, and survives a restart.
 */
export interface WatermarkGenerator<T> {
  /** Asked after each event has gone downstream. */
  onEvent?: (event: T, context: { timestamp: number; newest: number; now: number }) => number | undefined;
  /** Asked periodically. */
  onTick?: (context: { newest: number; now: number }) => number | undefined;
  /** The period of `onTick`. Default: 200 ms. */
  every?: Duration;
}

interface Settings<T> extends SilenceSettings, PartitionSettings<T> {
  timestamp: (event: T) => unknown;
  onInvalid: ((event: T, error: TidemarkError) => void) | undefined;
  generator: WatermarkGenerator<T> | undefined;
  zone: Zone | undefined;
  clampToClock: boolean | undefined;
  maxAhead: number;
  tickEvery: number;
}

export class WatermarkEngine<T> implements Engine<T> {
  readonly #context: Context<T>;
  readonly #out: Sink<T>;
  readonly #settings: Settings<T>;
  readonly #time: Time;
  readonly #silence: Silence | undefined;
  readonly #partitions: Partitions<T> | undefined;
  /** Whether an event needs nothing but its timestamp read. Unknown until the first. */
  #isPlain: boolean | undefined;

  constructor(context: Context<T>, settings: Settings<T>) {
    this.#context = context;
    this.#out = context.out;
    this.#settings = settings;
    this.#time = context.state.cell('time', { newest: -Infinity, heardAt: NaN });
    if (settings.patience < Infinity) this.#silence = new Silence(context, settings, this.#time);
    if (settings.partition) this.#partitions = new Partitions(context, settings, () => this.#raise());
  }

  start(): void {
    const context = this.#context;
    // A turn that waits behind the inbox, whose events show how long the silence really was.
    if (this.#silence) context.turn(() => this.#silence?.check());
    else context.setIdle(false);

    const { generator, tickEvery } = this.#settings;
    if (!generator?.onTick) return;
    const tick = context.alarm(() => {
      tick.setDelay(tickEvery);
      if (!context.isIdle)
        this.#generated(generator.onTick?.({ newest: this.#time.value.newest, now: context.now() }));
    });
    tick.setDelay(tickEvery);
  }

  /** Kept short, so that V8 inlines it. */
  element(event: T): void {
    const settings = this.#settings;
    const time = this.#time.value;
    let given: unknown;
    try {
      given = settings.timestamp(event);
    } catch (error) {
      if (!settings.onInvalid) throw error;
      given = error;
    }
    const { maxAhead, zone } = settings;
    const read = toTimestamp(given, zone);
    const isPlain =
      this.#isPlain && read <= time.newest + maxAhead && read + maxAhead >= this.#context.watermark;
    const timestamp = isPlain ? read : this.#examine(event, given, read);
    if (timestamp === undefined) return;
    this.#out.element(event, timestamp);
    if (!isPlain || timestamp > time.newest) this.#moveOn(event, timestamp);
  }

  rewind(): void {
    this.#time.value.newest = -Infinity;
    this.#time.touch();
    this.#partitions?.rewind();
  }

  keys(): Key[] {
    return this.#partitions?.keys() ?? [];
  }

  forget(key: Key): void {
    this.#partitions?.forget(key);
  }

  publish(): void {
    this.#silence?.noteStep();
  }

  /** Gives the timestamp at which the event counts, unless it is set aside. */
  #examine(event: T, given: unknown, read: number): number | void {
    const context = this.#context;
    const { clampToClock, generator, maxAhead, maxDelay } = this.#settings;
    const timestamp = clampToClock ? Math.min(read, context.now()) : read;
    const isPlausible =
      timestamp <= this.#time.value.newest + maxAhead || timestamp <= context.now() + maxAhead;
    if (!isPlausible) return this.#setAside(event, given, !Number.isNaN(timestamp));
    // As milliseconds, these are days in early 1970. As seconds, they are the years 1985 to 2128.
    if (VERBOSE && this.#isPlain === undefined && timestamp >= 5e8 && timestamp < 5e9)
      context.warn('seconds', `the timestamp ${timestamp} looks like seconds. If so, multiply it by 1000.`);
    if (timestamp + maxAhead < context.watermark) rewindIfAhead(context, timestamp, maxAhead, maxDelay);
    this.#silence?.hear(timestamp);
    this.#partitions?.hear(event, timestamp);
    this.#isPlain = !(clampToClock || generator || this.#silence || this.#partitions);
    return timestamp;
  }

  /** Moves time on, once the event has gone downstream. */
  #moveOn(event: T, timestamp: number): void {
    const { generator } = this.#settings;
    const time = this.#time.value;
    const isNewest = timestamp > time.newest;
    if (isNewest) {
      time.newest = timestamp;
      this.#time.touch();
    }
    if (generator?.onEvent)
      this.#generated(generator.onEvent(event, { timestamp, newest: time.newest, now: this.#context.now() }));
    else if (!generator && (isNewest || this.#partitions)) this.#raise();
  }

  #raise(): void {
    const slowest = Math.min(this.#time.value.newest, this.#partitions?.slowest ?? Infinity);
    this.#context.raise(slowest - this.#settings.maxDelay - 1);
  }

  /** For a timestamp that is too far ahead, or else unusable. */
  #setAside(event: T, given: unknown, isUsable: boolean): void {
    const context = this.#context;
    const { onInvalid, maxAhead } = this.#settings;
    const { label } = context;
    const fault =
      VERBOSE &&
      (isUsable
        ? `is over ${maxAhead} ms ahead of the clock, so the event is set aside. Correct its clock or unit, or raise maxAhead.`
        : needsZone(given)
          ? "has no offset. Pass timeZone, such as 'UTC'."
          : 'is unusable. Give epoch milliseconds, a Date or an ISO 8601 string with an offset, or pass onInvalid.');
    const problem = VERBOSE && `the timestamp ${show(given)} of ${show(event)} ${fault}`;
    const code = isUsable ? 'TIMESTAMP_AHEAD' : 'INVALID_TIMESTAMP';
    const error = errorOf(code, VERBOSE && `${label}: ${problem}`, label, given, event);
    if (!isUsable && !onInvalid) throw error;
    context.count('invalid');
    if (isUsable) context.warn('ahead', problem, given, event);
    onInvalid?.(event, error);
  }

  #generated(watermark: number | undefined): void {
    if (watermark === undefined) return;
    if (typeof watermark === 'number' && !Number.isNaN(watermark))
      return this.#context.raise(Math.floor(watermark));
    const { label } = this.#context;
    const message =
      VERBOSE &&
      `${label}: the generator gave the watermark ${show(watermark)}. Return epoch milliseconds or undefined.`;
    throw errorOf('INVALID_TIMESTAMP', message, label, watermark);
  }
}
