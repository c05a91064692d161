import { TidemarkError } from '../../common/errors.js';
import { KeyMap } from '../../common/key-map.js';
import { type Key, keyId } from '../../common/keys.js';
import type { Context } from '../runtime/engine.js';

/** The key and the time of the handler that is running, which state and timers apply to. */
export class HandlerScope {
  readonly context: Context<never>;
  /** Of the event or timer that is being handled. */
  timestamp = NaN;
  #key: Key | undefined;
  /** For each key, how many of the declared states hold something. */
  readonly #held = new KeyMap<number>();

  constructor(context: Context<never>) {
    this.context = context;
  }

  get key(): Key {
    if (this.#key !== undefined) return this.#key;
    const problem = 'state or timers were used after their handler had returned, so there is no key.';
    throw new TidemarkError('INVALID_KEY', `${this.context.label}: ${problem} Do async work in mapAsync.`);
  }

  get keysWithState(): number {
    return this.#held.size;
  }

  enter(key: Key, timestamp: number): void {
    this.#key = key;
    this.timestamp = timestamp;
  }

  leave(): void {
    this.#key = undefined;
  }

  /** Records that a state has begun (1) or ceased (-1) to hold something for a key. */
  count(key: Key, change: 1 | -1): void {
    const id = keyId(key);
    const states = (this.#held.get(id) ?? 0) + change;
    if (states > 0) this.#held.set(id, states);
    else this.#held.delete(id);
  }
}
