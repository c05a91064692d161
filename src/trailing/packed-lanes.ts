// The buckets of `trailing` in the heap. A job stores them as the same rows that stored-lanes.ts works on.
import type { Key } from '../common/keys.js';
import { traitsOf } from '../core/aggregators/aggregator.js';
import type { HeapTables } from '../state/heap/tables.js';
import { ExpiryTable } from '../state/timelines/expiry-table.js';
import { ItemTable } from '../state/timelines/item-table.js';
import { chunksOf, FIELDS, type Line, placeAfter } from '../state/timelines/line.js';
import { Timelines } from '../state/timelines/timelines.js';
import { type BucketKey, type Buckets, EXPIRY, type LaneBuckets } from './buckets.js';
import { type Lane, lastMoment } from './lanes.js';
import { createSeries, fewBuckets, type Series } from './series.js';
import { foldList } from './tree.js';

export function packedLanes<T>(state: HeapTables, plan: readonly Lane<T>[], watermark: number): Buckets<T> {
  const lanes = plan.map((lane) => new PackedLane(state, lane, watermark));
  const all = lanes.map(({ buckets }) => buckets);
  const expiry = state.namespace ? new ExpiryTable(state, EXPIRY, all, 0) : undefined;
  if (expiry) for (const lane of lanes) lane.store(state, expiry);
  let isFlushed = watermark === Infinity;
  if (isFlushed) expiry?.drop();

  function caughtUp(): ExpiryTable | undefined {
    expiry?.catchUp(Infinity);
    return expiry;
  }

  return {
    lanes,
    advance(time) {
      if (time < Infinity) {
        for (const buckets of all) buckets.advance(time);
        return;
      }
      // A flush ends time without making anything old, so the final values can still be read.
      isFlushed = true;
      expiry?.drop();
    },
    rewind() {
      for (const buckets of all) buckets.rewind();
    },
    // This also wakes a clock-driven input, which keeps `get` current.
    due: () => (isFlushed ? Infinity : all.reduce((due, buckets) => Math.min(due, buckets.due()), Infinity)),
    countKeys: () => caughtUp()?.size ?? 0,
    keys: () =>
      caughtUp()
        ?.parts()
        .map(({ key }) => key) ?? [],
    forget(key) {
      for (const buckets of all) buckets.forget(key);
    },
    close: () => void caughtUp(),
  };
}

const seriesOf = <T>({ cache }: Line, column: number): Series<T> | undefined =>
  cache?.[column] as Series<T> | undefined;

/** A bucket is an item with a field for each member. Only a key with many buckets, or large ones, has series too. */
class PackedLane<T> implements LaneBuckets<T> {
  readonly lane: Lane<T>;
  readonly buckets: Timelines;
  /** Each member as a lane of its own. Merging them one by one needs no arrays. */
  readonly #columns: Lane<T>[];
  readonly #mostSlots: number;
  readonly #results: unknown[] = [];

  constructor(state: HeapTables, lane: Lane<T>, watermark: number) {
    const { members, isShared, span } = lane;
    const width = FIELDS + members.length;
    const buckets = new Timelines({ width, keep: [lastMoment(lane, 0)], slack: span }, watermark);
    this.lane = lane;
    this.buckets = buckets;
    this.#columns = members.map((member) => ({ ...lane, members: [member], aggregator: member.of }));
    this.#mostSlots = fewBuckets(lane) * width;

    for (const { key, value } of state
      .table<BucketKey, unknown>(lane.table, traitsOf(lane.aggregator).lists)
      .rows()) {
      const line = buckets.open(key[0]);
      const chunk = buckets.roomFor(line, key[1]);
      const at = placeAfter(chunk.slots, key[1], width);
      buckets.insert(line, chunk, at, key[1]);
      chunk.slots.splice(at + FIELDS, members.length, ...(isShared ? (value as unknown[]) : [value]));
    }
  }

  store(state: HeapTables, expiry: ExpiryTable): void {
    const { table: name, isShared } = this.lane;
    const { width } = this.buckets;
    new ItemTable(state, [this.buckets], {
      name,
      track: 0,
      expiry,
      keyOf: (key, slots, at): BucketKey => [key, slots[at] as number],
      valueOf: (_, slots, at) => (isShared ? slots.slice(at + FIELDS, at + width) : slots[at + FIELDS]),
    });
  }

  has(key: Key): boolean {
    return !!this.buckets.find(key)?.slots.length;
  }

  answer(key: Key, start: number, event: T, timestamp: number): unknown {
    const { buckets } = this;
    const line = buckets.open(key);
    const chunk = buckets.roomFor(line, start);
    const { slots } = chunk;
    let at = placeAfter(slots, start, buckets.width);
    const isNew = at === 0 || slots[at - buckets.width] !== start;
    if (isNew) buckets.insert(line, chunk, at, start);
    else buckets.touch(chunk, (at -= buckets.width));
    for (let column = 0; column < this.#columns.length; column++) {
      const { aggregator } = this.#columns[column] as Lane<T>;
      const slot = at + FIELDS + column;
      slots[slot] = aggregator.add(isNew ? aggregator.create() : slots[slot], event);
      seriesOf<T>(line, column)?.add(start, slots[slot], event);
    }
    return this.#read(line, timestamp);
  }

  read(key: Key, time: number): unknown {
    const line = this.buckets.find(key);
    return line ? this.#read(line, time) : this.lane.aggregator.result(this.lane.aggregator.create());
  }

  #read(line: Line, time: number): unknown {
    const { slots } = line;
    if (line.older || slots.length > this.#mostSlots) line.cache ??= this.#createSeries(line);
    const results = this.#results;
    for (let column = 0; column < this.#columns.length; column++) {
      const { aggregator, span } = this.#columns[column] as Lane<T>;
      const list = { slots, width: this.buckets.width, field: FIELDS + column };
      const series = seriesOf<T>(line, column);
      results[column] = series
        ? series.read(time)
        : aggregator.result(foldList(list, time - span, time, aggregator));
    }
    return this.lane.isShared ? results : results[0];
  }

  #createSeries(line: Line): Series<T>[] {
    return this.#columns.map((lane, column) => {
      const series = createSeries(lane);
      for (const { slots } of chunksOf(line, this.buckets.width)) {
        for (let at = 0; at < slots.length; at += this.buckets.width)
          series.restore(slots[at] as number, slots[at + FIELDS + column]);
      }
      return series;
    });
  }
}
