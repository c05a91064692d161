import type { Timers } from '../state/backend.js';
import type { Context } from '../core/runtime/engine.js';

/**
 * Visits each item at its time or up to `grain` later, to free memory where no result depends on the moment.
 * The items of one grain share a timer. They are in no table, so this is only for state that is never stored.
 */
export class Sweeper<T> {
  readonly #grain: number;
  readonly #batches = new Map<number, T[]>();
  readonly #timers: Timers<number>;

  constructor(context: Context<never>, name: string, grain: number, visit: (item: T) => void) {
    this.#grain = Math.max(Math.floor(grain), 1);
    this.#timers = context.timers(name, 'event', (due: number) => {
      const batch = this.#batches.get(due) as T[];
      this.#batches.delete(due);
      for (const item of batch) visit(item);
    });
  }

  add(item: T, time: number): void {
    const due = Math.ceil(time / this.#grain) * this.#grain;
    const batch = this.#batches.get(due);
    if (batch) return void batch.push(item);
    this.#batches.set(due, [item]);
    this.#timers.set(due, due);
  }
}
