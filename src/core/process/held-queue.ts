import type { Key } from '../../common/keys.js';
import type { Cell, Index, Row, Table, Tables } from '../../state/backend.js';
import { indexOn } from '../../state/indexes.js';
import { keyOfEvent } from './keyed-event.js';

export type Signal = { watermark: number } | { idle: boolean };

/** `merged` is a session's past. */
export type HeldEvent<T> = { event: T; timestamp: number; merged?: readonly object[] };

export type Held<T> = HeldEvent<T> | Signal;

const keyOf = (held: Held<unknown>): Key | undefined =>
  'event' in held ? keyOfEvent(held.event) : undefined;

/** What has come into `mapAsync` and not yet gone out. Each row is under its position, and there are no gaps. */
export class HeldQueue<T> {
  /** The position of the oldest row. */
  head: number;
  readonly #table: Table<number, Held<T>>;
  /** How many of the rows from `head` to `end` are events. A program that kept no count may have changed them since. */
  readonly #count: Cell<{ head: number; end: number; events: number }>;
  /** Built when a key is first forgotten. A key is in an array here, so that an empty one can stand for none. */
  #byKey: Index<Key[], Row<number, Held<T>>> | undefined;

  constructor(state: Tables) {
    const table = state.table<number, Held<T>>('held');
    const [oldest] = table.rows();
    this.head = oldest?.key ?? 0;
    this.#table = table;
    this.#count = state.cell('count', { head: 0, end: 0, events: 0 });
    const { head, end, events } = this.#count.value;
    if (head === this.head && end === this.end) return;
    let found = 0;
    for (const { value } of table.rows()) if ('event' in value) found++;
    this.#changed(found - events);
  }

  /** The position after the newest row. */
  get end(): number {
    return this.head + this.#table.size;
  }

  get eventCount(): number {
    return this.#count.value.events;
  }

  at(position: number): Held<T> | undefined {
    return this.#table.get(position);
  }

  pushEvent(held: HeldEvent<T>): void {
    this.#table.insert(this.end, held);
    this.#changed(1);
  }

  /** Between two events only the latest watermark and the latest idleness matter, so signals do not pile up. */
  pushSignal(signal: Signal): void {
    let { watermark, idle }: { watermark?: number; idle?: boolean } = signal;
    for (let last; (last = this.at(this.end - 1)) && !('event' in last); this.#table.delete(this.end - 1)) {
      if ('idle' in last) idle ??= last.idle;
      // The fall from a watermark that had run ahead is how the operators after this one learn of it.
      else if (last.watermark > (watermark ??= last.watermark)) break;
    }
    if (watermark !== undefined) this.#table.insert(this.end, { watermark });
    if (idle !== undefined) this.#table.insert(this.end, { idle });
    this.#changed(0);
  }

  shift(isEvent: boolean): void {
    this.#table.delete(this.head++);
    this.#changed(isEvent ? -1 : 0);
  }

  *keys(): Iterable<Key> {
    for (const { value } of this.#table.rows()) {
      const key = keyOf(value);
      if (key !== undefined) yield key;
    }
  }

  /** Takes a key's events out, and returns their positions. */
  forget(key: Key): number[] {
    this.#byKey ??= indexOn(this.#table, 'key', (held) => [keyOf(held)].filter((each) => each !== undefined));
    return this.#byKey.range([key]).map((row) => this.#takeOut(row));
  }

  /** The same for the events that pass a test. */
  dropEvents(test: (event: T) => boolean): number[] {
    const rows = [...this.#table.rows()].filter(({ value }) => 'event' in value && test(value.event));
    return rows.map((row) => this.#takeOut(row));
  }

  #takeOut(row: Row<number, Held<T>>): number {
    // This fills the gap and says nothing new, since the input was not idle when the event came.
    this.#table.update(row, { idle: false });
    this.#table.move(row);
    this.#changed(-1);
    return row.key;
  }

  #changed(events: number): void {
    const count = this.#count.value;
    count.head = this.head;
    count.end = this.end;
    count.events += events;
    this.#count.touch();
  }
}
