/** The waits between the tries of something that fails: each twice the one before, up to a limit. */
export class Backoff {
  readonly #first: number;
  readonly #longest: number;
  /** Since the last success. */
  failures = 0;

  constructor(first: number, longest = 30_000) {
    this.#first = first;
    this.#longest = longest;
  }

  /** Counts a failure, and gives the wait before the next try. */
  next(): number {
    return Math.min(this.#first * 2 ** this.failures++, this.#longest);
  }

  reset(): void {
    this.failures = 0;
  }
}
