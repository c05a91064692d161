import { LOST, type Scope, type Sink } from '../runtime/channel.js';
import type { Connector } from '../runtime/job-link.js';
import type { Mailbox } from '../runtime/mailbox.js';

interface Observer<T> {
  next(value: T): void;
  error(error: unknown): void;
  complete(): void;
}

/** One subscription to a bridged operator. */
export interface Crossing<R> {
  readonly sink: Sink<R>;
  readonly mailbox: Mailbox;
  readonly scope: Scope;
  /** There in a job. */
  connector?: Connector | undefined;
}

/** One connection into a bridged operator, and what it is handing over. */
interface Input {
  readonly mailbox: Mailbox;
  timestamp: number;
  flush: boolean;
  midEvent: boolean;
  /** What it said last, for a subscriber that comes to a `share()` later. */
  watermark: number;
  idle: boolean;
}

/**
 * Takes time around a foreign operator. Values go through it, and come out with the timestamp of the input that
 * is being handled. Watermarks go past it.
 */
export class Bridge<T, R> {
  /** The crossings that have never made a connection, like the later subscribers of a `share()`, and hear every other's. */
  readonly #followers = new Set<Crossing<R>>();
  #active: Input | undefined;
  /** The newest connection, while it is open. */
  #newest: Input | undefined;

  /** Registers a subscription for as long as its scope is open, and runs `subscribe` on its behalf. */
  cross(crossing: Crossing<R>, subscribe: () => void): void {
    this.#followers.add(crossing);
    crossing.scope.add(() => this.#followers.delete(crossing));
    subscribe();
    if (this.#followers.has(crossing) && this.#newest) follow(this.#newest, crossing);
  }

  entrance(opener: Crossing<R> | undefined, mailbox: Mailbox, operator: Observer<T> & Scope): Sink<T> {
    const input: Input = {
      mailbox,
      timestamp: LOST,
      flush: false,
      midEvent: true,
      watermark: -Infinity,
      idle: false,
    };
    this.#newest = input;
    if (opener) this.#followers.delete(opener);
    operator.add(() => {
      if (this.#newest === input) this.#newest = undefined;
    });
    const hearers = (): Crossing<R>[] =>
      opener && !opener.scope.closed ? [opener, ...this.#followers] : [...this.#followers];
    const signal = (send: (sink: Sink<R>) => void): void => {
      if (operator.closed) return;
      for (const crossing of hearers()) this.#send(crossing, mailbox, send);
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
      watermark: (time) => {
        input.watermark = time;
        // This may follow every event, and most operators are neither shared nor in the middle of another.
        const isPlain = opener && this.#followers.size === 0 && !opener.scope.closed && !this.#active;
        if (isPlain && !operator.closed) opener.sink.watermark(time);
        else signal((sink) => sink.watermark(time));
      },
      idle(isIdle) {
        input.idle = isIdle;
        signal((sink) => sink.idle(isIdle));
      },
      note: (note) => signal((sink) => sink.note?.(note)),
      end: (flush) => finish(flush, false, () => operator.complete()),
      error(error, midEvent = false) {
        // A fallback that `catchError` emits does not stem from the last event.
        input.timestamp = LOST;
        finish(false, midEvent, () => operator.error(error));
      },
      due: () => Math.min(...hearers().map(({ sink }) => sink.due())),
    };
  }

  /** `alwaysFlush` is for streams outside a job, where any completion ends event time. */
  exit(crossing: Crossing<R>, alwaysFlush: boolean): Observer<R> {
    /** How many values wait for a turn of their own, as those of the groups of a `groupBy` do. The end comes after them. */
    let waiting = 0;
    const sendLater = (value: R, timestamp: number): void => {
      waiting++;
      this.#send(crossing, undefined, (sink) => {
        waiting--;
        sink.element(value, timestamp);
      });
    };
    return {
      next: (value) => {
        const input = this.#active;
        if (input?.mailbox !== crossing.mailbox) return sendLater(value, input?.timestamp ?? LOST);
        // What happens downstream may feed the operator from the side, and that is not part of this input.
        this.#active = undefined;
        crossing.sink.element(value, input.timestamp);
        this.#active = input;
      },
      error: (error) => {
        const midEvent = this.#active?.midEvent;
        this.#send(crossing, this.#active?.mailbox, (sink) => sink.error(error, midEvent));
      },
      complete: () => {
        const flush = alwaysFlush || this.#active?.flush === true;
        this.#send(crossing, waiting > 0 ? undefined : this.#active?.mailbox, (sink) => sink.end(flush));
      },
    };
  }

  /** Sends within the current turn if that is one of the crossing's own mailbox, and otherwise in a new one. */
  #send({ sink, mailbox }: Crossing<R>, from: Mailbox | undefined, send: (sink: Sink<R>) => void): void {
    const input = this.#active;
    this.#active = undefined;
    if (from === mailbox) send(sink);
    else mailbox.take(() => send(sink));
    this.#active = input;
  }
}

/** Brings a subscriber up to date that reads from another's connection. */
function follow(input: Input, { sink, mailbox, scope }: Crossing<never>): void {
  mailbox.takeFirst(() => {
    sink.watermark(input.watermark);
    sink.idle(input.idle);
  });
  // Something may fall due in a turn of this mailbox alone, while a clock-driven input watches the other.
  if (mailbox !== input.mailbox) scope.add(mailbox.watch(() => input.mailbox.notify()));
}
