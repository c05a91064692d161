import { type Key, keyId } from '../../common/keys.js';
import type { Context, Engine } from '../../core/runtime/engine.js';
import type { Cache, Table, Timers } from '../../state/backend.js';
import { alignDown } from '../assigners/tumbling.js';
import { expiryOf, hasClosed, hasExpired, lastMillisecond, type TimeWindow } from '../boundaries.js';
import { checkFinite, type KeyedEvent, type MergingFold, type Plan } from '../plan.js';
import { fitInMemory, keysOf, type SliceKeys } from './slice-keys.js';
import { Slices } from './slices.js';
import { type Lane, resultOf, Stacks } from './stacks.js';

interface Grid {
  readonly size: number;
  readonly slide: number;
  readonly offset: number;
}

/** The start of the first window that is still open at this watermark. */
export function firstWindowAfter(watermark: number, { size, slide, offset }: Grid): number {
  return alignDown(watermark + 1 - size, slide, offset) + slide;
}

/**
 * Sliding windows under the default trigger. Time is cut into slices wherever a window starts or ends, and an event
 * updates only its slice. When a slice's first window closes, its rows go on the stacks, which give the results.
 * Windows and slices are known by their starts.
 */
export class SlidingEngine implements Engine<KeyedEvent> {
  readonly #context: Context<unknown>;
  readonly #plan: Plan<TimeWindow>;
  readonly #fold: MergingFold;
  readonly #grid: Grid;
  readonly #slices: Slices;
  readonly #keys: SliceKeys;
  /** The keys that have a row in a slice whose first window has closed, and whose last has not, in order of firing. */
  readonly #order: Table<Key, null>;
  /** Its one entry has a lane for each of those keys. */
  readonly #shared: Cache<Stacks>;
  readonly #closes: Timers<number>;
  readonly #expiries: Timers<number>;

  constructor(context: Context<unknown>, plan: Plan<TimeWindow>, grid: Grid) {
    const { state } = context;
    this.#context = context;
    this.#plan = plan;
    this.#fold = plan.fold as MergingFold;
    this.#grid = grid;
    this.#slices = new Slices(state, plan.fold);
    this.#keys = keysOf(this.#slices, state.capacity);
    this.#order = state.table('order');
    this.#shared = state.cache();
    // Opened first, so that a window fires before its oldest slice expires.
    this.#closes = context.timers<number>('closes', 'event', (start) => this.#close(start));
    this.#expiries = context.timers<number>('expiries', 'event', (slice, time) => {
      // The allowed lateness may have been raised since the timer was stored.
      if (hasExpired(this.#lastCloseOf(slice), plan.lateness, time)) this.#slices.drop(slice);
      else this.#scheduleExpiry(slice);
    });
  }

  element(event: KeyedEvent, timestamp: number): void {
    const { size, slide, offset } = this.#grid;
    const { watermark } = this.#context;
    const last = alignDown(timestamp, slide, offset);
    const cut = last + (size % slide);
    const slice = timestamp < cut ? last : cut;
    // Ahead of the watermark, all of the event's windows are open.
    const table = !hasClosed(timestamp, watermark) && this.#slices.tables.get(slice);
    if (table) this.#slices.add(table, event, timestamp);
    else this.#addWithCare(event, timestamp, slice, last);
  }

  /** The slices that are left lie ahead again. */
  rewind(): void {
    this.#shared.delete(null);
    for (const { key } of this.#order.rows()) this.#order.delete(key);
    for (const slice of this.#slices.tables.keys()) this.#schedule(firstWindowAfter(slice - 1, this.#grid));
  }

  countKeys(): number {
    return this.#keys.countKeys();
  }

  keys(): Iterable<Key> {
    return this.#keys.keys();
  }

  forget(key: Key): void {
    this.#keys.forget(key);
    if (this.#order.row(key)) this.#shared.delete(null);
    this.#order.delete(key);
  }

  /** `last` is the event's last window, if it is in any. */
  #addWithCare(event: KeyedEvent, timestamp: number, slice: number, last: number): void {
    const { size } = this.#grid;
    const { lateness, onLate } = this.#plan;
    const context = this.#context;
    const { watermark } = context;
    checkFinite(context.label, event.value, timestamp);
    const isBetweenWindows = timestamp >= last + size;
    if (hasExpired(isBetweenWindows ? timestamp : this.#lastCloseOf(slice), lateness, watermark))
      return context.late(event, onLate);
    if (isBetweenWindows) return;

    const table = this.#slices.create(slice);
    if (table.size === 0) this.#scheduleExpiry(slice);
    const row = this.#slices.add(table, event, timestamp);
    const first = firstWindowAfter(timestamp - 1, this.#grid);
    const open = firstWindowAfter(watermark, this.#grid);
    if (open <= last) this.#schedule(Math.max(first, open));
    if (open <= first) return;
    if (open <= last) {
      const stacks = this.#cachedStacks();
      const lane = this.#enrol(event.key, stacks);
      if (lane) stacks?.revise(slice, lane, row);
    }
    const unexpired = lateness < Infinity ? firstWindowAfter(watermark - lateness, this.#grid) : first;
    this.#refire(event.key, Math.max(first, unexpired), Math.min(last, open - this.#grid.slide));
  }

  #close(start: number): void {
    const { size, slide } = this.#grid;
    const window = { start, end: start + size };
    const stacks = this.#cachedStacks() ?? this.#rebuildStacks(start);
    for (const slice of this.#slicesNewIn(start)) this.#admit(slice, stacks);
    stacks?.settle(this.#pivotOf(start));
    for (const lane of stacks?.lanes.values() ?? this.#readLanes(start)) {
      const { key } = lane;
      const value = resultOf(lane, this.#fold);
      this.#plan.emit(this.#context, { key, window, value, timing: 'onTime' }, lastMillisecond(window));
      if (lane.newest >= start + slide) continue;
      stacks?.lanes.delete(keyId(key));
      this.#order.delete(key);
    }
    stacks?.dropBefore(start + slide);
    if (this.#order.size > 0) this.#schedule(start + slide);
  }

  #cachedStacks(): Stacks | undefined {
    if (!fitInMemory(this.#slices, this.#context.state.capacity)) this.#shared.delete(null);
    return this.#shared.get(null);
  }

  /** The stacks as the window before this one left them, if they fit in memory. */
  #rebuildStacks(start: number): Stacks | undefined {
    if (!fitInMemory(this.#slices, this.#context.state.capacity)) return undefined;
    const stacks = new Stacks(this.#fold);
    for (const { key } of this.#order.rows()) stacks.addLane(key);
    for (const slice of this.#slicesIn(start))
      if (firstWindowAfter(slice - 1, this.#grid) < start) this.#admit(slice, stacks);
    this.#shared.set(null, stacks);
    return stacks;
  }

  /** Where all keys are too many to hold: one at a time, at the price of a read of each slice for each result. */
  *#readLanes(start: number): Iterable<Lane> {
    const slices = this.#slicesIn(start);
    for (const { key } of this.#order.rows()) {
      const stacks = new Stacks(this.#fold);
      const lane = stacks.addLane(key);
      for (const slice of slices) this.#pushRowOf(lane, slice, stacks);
      stacks.settle(this.#pivotOf(start));
      yield lane;
    }
  }

  /** Fires a key's closed windows from `first` to `last` again, the latest first as in Flink. */
  #refire(key: Key, first: number, last: number): void {
    if (first > last) return;
    const { size, slide } = this.#grid;
    const stacks = new Stacks(this.#fold);
    const lane = stacks.addLane(key);
    const results = [];
    // It starts with the windows before the first, which lets the lane fill as it would have.
    for (let start = firstWindowAfter(first - 1, this.#grid); start <= last; start += slide) {
      for (const slice of this.#slicesNewIn(start)) if (slice >= first) this.#pushRowOf(lane, slice, stacks);
      if (start < first) continue;
      stacks.settle(this.#pivotOf(start));
      results.push({ start, value: resultOf(lane, this.#fold) });
      stacks.dropBefore(start + slide);
    }
    for (const { start, value } of results.reverse()) {
      const window = { start, end: start + size };
      this.#plan.emit(this.#context, { key, window, value, timing: 'late' }, lastMillisecond(window));
    }
  }

  #pushRowOf(lane: Lane, slice: number, stacks: Stacks): void {
    const row = this.#slices.tables.get(slice)?.row(lane.key);
    if (row) stacks.push(slice, lane, row);
  }

  #admit(slice: number, stacks: Stacks | undefined): void {
    for (const row of this.#slices.tables.get(slice)?.rows() ?? []) {
      const lane = this.#enrol(row.key, stacks);
      if (lane) stacks?.push(slice, lane, row);
    }
  }

  /** Sees to it that the key fires. Returns its lane, if there are stacks. */
  #enrol(key: Key, stacks: Stacks | undefined): Lane | undefined {
    const lane = stacks?.lanes.get(keyId(key));
    if (lane) return lane;
    if (!this.#order.row(key)) this.#order.insert(key, null);
    return stacks?.addLane(key);
  }

  #schedule(start: number): void {
    this.#closes.set(start, this.#closeOf(start));
  }

  #scheduleExpiry(slice: number): void {
    this.#expiries.set(slice, expiryOf(this.#lastCloseOf(slice), this.#plan.lateness));
  }

  /** Those of a window that have events, in order. */
  #slicesIn(start: number): number[] {
    const all = [...this.#slices.tables.keys()];
    return all.filter((slice) => slice >= start && slice < start + this.#grid.size).sort((a, b) => a - b);
  }

  /** The one or two slices that are in this window but not in the one before. */
  #slicesNewIn(start: number): number[] {
    const { size, slide } = this.#grid;
    const end = start + size;
    if (size <= slide) return [start];
    return size % slide === 0 ? [end - slide] : [end - slide, end - (size % slide)];
  }

  /** The one multiple of the size within the window. */
  #pivotOf(start: number): number {
    return Math.ceil(start / this.#grid.size) * this.#grid.size;
  }

  #closeOf(start: number): number {
    return lastMillisecond({ start, end: start + this.#grid.size });
  }

  /** When the slice's last window closes. */
  #lastCloseOf(slice: number): number {
    return this.#closeOf(alignDown(slice, this.#grid.slide, this.#grid.offset));
  }
}
