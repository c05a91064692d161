import { type Key, type Keyed, type KeyId, keyId } from '../common/keys.js';
import type { Sided } from '../core/process/sides.js';
import { type Moment, Timeline } from '../core/process/timeline.js';
import type { Context, Engine, Upgrade } from '../core/runtime/engine.js';
import type { Row, Table, Tables, Timers } from '../state/backend.js';

type Side = 'left' | 'right';

export interface JoinPlan<K, R> {
  /** Both bounds are inclusive. */
  readonly lower: number;
  readonly upper: number;
  readonly isOuter: Record<Side, boolean>;
  readonly join: (left: unknown, right: unknown) => R;
  readonly onLate: ((event: Keyed<K, unknown>, side: Side) => void) | undefined;
}

/** An event that may yet find a partner. It is stored in its side's table, under a number that rises. */
interface Waiting<K> extends Keyed<K, unknown> {
  readonly timestamp: number;
  matched: boolean;
}

interface Indexed<K> extends Moment {
  readonly row: Row<number, Waiting<K>>;
}

export function migrateSides(state: Tables, upgrade: Upgrade): void {
  for (const side of ['left', 'right']) {
    const events = state.table<number, Waiting<Key>>(side);
    events.map((event) => ({ ...event, value: upgrade(event.value, side, event.key) }));
  }
}

export class IntervalJoinEngine<K extends Key, R> implements Engine<Sided<K, unknown, unknown>> {
  readonly #context: Context<Keyed<K, R>>;
  readonly #plan: JoinPlan<K, R>;
  readonly #buffers: Record<Side, SideBuffer<K>>;
  #keys = 0;

  constructor(context: Context<Keyed<K, R>>, plan: JoinPlan<K, R>) {
    const open = (side: Side, reach: number): SideBuffer<K> =>
      new SideBuffer(context, side, Math.max(reach, 0), (event, time) => this.#expire(side, event, time));
    this.#context = context;
    this.#plan = plan;
    this.#buffers = { left: open('left', plan.upper), right: open('right', -plan.lower) };
    this.#keys = new Set([...this.#buffers.left.byKey.keys(), ...this.#buffers.right.byKey.keys()]).size;
  }

  element({ key, value, side }: Sided<K, unknown, unknown>, timestamp: number): void {
    const { lower, upper, onLate } = this.#plan;
    if (timestamp < this.#context.watermark)
      return this.#context.late({ key, value }, onLate && ((event) => onLate(event, side)));

    const { left, right } = this.#buffers;
    const event = { key, value, timestamp, matched: false };
    const pair = (partner: Waiting<K>): void => {
      event.matched = true;
      this.#emit(side, event, partner.value, Math.max(timestamp, partner.timestamp));
    };
    if (side === 'left') right.match(key, timestamp + lower, timestamp + upper, pair);
    else left.match(key, timestamp - upper, timestamp - lower, pair);
    if (!this.#holds(key)) this.#keys++;
    this.#buffers[side].add(event);
  }

  countKeys(): number {
    return this.#keys;
  }

  #expire(side: Side, event: Waiting<K>, time: number): void {
    if (!this.#holds(event.key)) this.#keys--;
    // Its own timestamp is behind the watermark by now, and would make the result late downstream.
    if (this.#plan.isOuter[side] && !event.matched) this.#emit(side, event, undefined, time);
  }

  #emit(side: Side, { key, value }: Waiting<K>, partner: unknown, timestamp: number): void {
    const { join } = this.#plan;
    const joined = side === 'left' ? join(value, partner) : join(partner, value);
    this.#context.out.element({ key, value: joined }, timestamp);
  }

  #holds(key: K): boolean {
    const id = keyId(key);
    return this.#buffers.left.byKey.has(id) || this.#buffers.right.byKey.has(id);
  }
}

/** The waiting events of one side. Each key has one timer, for its oldest. */
class SideBuffer<K extends Key> {
  readonly byKey = new Map<KeyId, Timeline<Indexed<K>>>();
  readonly #table: Table<number, Waiting<K>>;
  readonly #timers: Timers<K>;
  readonly #keep: number;
  readonly #onExpire: (event: Waiting<K>, time: number) => void;
  #next = 0;

  constructor(
    context: Context<never>,
    side: Side,
    keep: number,
    onExpire: (event: Waiting<K>, time: number) => void,
  ) {
    this.#table = context.state.table(side);
    this.#timers = context.timers(`${side} expiry`, 'event', (key: K, time) => this.#expire(key, time));
    this.#keep = keep;
    this.#onExpire = onExpire;
    for (const row of this.#table.rows()) this.#index(row);
  }

  add(event: Waiting<K>): void {
    const indexed = this.#index(this.#table.insert(this.#next, event));
    if (this.byKey.get(keyId(event.key))?.first === indexed)
      this.#timers.set(event.key, event.timestamp + this.#keep);
  }

  /** Marks a key's events from `from` to `to` as matched, and visits them in order of time. */
  match(key: K, from: number, to: number, visit: (event: Waiting<K>) => void): void {
    this.byKey.get(keyId(key))?.forEachBetween(from, to, ({ row }) => {
      if (!row.value.matched) this.#table.touch(row);
      row.value.matched = true;
      visit(row.value);
    });
  }

  #index(row: Row<number, Waiting<K>>): Indexed<K> {
    const id = keyId(row.value.key);
    const indexed = { row, time: row.value.timestamp, order: row.key };
    let timeline = this.byKey.get(id);
    if (!timeline) this.byKey.set(id, (timeline = new Timeline()));
    timeline.add(indexed);
    this.#next = row.key + 1;
    return indexed;
  }

  #expire(key: K, time: number): void {
    const timeline = this.byKey.get(keyId(key));
    const oldest = timeline?.first;
    if (!oldest) return;
    timeline.delete(oldest);
    this.#table.delete(oldest.row.key);
    if (timeline.first) this.#timers.set(key, timeline.first.time + this.#keep);
    else this.byKey.delete(keyId(key));
    this.#onExpire(oldest.row.value, time);
  }
}
