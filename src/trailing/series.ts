// What makes the many or large buckets of one key quick to read. It is never stored.
import type { KeyId } from '../common/keys.js';
import { traitsOf } from '../core/aggregators/aggregator.js';
import { alignDown } from '../window/assigners/tumbling.js';
import { isExpired, type Lane } from './lanes.js';
import { firstAfter, fold, lastUpTo, type Merger, put, removeFirst, type Tree } from './tree.js';

/** Up to how many buckets are merged one by one for each event. That is as quick as a series, and takes no memory. */
export function fewBuckets<T>({ members }: Lane<T>): number {
  if (members.some(({ of }) => traitsOf(of).isSet || traitsOf(of).isSketch)) return 0;
  return members.every(({ of }) => typeof of.create() === 'number') ? 64 : 16;
}

export function createSeries<T>(lane: Lane<T>): Series<T> {
  const { isSet, isSketch } = traitsOf(lane.aggregator);
  return new (isSet ? DistinctSeries : isSketch ? SketchSeries : Series)(lane);
}

/** Reads any aggregator with a logarithmic number of merges. Nothing is ever subtracted, so nothing drifts. */
export class Series<T> {
  protected readonly lane: Lane<T>;
  #buckets: Tree<unknown>;

  constructor(lane: Lane<T>) {
    this.lane = lane;
  }

  /** Takes a bucket that it does not have yet. */
  restore(start: number, accumulator: unknown): void {
    this.#buckets = put(this.#buckets, start, accumulator);
  }

  /** Takes a bucket to which the event has just been added. */
  add(start: number, accumulator: unknown, _event: T): void {
    this.#buckets = put(this.#buckets, start, accumulator);
  }

  read(time: number): unknown {
    return this.lane.aggregator.result(this.merged(time - this.lane.span, time));
  }

  expire(watermark: number): void {
    for (let oldest; (oldest = firstAfter(this.#buckets, -Infinity));) {
      if (!isExpired(this.lane, oldest.start, watermark)) return;
      this.#buckets = removeFirst(this.#buckets);
      this.freed(oldest.start, oldest.value);
    }
  }

  /** Hears that the oldest bucket has gone. */
  protected freed(_start: number, _accumulator: unknown): void {}

  /** A new accumulator of the buckets that start in `(after, upTo]`. */
  protected merged(after: number, upTo: number): unknown {
    const { aggregator } = this.lane;
    return fold(this.#buckets, after, upTo, aggregator, aggregator.create());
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

  override add(start: number, sketch: unknown, event: T): void {
    super.add(start, sketch, event);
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

  protected override freed(start: number): void {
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

  override add(start: number, ids: KeyId[], event: T): void {
    super.add(start, ids, event);
    // If the event's thing is new to the bucket, it is the last.
    const id = ids.at(-1);
    if (id === undefined) return; // `filtering` has left out all of the bucket's events.
    if (lastUpTo(this.#sightings.get(id), start)?.start !== start) this.#sight(id, start);
  }

  override read(time: number): number {
    return fold(this.#steps, -Infinity, time, SUM, 0);
  }

  protected override freed(start: number, ids: KeyId[]): void {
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
