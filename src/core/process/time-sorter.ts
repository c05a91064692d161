import { type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Table, Tables, Timers } from '../../state/backend.js';
import type { Context } from '../runtime/engine.js';
import { keyOfEvent } from './keyed-event.js';

/** The events that wait, by timestamp. */
export function waitingEvents<T>(state: Tables): Table<number, T[]> {
  return state.table('events', true);
}

/** Holds events until the watermark reaches them. They go before any timers of that time that are opened later. */
export class TimeSorter<T> {
  readonly #waiting: Table<number, T[]>;
  readonly #releases: Timers<number>;
  /** A row has the events of many keys, which no index can find. One scan serves until the rows next change. */
  #timesByKey: Map<KeyId, Set<number>> | undefined;

  constructor(context: Context<never>, onRelease: (event: T, timestamp: number) => void) {
    this.#waiting = waitingEvents(context.state);
    this.#releases = context.timers('releases', 'event', (timestamp: number) => {
      const events = this.#waiting.get(timestamp) ?? [];
      this.#waiting.delete(timestamp);
      this.#timesByKey = undefined;
      for (const event of events) onRelease(event, timestamp);
    });
  }

  add(event: T, timestamp: number): void {
    const row = this.#waiting.row(timestamp) ?? this.#waiting.insert(timestamp, []);
    if (row.value.push(event) === 1) this.#releases.set(timestamp, timestamp);
    this.#waiting.touch(row);
    this.#timesByKey = undefined;
  }

  /** Of the events that are `Keyed`. */
  *keys(): Iterable<Key> {
    for (const [key] of this.#keysAndTimes()) yield key;
  }

  forget(key: Key): void {
    const id = keyId(key);
    const hasKey = (event: T): boolean => {
      const other = keyOfEvent(event);
      return other !== undefined && keyId(other) === id;
    };
    this.#timesByKey ??= this.#findTimes();
    for (const timestamp of this.#timesByKey.get(id) ?? []) this.#dropAt(timestamp, hasKey);
    this.#timesByKey.delete(id);
  }

  dropEvents(test: (event: T) => boolean): void {
    for (const { key, value } of this.#waiting.rows()) if (value.some(test)) this.#dropAt(key, test);
  }

  #dropAt(timestamp: number, test: (event: T) => boolean): void {
    const kept = this.#waiting.get(timestamp)?.filter((event) => !test(event)) ?? [];
    if (kept.length > 0) return void this.#waiting.set(timestamp, kept);
    this.#waiting.delete(timestamp);
    this.#releases.delete(timestamp);
  }

  *#keysAndTimes(): Iterable<[key: Key, timestamp: number]> {
    for (const { key: timestamp, value: events } of this.#waiting.rows())
      for (const key of events.map(keyOfEvent)) if (key !== undefined) yield [key, timestamp];
  }

  #findTimes(): Map<KeyId, Set<number>> {
    const found = new Map<KeyId, Set<number>>();
    for (const [key, timestamp] of this.#keysAndTimes())
      found.set(keyId(key), (found.get(keyId(key)) ?? new Set<number>()).add(timestamp));
    return found;
  }
}
