import type { Alarm } from '../../common/clock.js';
import { show, TidemarkError } from '../../common/errors.js';
import { Queue } from '../../common/queue.js';
import type { Cell, Table } from '../../state/backend.js';
import { mergedWindows } from '../operators/merged-windows.js';
import type { Signals } from '../runtime/channel.js';
import type { Context, Engine } from '../runtime/engine.js';
import { clock } from '../rxjs/stream.js';

type Signal = { watermark: number } | { idle: boolean };

/** What has come in and not yet gone out. Stored under its position in the input. `merged` is a session's past. */
export type Held<T> = { event: T; timestamp: number; merged?: readonly object[] } | Signal;

interface Call<T, R> {
  readonly event: T;
  readonly timestamp: number;
  deadline: number;
  outcome?: { result: R } | { error: unknown };
}

interface Settings<T, R> {
  project(event: T, signal: AbortSignal): PromiseLike<R> | R;
  concurrency: number;
  timeout: number;
}

const MAX_HELD_EVENTS = 1_000_000;

/** How far a replayable source reads ahead of the running calls, so that one slow call does not idle the others. */
const READ_AHEAD = 100;

const windowOf = (event: unknown): object => (event as { window?: object } | undefined)?.window as object;

export class AsyncEngine<T, R> implements Engine<T> {
  readonly signals: Signals;
  readonly #context: Context<R>;
  readonly #settings: Settings<T, R>;
  readonly #table: Table<number, Held<T>>;
  /** The signals that have gone out, which lag behind those that the host has stored. */
  readonly #sent: Cell<{ watermark: number; idle: boolean }>;
  readonly #queue = new Queue<Call<T, R> | Signal>();
  readonly #unstarted = new Queue<Call<T, R>>();
  readonly #running = new Set<AbortController>();
  /** Calls start in order, so the oldest is the first that can time out. */
  readonly #timeoutOfOldest: Alarm;
  /** The position of the head of the queue. */
  #position: number;
  #heldEvents = 0;
  #end: { flush: boolean; stopLingering: (() => void) | undefined } | undefined;
  #isStopping = false;

  constructor(context: Context<R>, settings: Settings<T, R>) {
    this.#context = context;
    this.#settings = settings;
    this.#table = context.state.table('held');
    this.#sent = context.state.cell('sent', { watermark: -Infinity, idle: false });
    this.#timeoutOfOldest = context.alarm(() => this.#proceed());
    const rows = [...this.#table.rows()];
    this.#position = rows[0]?.key ?? 0;
    for (const { value } of rows) {
      if ('event' in value && value.merged && windowOf(value.event))
        mergedWindows.set(windowOf(value.event), value.merged);
      this.#enqueue(value);
    }
    this.signals = {
      watermark: (watermark) => this.#signal({ watermark }),
      idle: (idle) => this.#signal({ idle }),
      end: (flush) => {
        this.#end = {
          flush,
          stopLingering: context.linger(),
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
    if (this.#heldEvents >= MAX_HELD_EVENTS) {
      const cure = 'Raise concurrency, set a timeout, or read an iterable with job.replayable, which waits.';
      const problem = `${MAX_HELD_EVENTS} events are waiting for their results.`;
      throw new TidemarkError('LIMIT_REACHED', `${this.#context.label}: ${problem} ${cure}`);
    }
    const merged = mergedWindows.get(windowOf(event));
    this.#hold(merged ? { event, timestamp, merged } : { event, timestamp });
    this.#proceed();
  }

  isBusy(): boolean {
    return this.#heldEvents >= Math.min(this.#settings.concurrency, MAX_HELD_EVENTS / 10) + READ_AHEAD;
  }

  pending(): () => boolean {
    const end = this.#position + this.#queue.size;
    return () => this.#position < end;
  }

  close(): void {
    this.#isStopping = true;
    this.#end?.stopLingering?.();
    for (const controller of this.#running) controller.abort();
  }

  #signal(signal: Signal): void {
    if (this.#queue.size > 0) this.#hold(signal);
    else this.#send(signal);
  }

  #hold(held: Held<T>): void {
    this.#table.insert(this.#position + this.#queue.size, held);
    this.#enqueue(held);
  }

  #enqueue(held: Held<T>): void {
    if (!('event' in held)) return this.#queue.push(held);
    const call = { event: held.event, timestamp: held.timestamp, deadline: Infinity };
    this.#queue.push(call);
    this.#unstarted.push(call);
    this.#heldEvents++;
  }

  /** Emits what is ready, starts the calls that there is room for, and waits for the oldest. */
  #proceed(): void {
    const oldest = this.#emitReady();
    if (!oldest) {
      this.#timeoutOfOldest.set(Infinity);
      if (this.#end) this.#context.end(this.#end.flush);
      return;
    }
    while (!this.#isStopping && this.#running.size < this.#settings.concurrency) {
      const call = this.#unstarted.shift();
      if (!call) break;
      this.#begin(call);
    }
    if (clock.now() < oldest.deadline) return this.#timeoutOfOldest.set(oldest.deadline);
    const problem = `the call for ${show(oldest.event)} has taken ${this.#settings.timeout} ms.`;
    const cure = 'Raise timeout, or give up inside the function and return a fallback.';
    throw new TidemarkError('TIMEOUT', `${this.#context.label}: ${problem} ${cure}`);
  }

  /** Returns the call that the rest has to wait for, if there is one. */
  #emitReady(): Call<T, R> | undefined {
    for (let head; (head = this.#queue.peek());) {
      if ('event' in head) {
        if (!head.outcome) return head;
        if ('error' in head.outcome) throw head.outcome.error;
        this.#heldEvents--;
        this.#context.out.element(head.outcome.result, head.timestamp);
      } else {
        this.#send(head);
      }
      this.#queue.shift();
      this.#table.delete(this.#position++);
    }
    return undefined;
  }

  #send(signal: Signal): void {
    Object.assign(this.#sent.value, signal);
    this.#sent.touch();
    if ('idle' in signal) this.#context.out.idle(signal.idle);
    else this.#context.out.watermark(signal.watermark);
  }

  #begin(call: Call<T, R>): void {
    const controller = new AbortController();
    const settle = (outcome: NonNullable<Call<T, R>['outcome']>): void => {
      call.outcome = outcome;
      this.#isStopping ||= 'error' in outcome;
      this.#running.delete(controller);
      this.#context.turn(() => this.#proceed());
    };
    this.#running.add(controller);
    // Not `context.now()`, which for a replayed event is the time of its arrival.
    call.deadline = clock.now() + this.#settings.timeout;
    new Promise<R>((resolve) => resolve(this.#settings.project(call.event, controller.signal))).then(
      (result) => settle({ result }),
      (error: unknown) => settle({ error }),
    );
  }
}
