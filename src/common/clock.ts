/** Whole milliseconds: since 1970 on the wall clock, and since no particular time on the monotonic one. */
export interface Clock {
  now(): number;
  /** Calls `wake` once after about `delay` milliseconds, unless the returned function is called first. */
  readonly sleep: (delay: number, wake: () => void) => () => void;
}

/** A clock that reads `time` now, and goes on at the pace of another. */
export function startingAt(time: number, clock: Clock): Clock {
  const offset = time - clock.now();
  return { ...clock, now: () => clock.now() + offset };
}

/** Platform timers overflow above this, and fire at once. */
const LONGEST_SLEEP = 2 ** 31 - 1;

/** Rings once when the clock reaches a time. Postponing it is only an assignment, so each event may do so. */
export class Alarm {
  readonly #clock: Clock;
  readonly #ring: () => void;
  #time = Infinity;
  #wakesAt = Infinity;
  #cancel: (() => void) | undefined;

  constructor(clock: Clock, ring: () => void) {
    this.#clock = clock;
    this.#ring = ring;
  }

  /** When it will ring, or `Infinity` if it is off. */
  get time(): number {
    return this.#time;
  }

  /** Replaces the time. `Infinity` turns the alarm off. */
  set(time: number): void {
    this.#time = time;
    if (time >= this.#wakesAt && time !== Infinity) return;
    this.#wakesAt = time;
    this.#sleep(time === Infinity ? time : time - this.#clock.now());
  }

  /** Rings after a delay instead, even if the clock is set back or fixed meanwhile. */
  setDelay(delay: number): void {
    this.#time = delay === Infinity ? delay : -Infinity;
    this.#wakesAt = Infinity;
    this.#sleep(delay);
  }

  #sleep(delay: number): void {
    this.#cancel?.();
    this.#cancel = undefined;
    if (delay === Infinity) return;
    this.#cancel = this.#clock.sleep(Math.min(Math.max(delay, 0), LONGEST_SLEEP), () => {
      this.#wakesAt = Infinity;
      const isDue = this.#clock.now() >= this.#time;
      this.set(isDue ? Infinity : this.#time);
      if (isDue) this.#ring();
    });
  }
}
