import type { Key } from '../common/keys.js';
import type { Row } from '../state/table.js';
import type { Fold } from './plan.js';

export type MergingFold = Fold & { merge(a: unknown, b: unknown): unknown };

/** One key's row in one slice. */
interface Part {
  readonly start: number;
  readonly row: Row<Key, unknown>;
  /** On the front stack: this part merged with all that lie below it. */
  total: unknown;
}

/**
 * One key's slices as a window moves over them, on two stacks: a constant number of merges for each result, and no
 * subtraction. The stacks meet at a `pivot` that depends on the window alone, not on when they were last rebuilt.
 * So floating-point sums are grouped, and rounded, the same way after a restore.
 */
export class Lane {
  readonly key: Key;
  /** The start of its latest slice. */
  newest = -Infinity;
  /** The totals are out of date, or the parts out of order. */
  isStale = false;
  readonly #fold: MergingFold;
  /** The parts before the pivot, with the oldest on top. */
  #front: Part[] = [];
  #back: Part[] = [];
  #backTotal: unknown;
  /** The start of the oldest part on the back stack. */
  #backStart = Infinity;

  constructor(key: Key, fold: MergingFold) {
    this.key = key;
    this.#fold = fold;
    this.#backTotal = fold.create();
  }

  push(start: number, row: Row<Key, unknown>): void {
    if (start < this.newest) this.isStale = true;
    else this.newest = start;
    this.#stack({ start, row, total: undefined });
  }

  /** The result of the parts from `start` on. Neither argument may fall from one call to the next. */
  result(start: number, pivot: number): unknown {
    if (this.isStale || this.#backStart < pivot) this.#restack(start, pivot);
    const fold = this.#fold;
    const front = this.#front;
    let oldest = front.at(-1);
    for (; oldest && oldest.start < start; oldest = front.at(-1)) front.pop();
    if (!oldest) return fold.result(this.#backTotal);
    return fold.result(fold.merge(fold.merge(fold.create(), oldest.total), this.#backTotal));
  }

  #stack(part: Part): void {
    if (this.#back.push(part) === 1) this.#backStart = part.start;
    this.#backTotal = this.#fold.merge(this.#backTotal, part.row.value);
  }

  #restack(start: number, pivot: number): void {
    const fold = this.#fold;
    // Unless it is stale, the window has left the front stack behind.
    const parts = this.isStale
      ? this.#front.concat(this.#back).sort((a, b) => a.start - b.start)
      : this.#back;
    this.isStale = false;
    this.#back = [];
    this.#backTotal = fold.create();
    this.#backStart = Infinity;
    for (const part of parts) if (part.start >= pivot) this.#stack(part);
    this.#front = parts.filter((part) => part.start >= start && part.start < pivot).reverse();
    let below: Part | undefined;
    for (const part of this.#front) {
      const alone = fold.merge(fold.create(), part.row.value);
      part.total = below ? fold.merge(alone, below.total) : alone;
      below = part;
    }
  }
}
