import { LOST, type Scope, type Sink } from './channel.js';
import type { Run } from './run.js';

interface Observer<T> {
  next(value: T): void;
  error(error: unknown): void;
  complete(): void;
}

/** One subscription to a bridged operator. */
export interface Crossing<R> {
  readonly sink: Sink<R>;
  readonly run: Run;
  /** Its open connections upstream. Undefined if it never made one, like the later subscribers of a `share()`. */
  connections: number | undefined;
}

/** One connection into a bridged operator, and what it is handing over. */
interface Input {
  readonly run: Run;
  timestamp: number;
  flush: boolean;
  midEvent: boolean;
}

/**
 * Takes time around a foreign operator. Values go through it, and come out with the timestamp of the input that
 * is being handled. Watermarks go past it.
 */
export class Bridge<T, R> {
  readonly #crossings = new Set<Crossing<R>>();
  #subscribing: Crossing<R> | undefined;
  #active: Input | undefined;

  /** Registers a subscription for as long as `scope` is open, and runs `subscribe` on its behalf. */
  cross(sink: Sink<R>, run: Run, scope: Scope, subscribe: (crossing: Crossing<R>) => void): void {
    const crossing: Crossing<R> = { sink, run, connections: undefined };
    this.#crossings.add(crossing);
    scope.add(() => this.#crossings.delete(crossing));
    const outer = this.#subscribing;
    this.#subscribing = crossing;
    subscribe(crossing);
    this.#subscribing = outer;
  }

  /** For whom the operator is connecting, when it does not say: whoever is subscribing, or has been cut off. */
  likelyOwner(): Crossing<R> | undefined {
    return this.#subscribing ?? [...this.#crossings].find(({ connections }) => !connections);
  }

  entrance(owner: Crossing<R> | undefined, run: Run, operator: Observer<T> & Scope): Sink<T> {
    const input: Input = { run, timestamp: LOST, flush: false, midEvent: true };
    if (owner) {
      owner.connections = (owner.connections ?? 0) + 1;
      operator.add(() => (owner.connections = (owner.connections ?? 1) - 1));
    }
    const hears = (crossing: Crossing<R>): boolean =>
      crossing === owner || crossing.connections === undefined;
    const signal = (send: (sink: Sink<R>) => void): void => {
      if (operator.closed) return;
      for (const crossing of this.#crossings) if (hears(crossing)) this.#send(crossing, run, send);
    };
    const finish = (flush: boolean, midEvent: boolean, notify: () => void): void => {
      const outer = this.#active;
      this.#active = Object.assign(input, { flush, midEvent });
      notify();
      this.#active = outer;
    };
    return {
      element: (value, timestamp) => {
        const outer = this.#active;
        input.timestamp = timestamp;
        this.#active = input;
        operator.next(value);
        this.#active = outer;
      },
      watermark: (time) => signal((sink) => sink.watermark(time)),
      idle: (isIdle) => signal((sink) => sink.idle(isIdle)),
      end: (flush) => finish(flush, false, () => operator.complete()),
      error(error, midEvent = false) {
        // A fallback that `catchError` emits does not stem from the last event.
        input.timestamp = LOST;
        finish(false, midEvent, () => operator.error(error));
      },
      due: () => Math.min(...[...this.#crossings].filter(hears).map(({ sink }) => sink.due())),
    };
  }

  /** `alwaysFlush` is for streams outside a job, where any completion ends event time. */
  exit(crossing: Crossing<R>, alwaysFlush: boolean): Observer<R> {
    const sendLater = (value: R, timestamp: number): void => {
      this.#send(crossing, undefined, (sink) => sink.element(value, timestamp));
    };
    return {
      next: (value) => {
        const input = this.#active;
        if (input?.run !== crossing.run) return sendLater(value, input?.timestamp ?? LOST);
        // What happens downstream may feed the operator from the side, and that is not part of this input.
        this.#active = undefined;
        crossing.sink.element(value, input.timestamp);
        this.#active = input;
      },
      error: (error) => {
        const midEvent = this.#active?.midEvent;
        this.#send(crossing, this.#active?.run, (sink) => sink.error(error, midEvent));
      },
      complete: () => {
        const flush = alwaysFlush || this.#active?.flush === true;
        this.#send(crossing, this.#active?.run, (sink) => sink.end(flush));
      },
    };
  }

  /** Sends within the current turn if that is one of the crossing's own run, and otherwise in a new one. */
  #send({ sink, run }: Crossing<R>, from: Run | undefined, send: (sink: Sink<R>) => void): void {
    const input = this.#active;
    this.#active = undefined;
    if (from === run) send(sink);
    else run.take(() => send(sink));
    this.#active = input;
  }
}
