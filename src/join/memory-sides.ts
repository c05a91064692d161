import { KeyMap } from '../common/key-map.js';
import { type Key, type KeyId, keyId } from '../common/keys.js';
import { Sweeper } from '../core/process/sweeper.js';
import type { Context } from '../core/runtime/engine.js';
import type { Partner, Side, Sides, Waiting } from './waiting.js';

/** Up to this many events of a key are searched and moved one by one. */
const FEW = 128;

/** An event takes three slots of a list: its timestamp, side and value. An object for each would outlive the young generation. */
const SLOTS = 3;

/** One key's events of both sides. */
interface Line {
  readonly key: KeyId;
  /** In order of time. Unset once they have been too many, and are in the tables. */
  slots: unknown[] | undefined;
  newest: number;
  /** The watermark by which it was last cleared of expired events. */
  clearedAt: number;
}

/**
 * For an inner join whose state is never stored. Nothing is emitted when an event expires, so it needs no row and no
 * timer: it goes when its key is next used, or swept.
 */
export class MemorySides<K extends Key> implements Sides<K> {
  readonly #context: Context<never>;
  readonly #keep: Record<Side, number>;
  readonly #longest: number;
  readonly #tables: Sides<K>;
  readonly #lines = new KeyMap<Line>();
  readonly #sweeper: Sweeper<Line>;

  constructor(context: Context<never>, keep: Record<Side, number>, tables: Sides<K>) {
    this.#context = context;
    this.#keep = keep;
    this.#longest = Math.max(keep.left, keep.right);
    this.#tables = tables;
    this.#sweeper = new Sweeper(context, 'sweeps', this.#longest, (line) => this.#sweep(line));
  }

  match(side: Side, key: K, from: number, to: number): readonly Partner[] {
    const line = this.#lines.get(keyId(key));
    if (!line) return [];
    const { slots } = line;
    if (!slots) return this.#tables.match(side, key, from, to);
    this.#clear(line);
    const partners: Partner[] = [];
    for (let at = 0; at < slots.length; at += SLOTS) {
      const timestamp = slots[at] as number;
      if (timestamp >= from && timestamp <= to && slots[at + 1] === side)
        partners.push({ value: slots[at + 2], timestamp });
    }
    return partners;
  }

  add(side: Side, event: Waiting<K>): void {
    const { value, timestamp } = event;
    const key = keyId(event.key);
    let line = this.#lines.get(key);
    if (!line) {
      line = { key, slots: [timestamp, side, value], newest: timestamp, clearedAt: this.#context.watermark };
      this.#lines.set(key, line);
      return this.#sweeper.add(line, timestamp + this.#longest);
    }
    line.newest = Math.max(line.newest, timestamp);
    const { slots } = line;
    if (!slots) return this.#tables.add(side, event);
    let at = slots.length;
    while (at > 0 && (slots[at - SLOTS] as number) > timestamp) at -= SLOTS;
    if (at === slots.length) slots.push(timestamp, side, value);
    else slots.splice(at, 0, timestamp, side, value);
    if (slots.length > FEW * SLOTS) this.#spill(event.key, line, slots);
  }

  /** Before the watermark falls, which would bring expired events back to life. */
  clearAll(): void {
    for (const line of this.#lines.values()) this.#clear(line);
  }

  #clear(line: Line): void {
    const { watermark } = this.#context;
    const { slots } = line;
    // An event that came on the watermark stays until that rises, as it would with a timer.
    if (!slots || line.clearedAt === watermark) return;
    line.clearedAt = watermark;
    const { left, right } = this.#keep;
    let kept = 0;
    for (let at = 0; at < slots.length; at += SLOTS) {
      if ((slots[at] as number) + (slots[at + 1] === 'left' ? left : right) <= watermark) continue;
      for (let slot = 0; slot < SLOTS; slot++) slots[kept++] = slots[at + slot];
    }
    while (slots.length > kept) slots.pop();
  }

  #spill(key: K, line: Line, slots: unknown[]): void {
    line.slots = undefined;
    for (let at = 0; at < slots.length; at += SLOTS) {
      const [timestamp, side, value] = slots.slice(at, at + SLOTS) as [number, Side, unknown];
      this.#tables.add(side, { key, value, timestamp, matched: false });
    }
  }

  #sweep(line: Line): void {
    const due = line.newest + this.#longest;
    if (due <= this.#context.watermark) this.#lines.delete(line.key);
    else this.#sweeper.add(line, due);
  }
}
