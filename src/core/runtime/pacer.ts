import type { Alarm, Clock } from '../../common/clock.js';
import { dueAfter } from './channel.js';
import type { Context } from './engine.js';

/**
 * Moves a watermark along with the clock without ticking: it sleeps until something downstream falls due,
 * so a quiet pipeline with nothing open has no timer and writes no checkpoint.
 */
export class Pacer {
  readonly #context: Context<never>;
  readonly #alarm: Alarm;
  readonly #clock: Clock | undefined;
  #lag = 0;
  #stopWatching: (() => void) | undefined;

  /** It follows `clock`, or else the wall clock. `onDue` is called when something falls due, and must catch up or stop. */
  constructor(context: Context<never>, clock?: Clock, onDue = (): void => this.catchUp()) {
    this.#context = context;
    this.#clock = clock;
    this.#alarm = context.alarm(onDue, clock);
  }

  get isRunning(): boolean {
    return this.#stopWatching !== undefined;
  }

  /** From now on the watermark is the clock minus `lag`. */
  start(lag: number): void {
    this.#lag = lag;
    this.#stopWatching ??= this.#context.watch(() => {
      this.#alarm.set(dueAfter(this.#context.watermark, this.#context.out) + this.#lag);
    });
  }

  catchUp(): void {
    if (this.#stopWatching) this.#context.raise(this.#context.now(this.#clock) - this.#lag);
  }

  stop(): void {
    if (!this.#stopWatching) return;
    this.#stopWatching();
    this.#stopWatching = undefined;
    this.#alarm.set(Infinity);
  }
}
