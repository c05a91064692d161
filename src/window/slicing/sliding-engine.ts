import { type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Context, Engine } from '../../core/runtime/engine.js';
import type { Row, Table, Timers } from '../../state/backend.js';
import type { TimeWindow } from '../assigners/assigner.js';
import { alignDown } from '../assigners/tumbling.js';
import { checkFinite, type KeyedEvent, type MergingFold, type Plan } from '../plan.js';
import { Slices } from './slices.js';
import { type Lane, Stacks } from './stacks.js';

interface Grid {
  readonly size: number;
  readonly slide: number;
  readonly offset: number;
}

/**
 * Sliding windows under the default trigger. Time is cut into slices wherever a window starts or ends, and an event
 * updates only its slice. When a slice's first window closes, its rows go on the stacks, which give the results.
 * Windows and slices are known by their starts.
 */
export class SlidingEngine implements Engine<KeyedEvent> {
  readonly countKeys: () => number;
  readonly #context: Context<unknown>;
  readonly #plan: Plan<TimeWindow>;
  readonly #grid: Grid;
  readonly #slices: Slices;
  readonly #stacks: Stacks;
  /** For the keys that have a row in a slice whose first window has closed, and whose last has not. */
  readonly #lanes = new Map<KeyId, Lane>();
  /** The keys of the lanes, stored only so that a restore keeps the order of their results. */
  readonly #order: Table<Key, null>;
  readonly #closes: Timers<number>;
  readonly #expiries: Timers<number>;

  constructor(context: Context<unknown>, plan: Plan<TimeWindow>, grid: Grid) {
    this.#context = context;
    this.#plan = plan;
    this.#grid = grid;
    this.#slices = new Slices(context, plan.fold);
    this.#stacks = new Stacks(plan.fold as MergingFold);
    this.countKeys = this.#slices.countKeys;
    this.#order = context.state.table('order');
    // Opened first, so that a window fires before its oldest slice expires.
    this.#closes = context.timers<number>('closes', 'event', (start) => this.#close(start));
    this.#expiries = context.timers<number>('expiries', 'event', (slice, time) => {
      // The allowed lateness may have been raised since the timer was stored.
      if (time < this.#expiryOf(slice)) this.#expiries.set(slice, this.#expiryOf(slice));
      else this.#slices.drop(slice);
    });

    for (const { key } of this.#order.rows()) this.#laneOf(key);
    const open = this.#firstWindowAfter(context.watermark);
    for (const slice of [...this.#slices.tables.keys()].sort((a, b) => a - b))
      if (slice >= open && this.#firstWindowAfter(slice - 1) < open) this.#admit(slice);
  }

  element(event: KeyedEvent, timestamp: number): void {
    const { size, slide, offset } = this.#grid;
    const { watermark } = this.#context;
    const last = alignDown(timestamp, slide, offset);
    const cut = last + (size % slide);
    const slice = timestamp < cut ? last : cut;
    // Ahead of the watermark, all of the event's windows are open.
    const table = timestamp > watermark && this.#slices.tables.get(slice);
    if (table) this.#slices.add(table, event, timestamp);
    else this.#addWithCare(event, timestamp, slice, last);
  }

  /** `last` is the event's last window, if it is in any. */
  #addWithCare(event: KeyedEvent, timestamp: number, slice: number, last: number): void {
    const { size } = this.#grid;
    const { lateness, onLate } = this.#plan;
    const context = this.#context;
    const { watermark } = context;
    checkFinite(context.label, event.value, timestamp);
    const isBetweenWindows = timestamp >= last + size;
    if ((isBetweenWindows ? timestamp + lateness : this.#expiryOf(slice)) <= watermark)
      return context.late(event, onLate);
    if (isBetweenWindows) return;

    const table = this.#slices.create(slice);
    const { size: rowsBefore } = table;
    const row = this.#slices.add(table, event, timestamp);
    if (rowsBefore === 0) this.#expiries.set(slice, this.#expiryOf(slice));
    const first = this.#firstWindowAfter(timestamp - 1);
    const open = this.#firstWindowAfter(watermark);
    if (open <= last) this.#schedule(Math.max(first, open));
    if (open <= first) return;
    if (open <= last) {
      const lane = this.#laneOf(event.key);
      if (table.size > rowsBefore) this.#stacks.push(slice, lane, row);
      this.#stacks.invalidate(slice, lane);
    }
    const unexpired = lateness < Infinity ? this.#firstWindowAfter(watermark - lateness) : first;
    this.#refire(event.key, Math.max(first, unexpired), Math.min(last, open - this.#grid.slide));
  }

  #close(start: number): void {
    const { size, slide } = this.#grid;
    const window = { start, end: start + size };
    for (const slice of this.#slicesNewIn(start)) this.#admit(slice);
    this.#stacks.settle(this.#pivotOf(start), this.#lanes.values());
    for (const lane of this.#lanes.values()) {
      const { key } = lane;
      const value = this.#stacks.result(lane);
      this.#plan.emit(this.#context, { key, window, value, timing: 'onTime' }, window.end - 1);
      if (lane.newest >= start + slide) continue;
      this.#lanes.delete(keyId(key));
      this.#order.delete(key);
    }
    this.#stacks.dropBefore(start + slide);
    if (this.#lanes.size > 0) this.#schedule(start + slide);
  }

  /** Fires a key's closed windows from `first` to `last` again, the latest first as in Flink. */
  #refire(key: Key, first: number, last: number): void {
    if (first > last) return;
    const { size, slide } = this.#grid;
    const stacks = new Stacks(this.#plan.fold as MergingFold);
    const lane = stacks.newLane(key);
    const results = [];
    // It starts with the windows before the first, which lets the lane fill as it would have.
    for (let start = this.#firstWindowAfter(first - 1); start <= last; start += slide) {
      for (const slice of this.#slicesNewIn(start)) {
        const row = slice >= first && this.#slices.tables.get(slice)?.row(key);
        if (row) stacks.push(slice, lane, row);
      }
      if (start < first) continue;
      stacks.settle(this.#pivotOf(start), [lane]);
      results.push({ start, value: stacks.result(lane) });
      stacks.dropBefore(start + slide);
    }
    for (const { start, value } of results.reverse()) {
      const window = { start, end: start + size };
      this.#plan.emit(this.#context, { key, window, value, timing: 'late' }, window.end - 1);
    }
  }

  #admit(slice: number): void {
    const rows: Iterable<Row<Key, unknown>> = this.#slices.tables.get(slice)?.rows() ?? [];
    for (const row of rows) this.#stacks.push(slice, this.#laneOf(row.key), row);
  }

  #laneOf(key: Key): Lane {
    let lane = this.#lanes.get(keyId(key));
    if (lane) return lane;
    this.#lanes.set(keyId(key), (lane = this.#stacks.newLane(key)));
    if (!this.#order.row(key)) this.#order.insert(key, null);
    return lane;
  }

  #schedule(start: number): void {
    this.#closes.set(start, start + this.#grid.size - 1);
  }

  /** The one or two slices that are in this window but not in the one before. */
  #slicesNewIn(start: number): number[] {
    const { size, slide } = this.#grid;
    const end = start + size;
    if (size <= slide) return [start];
    return size % slide === 0 ? [end - slide] : [end - slide, end - (size % slide)];
  }

  /** The first window that is still open at this watermark. */
  #firstWindowAfter(watermark: number): number {
    const { size, slide, offset } = this.#grid;
    return alignDown(watermark + 1 - size, slide, offset) + slide;
  }

  /** The one multiple of the size within the window. */
  #pivotOf(start: number): number {
    return Math.ceil(start / this.#grid.size) * this.#grid.size;
  }

  /** When the slice's last window expires. */
  #expiryOf(slice: number): number {
    const { size, slide, offset } = this.#grid;
    return alignDown(slice, slide, offset) + size - 1 + this.#plan.lateness;
  }
}
