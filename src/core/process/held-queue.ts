import type { Key } from '../../common/keys.js';
import type { Index, Row, Table } from '../../state/backend.js';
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
  readonly #isEvent: Index<boolean, unknown>;
  /** Built when a key is first forgotten. A key is in an array here, so that an empty one can stand for none. */
  #byKey: Index<Key[], Row<number, Held<T>>> | undefined;

  constructor(table: Table<number, Held<T>>) {
    const [oldest] = table.rows();
    this.head = oldest?.key ?? 0;
    this.#table = table;
    this.#isEvent = table.index('event', (held) => 'event' in held);
  }

  /** The position after the newest row. */
  get end(): number {
    return this.head + this.#table.size;
  }

  get eventCount(): number {
    return this.#isEvent.count(true);
  }

  at(position: number): Held<T> | undefined {
    return this.#table.get(position);
  }

  push(held: Held<T>): void {
    this.#table.insert(this.end, held);
  }

  /** Between two events only the latest watermark and the latest idleness matter, so signals do not pile up. */
  pushSignal(signal: Signal): void {
    let { watermark, idle }: { watermark?: number; idle?: boolean } = signal;
    for (let last; (last = this.at(this.end - 1)) && !('event' in last); this.#table.delete(this.end - 1)) {
      if ('idle' in last) idle ??= last.idle;
      // The fall from a watermark that had run ahead is how the operators after this one learn of it.
      else if (last.watermark > (watermark ??= last.watermark)) break;
    }
    if (watermark !== undefined) this.push({ watermark });
    if (idle !== undefined) this.push({ idle });
  }

  shift(): void {
    this.#table.delete(this.head++);
  }

  *keys(): Iterable<Key> {
    for (const { value } of this.#table.rows()) {
      const key = keyOf(value);
      if (key !== undefined) yield key;
    }
  }

  /** Takes a key's events out, and returns their positions. */
  forget(key: Key): number[] {
    this.#byKey ??= this.#table.index('key', (held) => [keyOf(held)].filter((each) => each !== undefined));
    return this.#byKey.range([key]).map((row) => {
      // This fills the gap and says nothing new, since the input was not idle when the event came.
      this.#table.update(row, { idle: false });
      this.#table.move(row);
      return row.key;
    });
  }
}
