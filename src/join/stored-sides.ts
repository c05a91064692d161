import type { Key } from '../common/keys.js';
import type { Context, Upgrade } from '../core/runtime/engine.js';
import type { Cell, Index, Row, Table, Tables, Timers } from '../state/backend.js';
import { isInHeap } from '../state/heap/packed-table.js';
import { indexOn } from '../state/indexes.js';
import { type Counts, countsIn, type Side, type Sides, type Waiting } from './waiting.js';

/** The waiting events of one side. Each is stored under a number that rises. */
interface Buffer<K extends Key> {
  readonly events: Table<number, Waiting<K>>;
  readonly byKey: Index<K, Row<number, Waiting<K>>>;
  /** Each key with events has one timer, for its oldest. */
  readonly timers: Timers<K>;
  readonly keep: number;
}

type OnExpire<K> = (side: Side, event: Waiting<K>, time: number) => void;

export function migrateSides(state: Tables, upgrade: Upgrade): void {
  for (const side of ['left', 'right']) {
    const events = state.table<number, Waiting<Key>>(side);
    events.map((event) => ({ ...event, value: upgrade(event.value, side, event.key) }));
  }
}

export class StoredSides<K extends Key> implements Sides<K> {
  readonly #onExpire: OnExpire<K>;
  readonly #left: Buffer<K>;
  readonly #right: Buffer<K>;
  readonly #counts: Cell<Counts>;

  constructor(context: Context<never>, keep: Record<Side, number>, onExpire: OnExpire<K>) {
    this.#onExpire = onExpire;
    this.#left = this.#open(context, 'left', keep.left);
    this.#right = this.#open(context, 'right', keep.right);
    this.#counts = countsIn(context.state);
    const events = this.#left.events.size + this.#right.events.size;
    if (isInHeap(context.state) || this.#counts.value.events !== events) this.#recount(events);
  }

  get keyCount(): number {
    return this.#counts.value.keys;
  }

  meet(side: Side, event: Waiting<K>, from: number, to: number): Waiting<K>[] {
    const { events, byKey } = side === 'left' ? this.#right : this.#left;
    const partners = byKey.range(event.key, from, to).map((row) => {
      if (!row.value.matched) {
        events.touch(row);
        row.value.matched = true;
      }
      return row.value;
    });
    event.matched = partners.length > 0;
    this.#add(side, event);
    return partners;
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

  #add(side: Side, event: Waiting<K>): void {
    const { key, timestamp } = event;
    const { events, timers, keep } = side === 'left' ? this.#left : this.#right;
    const others = side === 'left' ? this.#right : this.#left;
    const due = timers.get(key);
    const isNewKey = due === undefined && !event.matched && others.timers.get(key) === undefined;
    events.insert(this.#counts.value.next++, event);
    if (due === undefined || timestamp + keep < due) timers.set(key, timestamp + keep);
    this.#count(1, isNewKey ? 1 : 0);
  }

  #open(context: Context<never>, side: Side, keep: number): Buffer<K> {
    const events = context.state.table<number, Waiting<K>>(side);
    return {
      events,
      byKey: indexOn(
        events,
        'key',
        ({ key }) => key,
        ({ timestamp }) => timestamp,
      ),
      timers: context.timers(`${side} expiry`, 'event', (key: K, time) => this.#expire(side, key, time)),
      keep,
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
    this.#onExpire(side, oldest.value, time);
  }

  #count(events: number, keys: number): void {
    this.#counts.value.events += events;
    this.#counts.value.keys += keys;
    this.#counts.touch();
  }

  /**
   * Format 1 need not hold the counts, and a release without them leaves them stale, even if as many events have gone as
   * came. Such a release has only the heap, where reading all rows costs no more than indexing them.
   */
  #recount(events: number): void {
    const counts = this.#counts.value;
    let { next } = counts;
    let keys = 0;
    for (const _ of this.keys()) keys++;
    for (const side of [this.#left, this.#right])
      for (const { key } of side.events.rows()) next = Math.max(next, key + 1);
    if (counts.events === events && counts.keys === keys && counts.next === next) return;
    Object.assign(counts, { events, keys, next });
    this.#counts.touch();
  }
}
