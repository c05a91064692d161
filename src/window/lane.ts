import type { Key } from '../common/keys.js';
import type { Row } from '../state/table.js';
import type { MergingFold } from './plan.js';

/** One key's row in one slice. */
interface Part {
  readonly start: number;
  readonly row: Row<Key, unknown>;
  /** The stacks are linked, since with many keys an array costs two more cache misses for each result. */
  below: Part | undefined;
  /** On the front stack: what the lane's fields become when this part is popped. */
  startBelow: number;
  totalBelow: unknown;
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
  #front: Part | undefined;
  /** The start of the top part and the total of all. Kept here, so that a result need not visit a part. */
  #frontStart = 0;
  #frontTotal: unknown;
  #back: Part | undefined;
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
    this.#stack({ start, row, below: undefined, startBelow: 0, totalBelow: undefined });
  }

  /** The result of the parts from `start` on. Neither argument may fall from one call to the next. */
  result(start: number, pivot: number): unknown {
    if (this.isStale || this.#backStart < pivot) this.#restack(start, pivot);
    const fold = this.#fold;
    for (let top = this.#front; top && this.#frontStart < start; top = this.#front) {
      this.#front = top.below;
      this.#frontStart = top.startBelow;
      this.#frontTotal = top.totalBelow;
    }
    if (!this.#front) return fold.result(this.#backTotal);
    return fold.result(fold.merge(fold.merge(fold.create(), this.#frontTotal), this.#backTotal));
  }

  #stack(part: Part): void {
    if (!this.#back) this.#backStart = part.start;
    part.below = this.#back;
    this.#back = part;
    this.#backTotal = this.#fold.merge(this.#backTotal, part.row.value);
  }

  #restack(start: number, pivot: number): void {
    const fold = this.#fold;
    const newestFirst: Part[] = [];
    for (let part = this.#back; part; part = part.below) newestFirst.push(part);
    // Unless it is stale, the window has left the whole front stack behind.
    if (this.isStale) {
      for (let part = this.#front; part; part = part.below) newestFirst.push(part);
      newestFirst.sort((a, b) => b.start - a.start);
    }
    this.isStale = false;
    this.#front = this.#back = this.#frontTotal = undefined;
    this.#backTotal = fold.create();
    this.#backStart = Infinity;
    const pastPivot: Part[] = [];
    for (const part of newestFirst) {
      if (part.start >= pivot) pastPivot.push(part);
      else if (part.start >= start) this.#stackInFront(part);
    }
    for (const part of pastPivot.reverse()) this.#stack(part);
  }

  #stackInFront(part: Part): void {
    const fold = this.#fold;
    const alone = fold.merge(fold.create(), part.row.value);
    part.below = this.#front;
    part.startBelow = this.#frontStart;
    part.totalBelow = this.#frontTotal;
    this.#frontStart = part.start;
    this.#frontTotal = this.#front ? fold.merge(alone, this.#frontTotal) : alone;
    this.#front = part;
  }
}
