import { errorOf, show, TidemarkError, VERBOSE } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import { UNTIMED } from '../runtime/channel.js';
import type { Context, Engine } from '../runtime/engine.js';
import { LOST_CURES } from '../runtime/host.js';
import type { Declaration } from './declaration.js';
import { type ProcessTimer, type ProcessTimers, UserTimers } from './process-timers.js';
import { HandlerScope } from './scope.js';
import { States } from './states.js';

/** What a handler is given. It is valid until the handler returns. */
export interface ProcessContext<K, S> {
  readonly key: K;
  /** Of the event or timer, and so of the outputs. Reading it on a stream without event time is an error. */
  readonly timestamp: number;
  /** `-Infinity` at first, and `Infinity` once the input has been flushed. */
  readonly watermark: number;
  /** Wall time. */
  readonly now: number;
  /** The declared states, for this key. */
  readonly state: S;
  readonly timers: ProcessTimers;
}

/** A process function of any of the three kinds. `T` is what reaches the operator, and `R` what leaves it. */
export interface Program<T, R, K, S> {
  readonly declarations: readonly [string, Declaration<unknown>][];
  keyOf(event: T): Key;
  onEvent(event: T, context: ProcessContext<K, S>): unknown;
  readonly onTimer: ((timer: ProcessTimer, context: ProcessContext<K, S>) => unknown) | undefined;
  toResult(key: Key, output: unknown): R;
}

export class ProcessEngine<T, R, K, S> implements Engine<T> {
  readonly #context: Context<R>;
  readonly #program: Program<T, R, K, S>;
  readonly #scope: HandlerScope;
  readonly #states: States;
  readonly #timers: UserTimers;
  readonly #given: ProcessContext<K, S>;

  constructor(context: Context<R>, program: Program<T, R, K, S>) {
    const { onTimer, declarations } = program;
    const scope = new HandlerScope(context);
    // These come before the timers of any TTL, so that a timer in a state's last millisecond still finds it.
    this.#timers = new UserTimers(
      scope,
      onTimer &&
        ((key, timer, timestamp) => {
          scope.enter(key, timestamp);
          this.#emit(onTimer(timer, this.#given));
        }),
    );
    this.#states = new States(scope, declarations);
    this.#context = context;
    this.#program = program;
    this.#scope = scope;
    this.#given = new HandlerContext<K, S>(scope, this.#states.handles() as S, this.#timers);
  }

  element(event: T, timestamp: number): void {
    this.#scope.enter(this.#program.keyOf(event), timestamp);
    this.#emit(this.#program.onEvent(event, this.#given));
  }

  rewind(): void {
    this.#timers.rewind();
  }

  get(key: Key): unknown {
    return this.#states.peek(key);
  }

  countKeys(): number {
    return this.#states.keyCount;
  }

  *keys(): Iterable<Key> {
    yield* this.#states.keys();
    yield* this.#timers.keys();
  }

  forget(key: Key): void {
    this.#states.clear(key);
    this.#timers.forget(key);
  }

  /** Sends on what a handler returned or goes on to yield, which ends its turn. */
  #emit(outputs: unknown): void {
    if (outputs !== undefined) {
      const { key, timestamp } = this.#scope;
      const iterator = this.#iterate(outputs);
      let step: IteratorResult<unknown, unknown>;
      while (!(step = iterator.next()).done)
        this.#context.out.element(this.#program.toResult(key, step.value), timestamp);
      if (step.value !== undefined) throw this.#invalid(step.value, 'A generator must yield its outputs.');
    }
    this.#scope.leave();
  }

  #iterate(outputs: unknown): Iterator<unknown, unknown> {
    const isObject = typeof outputs === 'object' && outputs !== null;
    if (isObject && Symbol.iterator in outputs) return (outputs as Iterable<unknown>)[Symbol.iterator]();
    if (isObject && ('then' in outputs || Symbol.asyncIterator in outputs))
      throw this.#invalid(outputs, 'Handlers are synchronous: do async work in mapAsync.');
    throw this.#invalid(outputs, 'Return an array of outputs or nothing, or yield them from a generator.');
  }

  #invalid(result: unknown, cure: string): TidemarkError {
    return new TidemarkError(
      'INVALID_RESULT',
      `${this.#context.label}: a handler returned ${show(result)}. ${cure}`,
    );
  }
}

class HandlerContext<K, S> implements ProcessContext<K, S> {
  readonly state: S;
  readonly timers: ProcessTimers;
  readonly #scope: HandlerScope;

  constructor(scope: HandlerScope, state: S, timers: ProcessTimers) {
    this.#scope = scope;
    this.state = state;
    this.timers = timers;
  }

  get key(): K {
    return this.#scope.key as K;
  }

  get timestamp(): number {
    const { timestamp, context } = this.#scope;
    if (timestamp > UNTIMED) return timestamp;
    const cure = `Put withWatermark or withProcessingTime before it, or use ctx.now. ${LOST_CURES}`;
    throw errorOf(
      'NO_TIME',
      VERBOSE && `${context.label}: a handler read ctx.timestamp, but there is none. ${cure}`,
      context.label,
    );
  }

  get watermark(): number {
    return this.#scope.context.watermark;
  }

  get now(): number {
    return this.#scope.context.now();
  }
}
