import { randomId } from '../common/random-id.js';
import {
  type BucketEvent,
  type BucketIncrement,
  type Buckets,
  type BucketTotal,
  FOLDS,
  longestTtl,
} from '../trailing/shared/buckets.js';

interface Expiring {
  readonly expires: number;
}

interface Bucket extends Expiring {
  count: number;
  value: number;
}

/**
 * Buckets that last as long as this object, for tests. Give the same one to several pipelines, as if they were
 * processes. They expire by `Date.now()`, which fake timers move.
 */
export function memoryBuckets(): Buckets {
  const counters = new Map<string, Map<number, Bucket>>();
  const answers = new Map<string, Expiring & { totals: BucketTotal[] }>();
  const isLive = ({ expires }: Expiring): boolean => Date.now() < expires;
  let sweepAt = 0;

  /** Frees what has expired whenever the answers have doubled, so that each event pays a constant share of it. */
  function sweep(): void {
    if (answers.size < sweepAt) return;
    for (const map of [answers, ...counters.values()])
      for (const [name, entry] of map) if (!isLive(entry)) (map as Map<unknown, Expiring>).delete(name);
    for (const [name, buckets] of counters) if (buckets.size === 0) counters.delete(name);
    sweepAt = 2 * answers.size + 1;
  }

  function increment(key: string, { counter, fold, amount, start, from, ttl }: BucketIncrement): BucketTotal {
    const name = JSON.stringify([key, counter]);
    const buckets = counters.get(name) ?? new Map<number, Bucket>();
    counters.set(name, buckets);
    const counted: Bucket[] = [];
    for (const [time, bucket] of buckets) {
      if (!isLive(bucket)) buckets.delete(time);
      else if (time >= from && time < start) counted.push(bucket);
    }
    const old = buckets.get(start);
    const own = old
      ? { ...old, count: old.count + 1, value: FOLDS[fold](old.value, amount) }
      : { expires: Date.now() + ttl, count: 1, value: amount };
    buckets.set(start, own);
    counted.push(own);
    const count = counted.reduce((total, bucket) => total + bucket.count, 0);
    return { counter, count, value: counted.map(({ value }) => value).reduce((a, b) => FOLDS[fold](a, b)) };
  }

  function answer(event: BucketEvent): BucketTotal[] {
    const name = JSON.stringify([event.key, event.id]);
    const known = answers.get(name);
    if (known && isLive(known)) return known.totals;
    sweep();
    const totals = event.increments.map((each) => increment(event.key, each));
    answers.set(name, { totals, expires: Date.now() + longestTtl(event) });
    return totals;
  }

  return {
    location: `memory buckets ${randomId()}`,
    add: async (events) => events.map(answer),
    async close() {},
  };
}
