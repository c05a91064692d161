// `trailing` where its state is never stored. It gives the same answers with no row and no timer for each bucket.
import { KeyMap } from '../common/key-map.js';
import { type Key, type Keyed, type KeyId, keyId } from '../common/keys.js';
import { Sweeper } from '../core/process/sweeper.js';
import type { Context, Engine } from '../core/runtime/engine.js';
import { admission } from './admission.js';
import { bucketOf, isExpired, type Lane, lastMoment, type Plan, resultOfOne } from './lanes.js';
import { createSeries, fewBuckets, type Series } from './series.js';
import type { TrailingResult } from './trailing-engine.js';
import { foldList, type List } from './tree.js';

export function openInMemory<K extends Key, T, V>(
  context: Context<TrailingResult<K, T, V>>,
  { lanes, read }: Plan<T>,
  onLate: ((event: Keyed<K, T>) => void) | undefined,
): Engine<Keyed<K, T>> {
  const admits = admission(context, lanes, onLate);
  const held = lanes.map((lane) => new MemoryLane(context, lane));
  const results: unknown[] = [];

  return {
    element(keyed, timestamp) {
      if (!admits(keyed, timestamp)) return;
      const { key, value: event } = keyed;
      const id = keyId(key);
      let index = 0;
      for (const lane of held) results[index++] = lane.answer(id, event, timestamp);
      context.out.element({ key, event, value: read(results) as V }, timestamp);
    },
    advance() {
      if (context.isRewinding) for (const lane of held) lane.expireAll();
    },
  };
}

/** One key's buckets: in the list while they are few, and then in a series. */
interface Buckets<T> extends List<unknown> {
  readonly key: KeyId;
  series: Series<T> | undefined;
}

/** A key's expired buckets go at its next event, or else when it is swept, about once in a span. */
class MemoryLane<T> {
  readonly #context: Context<never>;
  readonly #lane: Lane<T>;
  readonly #few: number;
  readonly #byKey = new KeyMap<Buckets<T>>();
  readonly #sweeper: Sweeper<Buckets<T>>;

  constructor(context: Context<never>, lane: Lane<T>) {
    this.#context = context;
    this.#lane = lane;
    this.#few = fewBuckets(lane);
    this.#sweeper = new Sweeper(context, lane.table, lane.span / 8, (buckets) => this.#sweep(buckets));
  }

  answer(key: KeyId, event: T, timestamp: number): unknown {
    const lane = this.#lane;
    const { aggregator, span } = lane;
    const start = bucketOf(lane, timestamp);
    if (isExpired(lane, start, this.#context.watermark)) return resultOfOne(lane, event);

    const buckets = this.#byKey.get(key) ?? this.#open(key, start);
    this.#expire(buckets);
    if (!buckets.series) {
      this.#addToList(buckets, start, event);
      if (buckets.starts.length <= this.#few)
        return aggregator.result(foldList(buckets, timestamp - span, timestamp, aggregator));
      return (buckets.series = this.#toSeries(buckets)).read(timestamp);
    }
    const last = buckets.series.last(start);
    buckets.series.add(
      start,
      aggregator.add(last?.start === start ? last.value : aggregator.create(), event),
      event,
    );
    return buckets.series.read(timestamp);
  }

  /** Before the watermark falls, which would bring expired buckets back to life. */
  expireAll(): void {
    for (const buckets of this.#byKey.values()) this.#expire(buckets);
  }

  #open(key: KeyId, start: number): Buckets<T> {
    const buckets: Buckets<T> = {
      starts: [start],
      values: [this.#lane.aggregator.create()],
      series: undefined,
      key,
    };
    this.#byKey.set(key, buckets);
    this.#sweeper.add(buckets, lastMoment(this.#lane, start));
    return buckets;
  }

  #addToList({ starts, values }: List<unknown>, start: number, event: T): void {
    const { aggregator } = this.#lane;
    let at = starts.length;
    while (at > 0 && (starts[at - 1] as number) >= start) at--;
    if (at === starts.length) {
      starts.push(start);
      values.push(aggregator.create());
    } else if (starts[at] !== start) {
      starts.splice(at, 0, start);
      values.splice(at, 0, aggregator.create());
    }
    values[at] = aggregator.add(values[at], event);
  }

  #toSeries({ starts, values }: List<unknown>): Series<T> {
    const series = createSeries(this.#lane);
    starts.forEach((start, at) => series.restore(start, values[at]));
    starts.length = values.length = 0;
    return series;
  }

  #expire({ starts, values, series }: Buckets<T>): void {
    const { watermark } = this.#context;
    series?.expire(watermark);
    while (starts.length > 0 && isExpired(this.#lane, starts[0] as number, watermark)) {
      starts.shift();
      values.shift();
    }
  }

  #sweep(buckets: Buckets<T>): void {
    const newest = buckets.series?.last(Infinity)?.start ?? buckets.starts.at(-1) ?? -Infinity;
    if (isExpired(this.#lane, newest, this.#context.watermark)) return this.#byKey.delete(buckets.key);
    this.#expire(buckets);
    this.#sweeper.add(buckets, lastMoment(this.#lane, newest));
  }
}
