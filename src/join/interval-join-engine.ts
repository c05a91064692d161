import type { Key, Keyed } from '../common/keys.js';
import type { Sided } from '../core/process/sides.js';
import type { Context, Engine, Upgrade } from '../core/runtime/engine.js';
import type { Cell, Index, Row, Table, Tables, Timers } from '../state/backend.js';
import { indexOn } from '../state/indexes.js';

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

/** The waiting events of one side. */
interface Buffer<K extends Key> {
  readonly events: Table<number, Waiting<K>>;
  readonly byKey: Index<K, Row<number, Waiting<K>>>;
  /** Each key with events has one timer, for its oldest. */
  readonly timers: Timers<K>;
  /** For how long after its timestamp an event can find a partner. */
  readonly keep: number;
}

/** Over both sides. `next` is above the number of every event. */
interface Counts {
  events: number;
  keys: number;
  next: number;
}

/** As in Flink's interval join, and unlike in its windows, an event on the watermark is still in time. */
const isBehind = (timestamp: number, watermark: number): boolean => timestamp < watermark;

export function migrateSides(state: Tables, upgrade: Upgrade): void {
  for (const side of ['left', 'right']) {
    const events = state.table<number, Waiting<Key>>(side);
    events.map((event) => ({ ...event, value: upgrade(event.value, side, event.key) }));
  }
}

export class IntervalJoinEngine<K extends Key, R> implements Engine<Sided<K, unknown, unknown>> {
  readonly #context: Context<Keyed<K, R>>;
  readonly #plan: JoinPlan<K, R>;
  readonly #left: Buffer<K>;
  readonly #right: Buffer<K>;
  readonly #counts: Cell<Counts>;

  constructor(context: Context<Keyed<K, R>>, plan: JoinPlan<K, R>) {
    this.#context = context;
    this.#plan = plan;
    this.#left = this.#open('left', plan.upper);
    this.#right = this.#open('right', -plan.lower);
    this.#counts = context.state.cell('counts', { events: 0, keys: 0, next: 0 });
    if (this.#counts.value.events !== this.#left.events.size + this.#right.events.size) this.#recount();
  }

  element({ key, value, side }: Sided<K, unknown, unknown>, timestamp: number): void {
    const { lower, upper, onLate } = this.#plan;
    if (isBehind(timestamp, this.#context.watermark))
      return this.#context.late({ key, value }, onLate && ((event) => onLate(event, side)));

    const isLeft = side === 'left';
    const others = isLeft ? this.#right : this.#left;
    const partners = isLeft
      ? others.byKey.range(key, timestamp + lower, timestamp + upper)
      : others.byKey.range(key, timestamp - upper, timestamp - lower);
    const event = { key, value, timestamp, matched: partners.length > 0 };
    for (const row of partners) {
      const partner = row.value;
      if (!partner.matched) others.events.touch(row);
      partner.matched = true;
      this.#emit(side, event, partner.value, Math.max(timestamp, partner.timestamp));
    }

    const { events, timers, keep } = isLeft ? this.#left : this.#right;
    const due = timers.get(key);
    const isNewKey = due === undefined && !event.matched && others.timers.get(key) === undefined;
    events.insert(this.#counts.value.next++, event);
    if (due === undefined || timestamp + keep < due) timers.set(key, timestamp + keep);
    this.#count(1, isNewKey ? 1 : 0);
  }

  countKeys(): number {
    return this.#counts.value.keys;
  }

  *keys(): Iterable<K> {
    yield* this.#left.byKey.keys();
    for (const key of this.#right.byKey.keys()) if (this.#left.byKey.count(key) === 0) yield key;
  }

  forget(key: K): void {
    let forgotten = 0;
    for (const { events, byKey, timers } of [this.#left, this.#right]) {
      forgotten += byKey.count(key);
      for (const row of byKey.range(key)) events.delete(row.key);
      timers.delete(key);
    }
    if (forgotten > 0) this.#count(-forgotten, -1);
  }

  #open(side: Side, reach: number): Buffer<K> {
    const events = this.#context.state.table<number, Waiting<K>>(side);
    return {
      events,
      byKey: indexOn(
        events,
        'key',
        ({ key }) => key,
        ({ timestamp }) => timestamp,
      ),
      timers: this.#context.timers(`${side} expiry`, 'event', (key: K, time) =>
        this.#expire(side, key, time),
      ),
      keep: Math.max(reach, 0),
    };
  }

  #expire(side: Side, key: K, time: number): void {
    const { events, byKey, timers, keep } = side === 'left' ? this.#left : this.#right;
    const others = side === 'left' ? this.#right : this.#left;
    const oldest = byKey.first(key) as Row<number, Waiting<K>>;
    events.delete(oldest.key);
    const next = byKey.first(key);
    if (next) timers.set(key, next.value.timestamp + keep);
    this.#count(-1, next || others.timers.get(key) !== undefined ? 0 : -1);
    // Its own timestamp is behind the watermark by now, and would make the result late downstream.
    if (this.#plan.isOuter[side] && !oldest.value.matched) this.#emit(side, oldest.value, undefined, time);
  }

  #emit(side: Side, { key, value }: Waiting<K>, partner: unknown, timestamp: number): void {
    const { join } = this.#plan;
    const joined = side === 'left' ? join(value, partner) : join(partner, value);
    this.#context.out.element({ key, value: joined }, timestamp);
  }

  #count(events: number, keys: number): void {
    this.#counts.value.events += events;
    this.#counts.value.keys += keys;
    this.#counts.touch();
  }

  /** Format 1 need not hold the counts. State without them is read through, once. */
  #recount(): void {
    const counts = Object.assign(this.#counts.value, { events: 0, keys: 0 });
    for (const _ of this.keys()) counts.keys++;
    for (const { events } of [this.#left, this.#right]) {
      for (const { key } of events.rows()) counts.next = Math.max(counts.next, key + 1);
      this.#count(events.size, 0);
    }
  }
}
