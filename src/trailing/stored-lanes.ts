// The buckets of `trailing` as rows with an index and timers, for a backend that need not hold them all in memory.
import { type Key, keyId } from '../common/keys.js';
import { traitsOf } from '../core/aggregators/aggregator.js';
import type { Context } from '../core/runtime/engine.js';
import type { Cache, Index, Row, Table, Tables } from '../state/backend.js';
import { indexOn } from '../state/indexes.js';
import { type BucketKey, type Buckets, EXPIRY, type LaneBuckets } from './buckets.js';
import { isExpired, type Lane, lastMoment } from './lanes.js';
import { createSeries, fewBuckets, type Series } from './series.js';
import { foldList } from './tree.js';

type Bucket = Row<BucketKey, unknown>;

export function storedLanes<T>(context: Context<never>, plan: readonly Lane<T>[]): Buckets<T> {
  const { state } = context;
  const lanes = plan.map((lane) => new StoredLane(lane, state, expireBy));
  // These also wake a clock-driven input, which keeps `get` current.
  const timers = context.timers<Key>(EXPIRY, 'event', expire);

  function expireBy(key: Key, due: number): void {
    if (due < (timers.get(key) ?? Infinity)) timers.set(key, due);
  }

  function expire(key: Key): void {
    // A flush ends time without making anything old, so the final values can still be read.
    if (context.watermark === Infinity) return;
    let due = Infinity;
    for (const buckets of lanes) due = Math.min(due, buckets.expire(key, context.watermark));
    if (due < Infinity) timers.set(key, due);
  }

  return {
    lanes,
    // A flush leaves the buckets without their timers.
    countKeys: () => Math.max(timers.size, ...lanes.map(({ byKey }) => byKey.size)),
    *keys() {
      for (const { byKey } of lanes) yield* byKey.keys();
      // A timer outlives the buckets of a metric that a release has removed.
      for (const { key } of state.table(EXPIRY).rows()) yield key;
    },
    forget(key) {
      for (const buckets of lanes) buckets.expire(key, Infinity);
      timers.delete(key);
    },
  };
}

/** Only a key with many buckets, or with large ones, has a `Series` too. */
class StoredLane<T> implements LaneBuckets<T> {
  readonly lane: Lane<T>;
  readonly byKey: Index<Key, Bucket>;
  readonly #table: Table<BucketKey>;
  readonly #series: Cache<Series<T>>;
  readonly #few: number;
  readonly #onOldest: (key: Key, expiry: number) => void;

  /** `onOldest` hears of each new bucket that may be its key's first to expire. */
  constructor(lane: Lane<T>, state: Tables, onOldest: (key: Key, expiry: number) => void) {
    const { lists = false } = traitsOf(lane.aggregator);
    this.lane = lane;
    this.#onOldest = onOldest;
    this.#table = state.table(lane.table, lists);
    this.byKey = indexOn(
      this.#table,
      'key',
      (_, [key]) => key,
      (_, [, start]) => start,
    );
    this.#series = state.cache();
    this.#few = fewBuckets(lane);
  }

  has(key: Key): boolean {
    return this.byKey.count(key) > 0;
  }

  answer(key: Key, start: number, event: T, timestamp: number): unknown {
    const series = this.#series.get(keyId(key));
    if (series) {
      series.add(start, this.#add(key, start, event, this.byKey.last(key, start)).value, event);
      return series.read(timestamp);
    }
    const buckets = this.#counted(key, timestamp);
    const last = buckets.at(-1);
    const own = this.#add(key, start, event, last);
    if (own !== last) buckets.push(own);
    return this.#resultOf(buckets, key, timestamp);
  }

  read(key: Key, time: number): unknown {
    const series = this.#series.get(keyId(key));
    return series ? series.read(time) : this.#resultOf(this.#counted(key, time), key, time);
  }

  /** Frees a key's expired buckets. Returns the watermark that frees the next. */
  expire(key: Key, watermark: number): number {
    const series = this.#series.get(keyId(key));
    series?.expire(watermark);
    for (let oldest; (oldest = this.byKey.first(key));) {
      const start = oldest.key[1];
      if (!isExpired(this.lane, start, watermark)) return lastMoment(this.lane, start);
      this.#table.delete(oldest.key);
    }
    if (series) this.#series.delete(keyId(key));
    return Infinity;
  }

  #counted(key: Key, time: number): Bucket[] {
    return this.byKey.range(key, Math.floor(time) - this.lane.span + 1, time);
  }

  /** `last` is the key's latest bucket up to `start`, unless that is too old to count. */
  #add(key: Key, start: number, event: T, last: Bucket | undefined): Bucket {
    const { aggregator } = this.lane;
    if (!last) this.#onOldest(key, lastMoment(this.lane, start));
    if (last?.key[1] !== start)
      return this.#table.insert([key, start], aggregator.add(aggregator.create(), event));
    this.#table.update(last, aggregator.add(last.value, event));
    return last;
  }

  #resultOf(counted: Bucket[], key: Key, time: number): unknown {
    const { aggregator, span } = this.lane;
    if (counted.length <= this.#few) {
      const list = { slots: [] as unknown[], width: 2, field: 1 };
      for (const bucket of counted) list.slots.push(bucket.key[1], bucket.value);
      return aggregator.result(foldList(list, time - span, time, aggregator));
    }
    const series = createSeries(this.lane);
    for (const bucket of this.byKey.range(key)) series.restore(bucket.key[1], bucket.value);
    this.#series.set(keyId(key), series);
    return series.read(time);
  }
}
