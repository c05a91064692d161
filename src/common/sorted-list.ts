import { countBefore } from './search.js';

/** Short enough that making room in the middle of a chunk costs next to nothing. */
const CHUNK = 128;

/**
 * Items in order, in chunks, so that adding or removing one is cheap wherever it belongs.
 * No two items may tie. A bound `B` is what they are ordered by, and need not be an item.
 */
export class SortedList<T extends B, B = T> {
  size = 0;
  readonly #precedes: (a: B, b: B) => boolean;
  #chunks: T[][] = [];

  constructor(precedes: (a: B, b: B) => boolean) {
    this.#precedes = precedes;
  }

  get first(): T | undefined {
    return this.#chunks[0]?.[0];
  }

  get last(): T | undefined {
    return this.#chunks.at(-1)?.at(-1);
  }

  add(item: T): void {
    // A literal has no spare room, and most lists stay short.
    if (this.size++ === 0) return void (this.#chunks = [[item]]);
    const at = this.#chunkOf(item);
    const chunk = this.#chunks[at] as T[];
    if (this.#precedes(chunk.at(-1) as T, item)) chunk.push(item);
    else chunk.splice(countBefore(chunk, item, this.#precedes), 0, item);
    if (chunk.length > CHUNK) this.#chunks.splice(at + 1, 0, chunk.splice(CHUNK / 2));
  }

  /** Removes an item that has been added. */
  delete(item: T): void {
    const at = this.#chunkOf(item);
    const chunk = this.#chunks[at] as T[];
    if (chunk[0] === item) chunk.shift();
    else chunk.splice(countBefore(chunk, item, this.#precedes), 1);
    if (chunk.length === 0) this.#chunks.splice(at, 1);
    this.size--;
  }

  /** The last item before the bound. */
  before(bound: B): T | undefined {
    const at = this.#chunkOf(bound);
    const chunk = this.#chunks[at] ?? [];
    const index = countBefore(chunk, bound, this.#precedes);
    return index > 0 ? chunk[index - 1] : this.#chunks[at - 1]?.at(-1);
  }

  /** Goes from the bound on, to the first item that passes the test. The list must not change meanwhile. */
  find(bound: B, test: (item: T) => boolean = () => true): T | undefined {
    let at = this.#chunkOf(bound);
    let index = countBefore(this.#chunks[at] ?? [], bound, this.#precedes);
    for (let chunk; (chunk = this.#chunks[at++]); index = 0)
      for (; index < chunk.length; index++) if (test(chunk[index] as T)) return chunk[index];
    return undefined;
  }

  /** The first chunk that reaches the bound, or else the last. */
  #chunkOf(bound: B): number {
    const last = this.#chunks.length - 1;
    if (last <= 0) return 0;
    return Math.min(
      countBefore(this.#chunks, bound, (chunk) => this.#precedes(chunk.at(-1) as T, bound)),
      last,
    );
  }
}
