import type { Alarm } from '../../common/clock.js';
import { invalidKey, isKey, type Key } from '../../common/keys.js';
import type { Timers } from '../../state/backend.js';
import { HeapTables } from '../../state/heap/tables.js';
import type { Context } from '../runtime/engine.js';
import { monotonicClock } from '../rxjs/stream.js';
import { quietSinceOf } from './silence.js';

export interface PartitionSettings<T> {
  partition: ((event: T) => unknown) | undefined;
  /** Those to wait for. */
  partitions: number | readonly Key[];
  /** After this much silence a partition holds nothing back. */
  patience: number;
}

const ignore = (): void => {};

/** Knows how far the slowest partition has got. */
export class Partitions<T> {
  readonly #context: Context<never>;
  readonly #settings: PartitionSettings<T>;
  /** Each one's newest timestamp, or `Infinity` while it is silent. Timers that never fire serve to keep them in order. */
  readonly #newest: Timers<Key>;
  /** When each that is not silent was last heard, on the monotonic clock. */
  readonly #heardAt: Timers<Key>;
  readonly #alarm: Alarm;
  /** Those that are still waited for, or how many there must be. */
  #listed: Key[] = [];
  #count = 0;

  /** `onSilence` is called when some may have stopped holding the others back. */
  constructor(context: Context<never>, settings: PartitionSettings<T>, onSilence: () => void) {
    this.#context = context;
    this.#settings = settings;
    this.#newest = context.state.timers('partitions', ignore, ignore);
    this.#heardAt = new HeapTables().timers<Key>('heard', (key) => this.#newest.set(key, Infinity), ignore);
    const now = context.now(monotonicClock);
    for (const key of this.keys()) this.#heardAt.set(key, now);
    this.#alarm = context.alarm(() => {
      this.#dropSilent();
      onSilence();
    }, monotonicClock);
    this.#waitForAll();
  }

  /** The least of their newest timestamps. `Infinity` if all are silent. */
  get slowest(): number {
    const listed = this.#listed;
    while (listed.length > 0 && this.#newest.get(listed.at(-1) as Key) !== undefined) listed.pop();
    const isWaiting = listed.length > 0 || this.#newest.size < this.#count;
    return isWaiting ? -Infinity : (this.#newest.next() ?? Infinity);
  }

  hear(event: T, timestamp: number): void {
    const { partition, patience } = this.#settings;
    const key = partition?.(event);
    if (!isKey(key)) throw invalidKey(`${this.#context.label}: partition`, key, event);
    const newest = this.#newest.get(key) ?? Infinity;
    if (newest === Infinity || timestamp > newest) this.#newest.set(key, timestamp);
    if (patience === Infinity) return;
    const now = this.#context.now(monotonicClock);
    this.#heardAt.set(key, now);
    if (this.#alarm.time === Infinity) this.#alarm.set(now + patience);
  }

  /** Event time starts again, and waits for the next event of each partition that is not silent. */
  rewind(): void {
    for (const key of this.keys()) if (this.#newest.get(key) !== Infinity) this.#newest.set(key, -Infinity);
  }

  keys(): Key[] {
    return Array.from(this.#context.state.table('partitions').rows(), ({ key }) => key);
  }

  /** It is waited for anew, since a partition may merely have the name of a user who is forgotten. */
  forget(key: Key): void {
    if (this.#newest.get(key) === undefined) return;
    this.#newest.delete(key);
    this.#heardAt.delete(key);
    this.#waitForAll();
  }

  #waitForAll(): void {
    const { partitions, patience } = this.#settings;
    if (typeof partitions === 'number') this.#count = partitions;
    else this.#listed = [...partitions];
    this.#alarm.set(this.#context.now(monotonicClock) + patience);
  }

  #dropSilent(): void {
    const { patience } = this.#settings;
    const now = this.#context.now(monotonicClock);
    // A partition's next event may be in the backlog.
    if (quietSinceOf(this.#context) > now) return this.#alarm.set(now + patience);
    this.#listed.length = this.#count = 0;
    let deadline;
    while ((deadline = (this.#heardAt.next() ?? Infinity) + patience) <= now) this.#heardAt.fireNext();
    this.#alarm.set(deadline);
  }
}
