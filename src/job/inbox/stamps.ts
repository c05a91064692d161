import type { Clock } from '../../common/clock.js';

/**
 * Gives live events their times of arrival. Reading the clock takes half as long as a simple pipeline, so the events
 * of one task share the first one's reading, until an operator asks for the time of one that has none of its own.
 */
export class Stamps {
  /** The latest reading. */
  last = NaN;
  readonly #clock: Clock;
  #isShared = false;
  #isAsked = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** `NaN` for an event that shares the latest reading. */
  next(): number {
    if (this.#isShared) return NaN;
    this.#isShared = !this.#isAsked;
    if (this.#isShared) void Promise.resolve().then(() => (this.#isShared = false));
    return (this.last = this.#clock.now());
  }

  /** A reading for this event alone, as each later one will have. */
  own(): number {
    this.#isAsked = true;
    this.#isShared = false;
    return this.next();
  }
}
