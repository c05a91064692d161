import type { LiveEvent } from './inbox-records.js';

/** Consecutive events of one source that came in the same millisecond. */
interface Burst {
  readonly source: string;
  readonly arrival: number;
  /** The sequence number of the first value. */
  readonly first: number;
  readonly values: unknown[];
}

/**
 * One sender's live events, in sequence. They are kept in bursts, since an object for each would outlive the young
 * generation, and collecting those takes longer than handling the events.
 */
export class Unsaved {
  size = 0;
  readonly #sender: string;
  #bursts: Burst[] = [];

  constructor(sender: string) {
    this.#sender = sender;
  }

  add({ source, arrival, sequence, value }: LiveEvent): void {
    const last = this.#bursts[this.#bursts.length - 1];
    const goesOn = last?.arrival === arrival && last.source === source && endOf(last) === sequence;
    if (goesOn) last.values.push(value);
    else this.#bursts.push({ source, arrival, first: sequence, values: [value] });
    this.size++;
  }

  /** The events with a sequence number above `after`. */
  events(after = 0): LiveEvent[] {
    const sender = this.#sender;
    return this.#bursts
      .slice(this.#bursts.findLastIndex((burst) => endOf(burst) <= after + 1) + 1)
      .flatMap((burst) => part(burst, after + 1, Infinity))
      .flatMap(({ source, arrival, first, values }) =>
        values.map((value, index) => ({ sender, sequence: first + index, source, arrival, value })),
      );
  }

  /** Removes the events above `after`, up to and including each source's `through`. */
  remove(after: number, through: (source: string) => number): void {
    this.#bursts = this.#bursts.flatMap((burst) => [
      ...part(burst, 0, after + 1),
      ...part(burst, Math.max(after, through(burst.source)) + 1, Infinity),
    ]);
    this.size = this.#bursts.reduce((size, { values }) => size + values.length, 0);
  }
}

function endOf({ first, values }: Burst): number {
  return first + values.length;
}

/** What a burst has of the sequence numbers `[from, to)`, if anything. */
function part(burst: Burst, from: number, to: number): Burst[] {
  const first = Math.max(from, burst.first);
  if (first >= Math.min(to, endOf(burst))) return [];
  return [{ ...burst, first, values: burst.values.slice(first - burst.first, to - burst.first) }];
}
