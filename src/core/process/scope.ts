import { errorOf, VERBOSE } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import type { Context } from '../runtime/engine.js';

/** The key and the time of the handler that is running, which state and timers apply to. */
export class HandlerScope {
  readonly context: Context<never>;
  /** Of the event or timer that is being handled. */
  timestamp = NaN;
  #key: Key | undefined;

  constructor(context: Context<never>) {
    this.context = context;
  }

  get key(): Key {
    if (this.#key !== undefined) return this.#key;
    const problem = 'state or timers were used after their handler had returned, so there is no key.';
    throw errorOf(
      'INVALID_KEY',
      VERBOSE && `${this.context.label}: ${problem} Do async work in mapAsync.`,
      this.context.label,
    );
  }

  enter(key: Key, timestamp: number): void {
    this.#key = key;
    this.timestamp = timestamp;
  }

  leave(): void {
    this.#key = undefined;
  }
}
