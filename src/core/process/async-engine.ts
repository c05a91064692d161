import type { Alarm } from '../../common/clock.js';
import { errorOf, show, VERBOSE } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import type { Cell } from '../../state/backend.js';
import { mergedInto, mergedWindows } from '../operators/merged-windows.js';
import type { Signals } from '../runtime/channel.js';
import type { Context, Engine } from '../runtime/engine.js';
import { linger } from '../runtime/job-link.js';
import type { Note } from '../runtime/note.js';
import { monotonicClock } from '../rxjs/stream.js';
import { type HeldEvent, HeldQueue, type Signal } from './held-queue.js';

interface Call<T, R> {
  readonly event: T;
  /** The windows that have merged into the event's. */
  readonly merged: readonly object[] | undefined;
  readonly timestamp: number;
  readonly deadline: number;
  readonly controller: AbortController;
  outcome?: { result: R } | { error: unknown };
}

interface Settings<T, R> {
  project(event: T, signal: AbortSignal): PromiseLike<R> | R;
  concurrency: number;
  timeout: number;
  /** Runs what comes of an event's call, and throws what that throws unless the job skips the event. */
  resume(event: T, work: () => void): void;
}

const MAX_HELD_EVENTS = 1_000_000;

/** How far a replayable source reads ahead of the running calls, so that one slow call does not idle the others. */
const READ_AHEAD = 100;

const windowOf = (event: unknown): object => (event as { window?: object } | undefined)?.window as object;

export class AsyncEngine<T, R> implements Engine<T> {
  readonly signals: Signals;
  readonly #context: Context<R>;
  #lastNote: Note | undefined;
  readonly #settings: Settings<T, R>;
  readonly #queue: HeldQueue<T>;
  /** The signals that have gone out, which lag behind those that the host has stored. */
  readonly #sent: Cell<{ watermark: number; idle: boolean }>;
  /** By position, the calls that have begun and whose results have not gone out. Other events are only in the queue. */
  readonly #calls = new Map<number, Call<T, R>>();
  /** Calls start in order, so the oldest is the first that can time out. */
  readonly #timeoutOfOldest: Alarm;
  /** Every event before this position has been called for. */
  #started: number;
  #running = 0;
  #end: { flush: boolean; stopLingering: (() => void) | undefined } | undefined;
  /** No call begins once one has failed. */
  #failures = 0;
  #isClosed = false;

  constructor(context: Context<R>, settings: Settings<T, R>) {
    this.#context = context;
    this.#settings = settings;
    this.#queue = new HeldQueue(context.state);
    this.#sent = context.state.cell('sent', { watermark: -Infinity, idle: false });
    this.#timeoutOfOldest = context.alarm(() => this.#proceed(), monotonicClock);
    this.#started = this.#queue.head;
    this.signals = {
      watermark: (watermark) => this.#signal({ watermark }),
      idle: (idle) => this.#signal({ idle }),
      end: (flush) => {
        this.#end = {
          flush,
          stopLingering: linger(context.lineage),
        };
        this.#proceed();
      },
    };
  }

  get sent(): { watermark: number; idle: boolean } {
    return this.#sent.value;
  }

  start(): void {
    // A flush that was waiting for calls is stored only as the input's watermark.
    if (this.#context.watermark === Infinity) this.#signal({ watermark: Infinity });
    this.#proceed();
  }

  element(event: T, timestamp: number): void {
    if (this.#queue.eventCount >= MAX_HELD_EVENTS) {
      const cure = 'Raise concurrency, set a timeout, or read an iterable with job.replayable, which waits.';
      const problem = `${MAX_HELD_EVENTS} events are waiting for their results.`;
      throw errorOf(
        'LIMIT_REACHED',
        VERBOSE && `${this.#context.label}: ${problem} ${cure}`,
        this.#context.label,
      );
    }
    const merged = windowOf(event) && mergedInto(event as object, this.#lastNote);
    this.#lastNote = undefined;
    this.#queue.pushEvent(merged ? { event, timestamp, merged } : { event, timestamp });
    // Results have turns of their own, or this event would get the blame for what they throw.
    this.#startCalls();
  }

  note(note: Note): void {
    this.#lastNote = note;
  }

  isBusy(): boolean {
    return this.#queue.eventCount >= Math.min(this.#settings.concurrency, MAX_HELD_EVENTS / 10) + READ_AHEAD;
  }

  pending(): () => boolean {
    const queue = this.#queue;
    const { end } = queue;
    return () => queue.head < Math.min(end, queue.end);
  }

  keys(): Iterable<Key> {
    return this.#queue.keys();
  }

  forget(key: Key): void {
    this.#abandon(this.#queue.forget(key));
  }

  dropEvents(test: (event: T) => boolean): void {
    this.#abandon(this.#queue.dropEvents(test));
  }

  close(): void {
    this.#isClosed = true;
    this.#end?.stopLingering?.();
    for (const { outcome, controller } of this.#calls.values()) if (!outcome) controller.abort();
  }

  #signal(signal: Signal): void {
    const queue = this.#queue;
    if (queue.head === queue.end) return this.#send(signal);
    queue.pushSignal(signal);
    this.#started = Math.min(this.#started, queue.end);
  }

  #proceed(): void {
    this.#emitReady();
    this.#startCalls();
    if (this.#end && !this.#isClosed && !this.#calls.has(this.#queue.head))
      this.#context.end(this.#end.flush);
  }

  #emitReady(): void {
    const queue = this.#queue;
    while (queue.head < queue.end) {
      const call = this.#calls.get(queue.head);
      if (call) {
        if (!call.outcome && (call.deadline === Infinity || monotonicClock.now() < call.deadline)) return;
        this.#drop(queue.head, call);
        this.#settings.resume(call.event, () => this.#emit(call));
      } else {
        const held = queue.at(queue.head);
        if (!held || 'event' in held) return;
        this.#send(held);
      }
      queue.shift(call !== undefined);
    }
  }

  #emit({ event, merged, timestamp, outcome }: Call<T, R>): void {
    const { label, out } = this.#context;
    if (!outcome) {
      const problem = `the call for ${show(event)} has taken ${this.#settings.timeout} ms.`;
      const cure = 'Raise timeout, or give up inside the function and return a fallback.';
      throw errorOf(
        'TIMEOUT',
        VERBOSE && `${label}: ${problem} ${cure}`,
        label,
        event,
        this.#settings.timeout,
      );
    }
    if ('error' in outcome) throw outcome.error;
    if (merged) {
      const { key, window } = event as { key: Key; window: unknown };
      out.note?.({ type: 'merged', key, window, windows: merged });
    }
    out.element(outcome.result, timestamp);
  }

  #abandon(positions: readonly number[]): void {
    for (const position of positions) {
      const call = this.#calls.get(position);
      if (call) this.#drop(position, call);
    }
    if (positions.length > 0) this.#context.afterTurn(() => this.#proceed());
  }

  #drop(position: number, { outcome, controller }: Call<T, R>): void {
    this.#calls.delete(position);
    if (!outcome) {
      this.#running--;
      controller.abort();
    } else if ('error' in outcome) this.#failures--;
  }

  /** Starts the calls that there is room for, and waits for the oldest. */
  #startCalls(): void {
    const queue = this.#queue;
    this.#started = Math.max(this.#started, queue.head);
    while (this.#started < queue.end && this.#running < this.#settings.concurrency) {
      if (this.#isClosed || this.#failures > 0) break;
      const position = this.#started++;
      const held = queue.at(position);
      if (held && 'event' in held) this.#begin(position, held);
    }
    if (!this.#isClosed) this.#timeoutOfOldest.set(this.#calls.get(queue.head)?.deadline ?? Infinity);
  }

  #send(signal: Signal): void {
    Object.assign(this.#sent.value, signal);
    this.#sent.touch();
    if ('idle' in signal) this.#context.out.idle(signal.idle);
    else this.#context.out.watermark(signal.watermark);
  }

  #begin(position: number, { event, timestamp, merged }: HeldEvent<T>): void {
    // The event may be a copy from the store, which nothing knows by its identity.
    if (merged && windowOf(event)) mergedWindows.set(windowOf(event), merged);
    const { timeout } = this.#settings;
    const deadline = timeout === Infinity ? timeout : monotonicClock.now() + timeout;
    const call: Call<T, R> = { event, merged, timestamp, deadline, controller: new AbortController() };
    const settle = (outcome: NonNullable<Call<T, R>['outcome']>): void => {
      const isForgotten = this.#calls.get(position) !== call;
      if (isForgotten) return;
      call.outcome = outcome;
      this.#running--;
      if ('error' in outcome) this.#failures++;
      this.#context.turn(() => this.#proceed());
    };
    this.#calls.set(position, call);
    this.#running++;
    new Promise<R>((resolve) => resolve(this.#settings.project(event, call.controller.signal))).then(
      (result) => settle({ result }),
      (error: unknown) => settle({ error }),
    );
  }
}
