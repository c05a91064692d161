import type { LiveEvent } from './inbox-records.js';

/** Consecutive events of one source that came in the same millisecond. */
interface Burst {
  readonly source: string;
  readonly arrival: number;
  /** The sequence numbers `[from, to)`. */
  readonly from: number;
  to: number;
  /** Where its first value is. */
  at: number;
}

/**
 * One sender's live events, in sequence. Their values share one array, which is used again after each checkpoint.
 * An object for each would outlive the young generation, and collecting those takes longer than handling the events.
 */
export class Unsaved {
  size = 0;
  declare readonly sender: string;
  readonly #values: unknown[] = [];
  #bursts: Burst[] = [];

  constructor(sender: string) {
    this.sender = sender;
  }

  add(source: string, sequence: number, arrival: number, value: unknown): void {
    const last = this.#bursts.at(-1);
    if (last?.to === sequence && last.arrival === arrival && last.source === source) last.to++;
    else this.#bursts.push({ source, arrival, from: sequence, to: sequence + 1, at: this.size });
    this.#values[this.size++] = value;
  }

  /** Corrects one event's time of arrival. */
  restamp(sequence: number, arrival: number): void {
    this.#bursts = this.#bursts.flatMap((burst) => [
      ...part(burst, 0, sequence),
      ...part({ ...burst, arrival }, sequence, sequence + 1),
      ...part(burst, sequence + 1, Infinity),
    ]);
  }

  /** The events with a sequence number above `after`. */
  events(after = 0): LiveEvent[] {
    const { sender } = this;
    return this.#bursts
      .slice(this.#bursts.findLastIndex(({ to }) => to <= after + 1) + 1)
      .flatMap((burst) => part(burst, after + 1, Infinity))
      .flatMap(({ source, arrival, from, to, at }) =>
        this.#values
          .slice(at, at + to - from)
          .map((value, index) => ({ sender, sequence: from + index, source, arrival, value })),
      );
  }

  /** Removes the events above `after`, up to and including each source's `through`. */
  remove(after: number, through: (source: string) => number): void {
    this.#bursts = this.#bursts.flatMap((burst) => [
      ...part(burst, 0, after + 1),
      ...part(burst, Math.max(after, through(burst.source)) + 1, Infinity),
    ]);
    const values = this.#values;
    if (values.length > 4 * this.size) values.length = this.size;
    let size = 0;
    for (const burst of this.#bursts) {
      const count = burst.to - burst.from;
      values.copyWithin(size, burst.at, burst.at + count);
      burst.at = size;
      size += count;
    }
    values.fill(undefined, size, this.size);
    this.size = size;
  }
}

/** What a burst has of the sequence numbers `[least, limit)`, if anything. */
function part(burst: Burst, least: number, limit: number): Burst[] {
  const from = Math.max(least, burst.from);
  const to = Math.min(limit, burst.to);
  return from < to ? [{ ...burst, from, to, at: burst.at + from - burst.from }] : [];
}
