import type { Key } from '../../common/keys.js';
import type { Table, Timers } from '../../state/backend.js';
import type { Context } from '../runtime/engine.js';

/**
 * A time to live for each key, on event time if the input has it and on wall time otherwise.
 * What is renewed at `t` lives during `[t, t + ttl)`.
 */
export class Expiry<K extends Key> {
  readonly #context: Context<unknown>;
  readonly #ttl: number;
  readonly #timers: Timers<K>;
  /** A watermark of `t - 1` already says that `t` has come. */
  readonly #lead: number;

  constructor(context: Context<never>, name: string, ttl: number, onExpire: (key: K, time: number) => void) {
    const { timed } = context.lineage;
    this.#context = context;
    this.#ttl = ttl;
    this.#lead = timed ? 1 : 0;
    this.#timers = context.timers(name, timed ? 'event' : 'wall', onExpire);
  }

  /** The time that counts for an event with this timestamp. Without one, the present. */
  timeOf(timestamp = NaN): number {
    if (!this.#context.lineage.timed) return this.#context.now();
    return Number.isFinite(timestamp) ? timestamp : this.#context.watermark + 1;
  }

  /** The first moment at which the key is gone. */
  endOf(key: K): number {
    return (this.#timers.get(key) ?? Infinity) + this.#lead;
  }

  /** Whether the key's time is up at `time`, though its timer may not have fired yet. */
  isOver(key: K, time: number): boolean {
    return time >= this.endOf(key);
  }

  /** The same for a reader between two events. Event time stands still then, but the clock does not. */
  hasLapsed(key: K): boolean {
    return !this.#context.lineage.timed && this.isOver(key, this.#context.now());
  }

  /** Lets the key live from `time` on, and says whether that is longer. An event out of order does not shorten it. */
  renew(key: K, time: number): boolean {
    const last = time + this.#ttl - this.#lead;
    const known = this.#timers.get(key);
    const isLonger = known === undefined || last > known;
    if (isLonger) this.#timers.set(key, last);
    return isLonger;
  }

  /** Starts the time of the rows that were stored before there was a time to live. */
  adopt(table: Table<K>): void {
    const now = this.timeOf();
    if (this.#timers.size >= table.size || !Number.isFinite(now)) return;
    for (const { key } of table.rows()) if (this.#timers.get(key) === undefined) this.renew(key, now);
  }

  forget(key: K): void {
    this.#timers.delete(key);
  }
}
