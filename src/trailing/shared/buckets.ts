/**
 * Counters that many processes share, for `sharedTrailing`. Creating them must touch no server.
 * `bucketsContract` in `tidemark/testing` checks an implementation.
 */
export interface Buckets {
  /** Says where the counters are, for messages. It holds no password. */
  readonly location: string;
  /**
   * Counts each key's events in order, and gives for each the totals of its increments, with itself and no later event.
   * An event whose `id` its key has had is not counted again, and gets its first answer.
   * After a rejection the same events are sent again, unless that is a `TidemarkError`, which fails the stream.
   */
  add(events: readonly BucketEvent[]): Promise<BucketTotal[][]>;
  /** Ends its connections. They keep no process alive, and a later call opens new ones. */
  close(): Promise<void>;
}

export interface BucketEvent {
  readonly key: string;
  /** Is remembered for the longest `ttl` of the increments. */
  readonly id: string;
  /** At least one, each for another counter. */
  readonly increments: readonly BucketIncrement[];
}

/** An amount for the bucket at `start`, and a question about the buckets from `from` to `start`, both included. */
export interface BucketIncrement {
  /** Names a series of buckets within the key. Its `fold` and `ttl` are the same in all events of one call. */
  readonly counter: string;
  readonly fold: 'sum' | 'min' | 'max';
  readonly amount: number;
  readonly start: number;
  readonly from: number;
  /** A bucket expires this many milliseconds after its first event, by the server's clock. */
  readonly ttl: number;
}

/** How many amounts some buckets of a counter hold, and those folded into one. */
export interface BucketTotal {
  readonly counter: string;
  readonly count: number;
  readonly value: number;
}

export const FOLDS: Record<BucketIncrement['fold'], (a: number, b: number) => number> = {
  sum: (a, b) => a + b,
  min: Math.min,
  max: Math.max,
};

export const longestTtl = ({ increments }: BucketEvent): number =>
  Math.max(...increments.map(({ ttl }) => ttl));

/** Passes each key's events to `add`, all keys at once. It rejects only when no call is under way any more. */
export async function addInGroups(
  events: readonly BucketEvent[],
  add: (events: readonly BucketEvent[]) => Promise<BucketTotal[][]>,
): Promise<BucketTotal[][]> {
  const groups = new Map<string, number[]>();
  events.forEach(({ key }, index) => groups.get(key)?.push(index) ?? groups.set(key, [index]));
  const answers: BucketTotal[][] = events.map(() => []);
  const calls = [...groups.values()].map(async (indexes) => {
    const own = await add(indexes.map((index) => events[index] as BucketEvent));
    indexes.forEach((index, at) => (answers[index] = own[at] as BucketTotal[]));
  });
  await Promise.allSettled(calls);
  await Promise.all(calls);
  return answers;
}
