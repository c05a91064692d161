import { Backoff } from '../../common/backoff.js';
import type { Alarm } from '../../common/clock.js';
import { show, TidemarkError } from '../../common/errors.js';
import { invalidKey, isKey, type Key, type Keyed, spell } from '../../common/keys.js';
import { check } from '../../common/options.js';
import { randomId } from '../../common/random-id.js';
import { type Held, HeldQueue, type Signal } from '../../core/process/held-queue.js';
import type { Signals } from '../../core/runtime/channel.js';
import type { Context, Engine, Migration } from '../../core/runtime/engine.js';
import { linger } from '../../core/runtime/job-link.js';
import type { JobLink } from '../../core/runtime/job-link.js';
import { monotonicClock } from '../../core/rxjs/stream.js';
import type { Cell } from '../../state/backend.js';
import { admission } from '../admission.js';
import type { Lane } from '../lanes.js';
import type { TrailingResult } from '../trailing-engine.js';
import type { BucketEvent, Buckets, BucketTotal } from './buckets.js';
import type { Counters } from './counters.js';

interface Settings<K, T> {
  readonly buckets: Buckets;
  readonly counters: Counters<T>;
  readonly lanes: readonly Lane<T>[];
  /** Begins each key, to keep them apart from those of other operators on the same server. */
  readonly prefix: string;
  readonly identify: ((event: T) => Key) | undefined;
  readonly onLate: ((event: Keyed<K, T>) => void) | undefined;
}

/** An event that waits for its answer, with the watermark that it met. */
interface Arrival<K, T> extends Keyed<K, T> {
  readonly id: string;
  readonly watermark: number;
}

/** Few enough that one call holds up a server's other clients for only milliseconds. */
const MAX_BATCH = 500;
const MAX_WAITING = 1_000_000;

export const migrateArrivals: Migration = (state, upgrade) =>
  state.table<number, Held<Arrival<Key, unknown>>>('held').map((held) => {
    if (!('event' in held)) return held;
    return { ...held, event: { ...held.event, value: upgrade(held.event.value, 'event', held.event.key) } };
  });

/**
 * Stores only the events without an answer, and the signals behind them. They go to the buckets in batches, one call
 * at a time, so that no failure can make an event overtake another.
 */
export class SharedEngine<K extends Key, T, V> implements Engine<Keyed<K, T>> {
  readonly signals: Signals = {
    watermark: (watermark) => this.#signal({ watermark }),
    idle: (idle) => this.#signal({ idle }),
    end: (flush) => {
      this.#end = { flush, stopLingering: linger(this.#context.lineage) };
      this.#proceed();
    },
  };
  readonly #context: Context<TrailingResult<K, T, V>>;
  readonly #job: JobLink | undefined;
  readonly #settings: Settings<K, T>;
  readonly #admits: (event: Keyed<K, T>, timestamp: number) => boolean;
  readonly #queue: HeldQueue<Arrival<K, T>>;
  readonly #sent: Cell<{ watermark: number; idle: boolean }>;
  readonly #backoff = new Backoff(50, 2000);
  readonly #retry: Alarm;
  /** Without `identify`, an event is named by this and a number, which makes our own retries safe. */
  readonly #sender = randomId();
  #unnamed = 0;
  /** Whether a key has been forgotten since the call began, so that positions may have gone to other events. */
  #isOutdated = false;
  /** Whether a call is under way, or is due. */
  #isCalling = false;
  #end: { flush: boolean; stopLingering: (() => void) | undefined } | undefined;

  constructor(context: Context<TrailingResult<K, T, V>>, job: JobLink | undefined, settings: Settings<K, T>) {
    this.#context = context;
    this.#job = job;
    this.#settings = settings;
    this.#admits = admission(context, settings.lanes, settings.onLate);
    this.#queue = new HeldQueue(context.state);
    this.#sent = context.state.cell('sent', { watermark: -Infinity, idle: false });
    this.#retry = context.alarm(() => this.#call(), monotonicClock);
  }

  get sent(): { watermark: number; idle: boolean } {
    return this.#sent.value;
  }

  start(): void {
    // A flush that was waiting for answers is stored only as the input's watermark.
    if (this.#context.watermark === Infinity) this.#signal({ watermark: Infinity });
    this.#proceed();
  }

  element(event: Keyed<K, T>, timestamp: number): void {
    if (!this.#admits(event, timestamp)) return;
    const { label, watermark } = this.#context;
    if (this.#queue.eventCount >= MAX_WAITING) {
      const problem = `${MAX_WAITING} events are waiting for ${this.#settings.buckets.location}.`;
      throw new TidemarkError(
        'LIMIT_REACHED',
        `${label}: ${problem} Read them with job.replayable, which waits.`,
      );
    }
    const { key, value } = event;
    // A selector that throws must do so in the event's own turn, before the event is stored.
    this.#settings.counters.check(value);
    this.#queue.pushEvent({ event: { key, value, id: this.#idOf(value), watermark }, timestamp });
    this.#proceed();
  }

  isBusy(): boolean {
    return this.#queue.eventCount >= 2 * MAX_BATCH;
  }

  pending(): () => boolean {
    const { end } = this.#queue;
    return () => this.#queue.head < Math.min(end, this.#queue.end);
  }

  keys(): Iterable<Key> {
    return this.#queue.keys();
  }

  forget(key: Key): void {
    if (this.#queue.forget(key).length > 0) this.#isOutdated = true;
  }

  close(): void {
    this.#end?.stopLingering?.();
    this.#recovered();
  }

  #idOf(event: T): string {
    const { identify } = this.#settings;
    if (!identify) return `${this.#sender} ${this.#unnamed++}`;
    const id = identify(event);
    if (isKey(id)) return spell(id);
    throw invalidKey(`${this.#context.label}: identify`, id, event);
  }

  #signal(signal: Signal): void {
    if (this.#queue.head === this.#queue.end) this.#send(signal);
    else this.#queue.pushSignal(signal);
  }

  #send(signal: Signal): void {
    Object.assign(this.#sent.value, signal);
    this.#sent.touch();
    if ('idle' in signal) this.#context.out.idle(signal.idle);
    else this.#context.out.watermark(signal.watermark);
  }

  #proceed(): void {
    if (this.#isCalling) return;
    if (this.#queue.head < this.#queue.end) {
      this.#isCalling = true;
      // The other events of this tick join the first.
      queueMicrotask(() => this.#context.turn(() => this.#call()));
    } else if (this.#end) this.#context.end(this.#end.flush);
  }

  #call(): void {
    const { buckets, counters, prefix } = this.#settings;
    this.#isOutdated = false;
    const batch: BucketEvent[] = [];
    const positions: number[] = [];
    // It stops at the last event: the signals after that may be merged, and leave their positions to new events.
    let end = this.#queue.head;
    for (let at = end; at < this.#queue.end && batch.length < MAX_BATCH; at++) {
      const held = this.#queue.at(at);
      if (!held || !('event' in held)) continue;
      end = at + 1;
      const { key, value, id, watermark } = held.event;
      const increments = counters.incrementsOf(value, held.timestamp, watermark);
      // An event that has waited through a release may be late for all its metrics.
      if (increments.length === 0) continue;
      batch.push({ key: prefix + spell(key), id, increments });
      positions.push(at);
    }
    new Promise<BucketTotal[][]>((resolve) => resolve(buckets.add(batch))).then(
      (answers) => this.#context.turn(() => this.#answered(positions, answers, end)),
      (error: unknown) => this.#context.turn(() => this.#failed(error)),
    );
  }

  /** Emits all before `end`, and the signals after it. `positions` has that of each answer. */
  #answered(positions: readonly number[], answers: readonly BucketTotal[][], end: number): void {
    const { label } = this.#context;
    const expected = `such that add gives one answer for each event, here ${positions.length}`;
    check(answers?.length === positions.length, label, 'buckets', expected, answers);
    this.#recovered();
    if (this.#isOutdated) return this.#call();
    const queue = this.#queue;
    for (let next = 0, held; (held = queue.at(queue.head)); queue.shift('event' in held)) {
      const totals = positions[next] === queue.head ? answers[next++] : undefined;
      if (!('event' in held)) this.#send(held);
      else if (queue.head >= end) break;
      else {
        const { key, value: event } = held.event;
        const value = this.#settings.counters.metricsOf(event, totals ?? []) as V;
        this.#context.out.element({ key, event, value }, held.timestamp);
      }
    }
    this.#isCalling = false;
    this.#proceed();
  }

  #failed(cause: unknown): void {
    if (cause instanceof TidemarkError) throw cause;
    const { label } = this.#context;
    const problem = `could not count in ${this.#settings.buckets.location}: ${show(cause)}.`;
    const message = `${label}: ${problem} Its events wait, and are tried again.`;
    if (this.#job) this.#job.report(label, new TidemarkError('STORE_FAILED', message, { cause }));
    else if (this.#backoff.failures === 0) console.warn(`Tidemark: ${message}`);
    this.#retry.setDelay(this.#backoff.next());
  }

  #recovered(): void {
    if (this.#backoff.failures > 0) this.#job?.report(this.#context.label);
    this.#backoff.reset();
  }
}
