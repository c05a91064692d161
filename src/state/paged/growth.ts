import type { Lists, Row } from '../backend.js';
import type { Codec } from '../checkpoint/codec.js';
import { weightOf } from './space.js';

/** One change in so many is measured. It is a prime, so that few inputs repeat in step with it. */
const STRIDE = 31;

/** What the smallest item of a list weighs. */
const LEAST_ITEM = 0.25;

/** Estimates what a new row, or a list's new item, adds to the cache. Its true weight is known only once it is written. */
export class Growth {
  readonly #codec: Codec;
  #changes = 0;
  /** It is measured at the next change, since an operator may fill a row after it has inserted or touched it. */
  #sample: Row<unknown, unknown> | undefined;
  #weight = 0;

  constructor(codec: Codec) {
    this.#codec = codec;
  }

  of(row: Row<unknown, unknown>, lists: Lists): number {
    if (this.#sample) this.#weight = this.#measure(newestIn(this.#sample.value, lists));
    this.#sample = this.#changes++ % STRIDE === 0 ? row : undefined;
    return lists ? Math.max(this.#weight, LEAST_ITEM) : this.#weight;
  }

  #measure(value: unknown): number {
    try {
      return weightOf(this.#codec.encode(value, String)) - 1;
    } catch {
      // The next checkpoint reports it.
      return 0;
    }
  }
}

function newestIn(value: unknown, lists: Lists): unknown {
  if (!lists || !Array.isArray(value)) return value;
  return lists === true ? value.at(-1) : lists.map((slot) => newestIn(value[slot], true));
}
