/** A place in time. `order` breaks ties, and no two items of a timeline share one. */
export interface Moment {
  readonly time: number;
  readonly order: number;
}

/** Short enough that making room in the middle of a chunk costs next to nothing. */
const CHUNK = 512;

/** Items in order of time, in chunks, so that adding or removing one is cheap wherever it belongs. */
export class Timeline<T extends Moment> {
  readonly #chunks: T[][] = [];

  get first(): T | undefined {
    return this.#chunks[0]?.[0];
  }

  add(item: T): void {
    const at = Math.min(this.#chunkOf(item), this.#chunks.length - 1);
    const chunk = this.#chunks[at];
    if (!chunk) return void this.#chunks.push([item]);
    chunk.splice(indexIn(chunk, item), 0, item);
    if (chunk.length > CHUNK) this.#chunks.splice(at + 1, 0, chunk.splice(CHUNK / 2));
  }

  /** Removes an item that has been added. */
  delete(item: T): void {
    const at = this.#chunkOf(item);
    const chunk = this.#chunks[at];
    chunk?.splice(indexIn(chunk, item), 1);
    if (chunk?.length === 0) this.#chunks.splice(at, 1);
  }

  /** Visits the items from `from` to `to`, both included. The timeline must not change meanwhile. */
  forEachBetween(from: number, to: number, visit: (item: T) => void): void {
    const start = { time: from, order: -Infinity };
    for (let at = this.#chunkOf(start), chunk; (chunk = this.#chunks[at]); at++) {
      for (let index = indexIn(chunk, start), item; (item = chunk[index]); index++) {
        if (item.time > to) return;
        visit(item);
      }
    }
  }

  #chunkOf(moment: Moment): number {
    return countBefore(this.#chunks, (chunk) => isBefore(chunk.at(-1) as T, moment));
  }
}

function indexIn(chunk: readonly Moment[], moment: Moment): number {
  return countBefore(chunk, (item) => isBefore(item, moment));
}

function isBefore(a: Moment, b: Moment): boolean {
  return a.time < b.time || (a.time === b.time && a.order < b.order);
}

/** The length of the leading part of `sorted` that `precedes` holds for, by binary search. */
function countBefore<T>(sorted: readonly T[], precedes: (item: T) => boolean): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (precedes(sorted[middle] as T)) low = middle + 1;
    else high = middle;
  }
  return low;
}
