// The buckets of one key in one lane. A bucket counts as if all its events had happened at its start, so at time `t`
// those with a start in (t - span, t] count. Only the table is stored; the rest is rebuilt from it.
import type { Key, KeyId } from '../common/keys.js';
import { traitsOf } from '../core/aggregators/aggregator.js';
import type { Row, Table } from '../state/backend.js';
import { alignDown } from '../window/assigners/tumbling.js';
import type { Lane } from './lanes.js';
import { firstAfter, fold, lastUpTo, type Merger, put, removeFirst, type Tree } from './tree.js';

export type BucketKey = readonly [key: Key, start: number];

export function createSeries<T>(key: Key, lane: Lane<T>, table: Table<BucketKey>): Series<T> {
  const { isSet, isSketch } = traitsOf(lane.aggregator);
  return new (isSet ? DistinctSeries : isSketch ? SketchSeries : Series)(key, lane, table);
}

/** Reads any aggregator with a logarithmic number of merges. Nothing is ever subtracted, so nothing drifts. */
export class Series<T> {
  readonly lane: Lane<T>;
  #buckets: Tree<unknown>;
  readonly #key: Key;
  readonly #table: Table<BucketKey>;
  /** The row used last, which the next event most likely falls into as well. */
  #recent: Row<BucketKey, unknown> | undefined;

  constructor(key: Key, lane: Lane<T>, table: Table<BucketKey>) {
    this.#key = key;
    this.lane = lane;
    this.#table = table;
  }

  restore(start: number, accumulator: unknown): void {
    this.#buckets = put(this.#buckets, start, accumulator);
  }

  add(start: number, event: T): void {
    const { aggregator } = this.lane;
    const row = this.rowAt(start);
    this.#table.update(row, aggregator.add(row.value, event));
    this.#buckets = put(this.#buckets, start, row.value);
  }

  read(time: number): unknown {
    return this.lane.aggregator.result(this.merged(time - this.lane.span, time));
  }

  /** Frees the buckets that count at no time after the watermark. Returns the watermark that frees the next. */
  expire(watermark: number): number {
    for (let oldest; (oldest = firstAfter(this.#buckets, -Infinity));) {
      const lastMoment = oldest.start + this.lane.span - 1;
      if (lastMoment > watermark) return lastMoment;
      this.free(oldest.start, oldest.value);
    }
    this.#recent = undefined;
    return Infinity;
  }

  /** A new accumulator of the buckets that start in `(after, upTo]`. */
  protected merged(after: number, upTo: number): unknown {
    const { aggregator } = this.lane;
    return fold(this.#buckets, after, upTo, aggregator, aggregator.create());
  }

  protected free(start: number, _accumulator: unknown): void {
    this.#buckets = removeFirst(this.#buckets);
    this.#table.delete([this.#key, start]);
  }

  protected rowAt(start: number): Row<BucketKey, unknown> {
    if (this.#recent?.key[1] === start) return this.#recent;
    const key = [this.#key, start] as const;
    // The tree knows that a bucket is new sooner than the table, which has to spell the key out.
    const row = lastUpTo(this.#buckets, start)?.start === start ? this.#table.row(key) : undefined;
    return (this.#recent = row ?? this.#table.insert(key, this.lane.aggregator.create()));
  }
}

/** How many times in a span the union of a sketch's buckets is made anew, at most. */
const STRIDES = 256;

/**
 * Merging sketches costs far more than adding to one. So this keeps the union of the buckets in the whole strides
 * of the span, and merges only the few at its edges for each event. With coarse buckets there are none of those.
 */
class SketchSeries<T> extends Series<T> {
  /** Of the buckets in `[start, end)`. */
  #union: { start: number; end: number; sketch: unknown } | undefined;

  override add(start: number, event: T): void {
    super.add(start, event);
    const union = this.#union;
    if (union && start >= union.start && start < union.end)
      union.sketch = this.lane.aggregator.add(union.sketch, event);
  }

  override read(time: number): unknown {
    const { aggregator, span, resolution } = this.lane;
    const stride = resolution * Math.ceil(span / resolution / STRIDES);
    const start = alignDown(time - span, stride, 0) + stride;
    const end = alignDown(time + resolution, stride, 0);
    if (this.#union?.start !== start || this.#union.end !== end)
      this.#union = { start, end, sketch: this.merged(start - 1, end - 1) };
    if (stride === resolution) return aggregator.result(this.#union.sketch);
    const edges = aggregator.merge(this.merged(time - span, start - 1), this.merged(end - 1, time));
    return aggregator.result(aggregator.merge(edges, this.#union.sketch));
  }

  protected override free(start: number, sketch: unknown): void {
    super.free(start, sketch);
    if (this.#union && start >= this.#union.start) this.#union = undefined;
  }
}

const SUM: Merger<number> = { create: () => 0, merge: (a, b) => a + b };

/**
 * Counts distinct things without merging sets, which would cost each event as much as the span holds.
 * A thing counts for one span from each bucket that has it. Each stretch of time in which it counts is noted as
 * +1 at the start and -1 at the end, so the count at any time is the sum of the steps up to then.
 */
class DistinctSeries<T> extends Series<T> {
  readonly #sightings = new Map<KeyId, Tree<undefined>>();
  #steps: Tree<number>;

  override restore(start: number, ids: KeyId[]): void {
    super.restore(start, ids);
    for (const id of ids) this.#sight(id, start);
  }

  override add(start: number, event: T): void {
    const ids = this.rowAt(start).value as KeyId[];
    const known = ids.length;
    super.add(start, event);
    if (ids.length > known) this.#sight(ids[known] as KeyId, start);
  }

  override read(time: number): number {
    return fold(this.#steps, -Infinity, time, SUM, 0);
  }

  protected override free(start: number, ids: KeyId[]): void {
    super.free(start, ids);
    for (const id of ids) {
      const others = removeFirst(this.#sightings.get(id));
      this.#cover(start, others, -1);
      if (others) this.#sightings.set(id, others);
      else this.#sightings.delete(id);
    }
    // Nothing counts this early any more, so these steps are all 0.
    while (lastUpTo(this.#steps, start)) this.#steps = removeFirst(this.#steps);
  }

  #sight(id: KeyId, start: number): void {
    const others = this.#sightings.get(id);
    this.#cover(start, others, 1);
    this.#sightings.set(id, put(others, start, undefined));
  }

  /** Adds or removes the time that a sighting covers and the other sightings of the same thing do not. */
  #cover(start: number, others: Tree<undefined>, sign: 1 | -1): void {
    const { span } = this.lane;
    const from = Math.max(start, (lastUpTo(others, start)?.start ?? -Infinity) + span);
    const to = Math.min(start + span, firstAfter(others, start)?.start ?? Infinity);
    if (from >= to) return;
    this.#step(from, sign);
    this.#step(to, -sign);
  }

  #step(time: number, change: number): void {
    const step = lastUpTo(this.#steps, time);
    this.#steps = put(this.#steps, time, (step?.start === time ? step.value : 0) + change);
  }
}
