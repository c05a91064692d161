import type { Alarm } from '../../common/clock.js';
import type { Duration } from '../../common/duration.js';
import { show, TidemarkError } from '../../common/errors.js';
import type { Cell } from '../../state/backend.js';
import type { Sink } from '../runtime/channel.js';
import type { Context, Engine } from '../runtime/engine.js';
import { Pacer } from '../runtime/pacer.js';
import { looksLikeSeconds, toTimestamp } from './timestamps.js';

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

interface Settings<T> {
  timestamp: (event: T) => unknown;
  onInvalid: ((event: T, error: TidemarkError) => void) | undefined;
  generator: WatermarkGenerator<T> | undefined;
  maxDelay: number;
  advanceAfter: number;
  idleAfter: number;
  maxAhead: number;
  tickEvery: number;
}

export class WatermarkEngine<T> implements Engine<T> {
  readonly #context: Context<T>;
  readonly #out: Sink<T>;
  readonly #settings: Settings<T>;
  /** `heardAt` is the wall time of the last event, kept only where silence matters. */
  readonly #time: Cell<{ newest: number; heardAt: number }>;
  readonly #silence: Alarm;
  readonly #pacer: Pacer;
  /** The shortest silence that has an effect. */
  readonly #patience: number;
  readonly #isLive: boolean;
  #isFirst = true;

  constructor(context: Context<T>, settings: Settings<T>) {
    this.#context = context;
    this.#out = context.out;
    this.#settings = settings;
    this.#time = context.state.cell('time', { newest: -Infinity, heardAt: NaN });
    this.#silence = context.alarm(() => this.#checkSilence());
    this.#pacer = new Pacer(context, () => this.#checkSilence());
    this.#patience = Math.min(settings.advanceAfter, settings.idleAfter);
    this.#isLive = context.lineage.origins.every(({ replayable }) => !replayable);
  }

  start(): void {
    const time = this.#time.value;
    // What a replayable source produced while the job was closed is still to be read, so that was no silence.
    if (!this.#isLive || Number.isNaN(time.heardAt)) time.heardAt = this.#context.now();
    // A turn that waits behind the inbox, whose events show how long the silence really was.
    if (this.#patience < Infinity) this.#context.turn(() => this.#checkSilence());
    else this.#context.setIdle(false);

    const { generator, tickEvery } = this.#settings;
    if (!generator?.onTick) return;
    const tick = this.#context.alarm(() => {
      const now = this.#context.now();
      tick.set(now + tickEvery);
      if (!this.#context.isIdle) this.#generated(generator.onTick?.({ newest: time.newest, now }));
    });
    tick.set(this.#context.now() + tickEvery);
  }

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
    const timestamp = toTimestamp(given);
    const isPlausible = timestamp <= time.newest + settings.maxAhead && !this.#isFirst;
    if (!isPlausible && !this.#admit(event, given, timestamp)) return;
    if (this.#patience < Infinity) this.#hear();

    this.#out.element(event, timestamp);
    const { generator } = settings;
    if (timestamp > time.newest) {
      time.newest = timestamp;
      this.#time.touch();
      if (!generator) this.#context.raise(timestamp - settings.maxDelay - 1);
    }
    if (generator?.onEvent) {
      this.#generated(generator.onEvent(event, { timestamp, newest: time.newest, now: this.#context.now() }));
    }
  }

  /** Judges a timestamp that is not plainly fine. */
  #admit(event: T, given: unknown, timestamp: number): boolean {
    const context = this.#context;
    const { onInvalid, maxAhead } = this.#settings;
    const isUsable = !Number.isNaN(timestamp);
    if (isUsable && timestamp <= Math.max(context.now(), this.#time.value.newest) + maxAhead) {
      if (this.#isFirst && looksLikeSeconds(timestamp)) {
        context.warn('seconds', `the timestamp ${timestamp} looks like seconds. If so, multiply it by 1000.`);
      }
      this.#isFirst = false;
      return true;
    }
    const problem = isUsable
      ? `is over ${maxAhead} ms ahead of the clock, so the event is set aside. Correct its clock or unit, or raise maxAhead.`
      : 'is unusable. Give epoch milliseconds, a Date or an ISO 8601 string with an offset, or pass onInvalid.';
    const message = `the timestamp ${show(given)} of ${show(event)} ${problem}`;
    const error = new TidemarkError(
      isUsable ? 'TIMESTAMP_AHEAD' : 'INVALID_TIMESTAMP',
      `${context.label}: ${message}`,
    );
    if (!isUsable && !onInvalid) throw error;
    context.count('invalid');
    if (isUsable) context.warn('ahead', message);
    onInvalid?.(event, error);
    return false;
  }

  /** Ends a silence. */
  #hear(): void {
    const time = this.#time.value;
    const now = this.#context.now();
    this.#context.setIdle(false);
    // Time has run on even if nothing downstream was due, and even if the alarm has had no chance to ring.
    if (this.#isLive && now - time.heardAt >= this.#settings.advanceAfter) this.#runOn(time.heardAt);
    this.#pacer.stop();
    time.heardAt = now;
    this.#time.touch();
    this.#silence.set(now + this.#patience);
  }

  #checkSilence(): void {
    const { advanceAfter, idleAfter } = this.#settings;
    const time = this.#time.value;
    const now = this.#context.now();
    const { origins } = this.#context.lineage;
    const quiet = origins.flatMap((origin) => origin.quietSince() ?? []);
    // Sources that have all ended without ending this are about to be repeated, and may have a backlog by then.
    const isCutOff = origins.length > 0 && quiet.length === 0;
    const since = isCutOff ? now : Math.min(now, Math.max(time.heardAt, ...quiet));
    if (now - since >= advanceAfter) this.#runOn(since);
    else this.#pacer.stop();
    if (now - since >= idleAfter) this.#context.setIdle(true);
    this.#silence.set(
      Math.min(...[since + advanceAfter, since + idleAfter].filter((deadline) => deadline > now)),
    );
  }

  #runOn(since: number): void {
    const { newest } = this.#time.value;
    if (newest === -Infinity) return;
    this.#pacer.start(since - newest + this.#settings.maxDelay + 1);
    this.#pacer.catchUp();
  }

  #generated(watermark: number | undefined): void {
    if (watermark === undefined) return;
    if (typeof watermark === 'number' && !Number.isNaN(watermark))
      return this.#context.raise(Math.floor(watermark));
    const problem = `the generator gave the watermark ${show(watermark)}. Return epoch milliseconds or undefined.`;
    throw new TidemarkError('INVALID_TIMESTAMP', `${this.#context.label}: ${problem}`);
  }
}
