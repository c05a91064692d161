import { type Connect, Lifetime, type Sink, UNTIMED } from '../../core/runtime/channel.js';
import type { Signal } from '../../core/runtime/job-link.js';
import type { Note } from '../../core/runtime/note.js';
import type { Transport } from '../leader/transport.js';
import type { Lifecycle } from '../lifecycle/lifecycle.js';

/** Sends what one connection gives to all its subscribers. */
export class Fanout<T> extends Lifetime implements Sink<T> {
  /** Replaced rather than changed, so that a loop over it is safe. */
  sinks: readonly Sink<T>[] = [];
  /** Those that have come in this tick. */
  newcomers: Sink<T>[] = [];
  /** While set, it is given the way to send each signal again, and may keep it from the subscribers. */
  tap: ((send: (sink: Sink<T>) => void) => 'drop' | undefined) | undefined;
  /** The value that it is passing on, if any. */
  current: T | undefined;
  readonly #between: (chore: () => void) => void;

  constructor(between: (chore: () => void) => void) {
    super();
    this.#between = between;
  }

  element(value: T, timestamp: number): void {
    const { sinks } = this;
    if (this.tap && this.#tapped('element', value, timestamp)) return;
    this.current = value;
    // `for…of` would allocate an iterator for each event here.
    for (let index = 0; index < sinks.length; index++) sinks[index]?.element(value, timestamp);
    this.current = undefined;
  }

  note(note: Note): void {
    if (this.tap && this.#tapped('note', note)) return;
    for (const sink of this.sinks) sink.note?.(note);
  }

  watermark(time: number): void {
    if (this.tap && this.#tapped('watermark', time)) return;
    for (const sink of this.sinks) sink.watermark(time);
  }

  idle(isIdle: boolean): void {
    if (this.tap && this.#tapped('idle', isIdle)) return;
    for (const sink of this.sinks) sink.idle(isIdle);
  }

  end(flush: boolean): void {
    for (const sink of this.#release()) sink.end(flush);
  }

  error(error: unknown, midEvent?: boolean): void {
    for (const sink of this.#release()) sink.error(error, midEvent);
  }

  due(): number {
    return this.sinks.reduce((due, sink) => Math.min(due, sink.due()), Infinity);
  }

  /** Apart from its callers, in which a closure would cost each event an allocation. */
  #tapped(signal: Signal, value: unknown, timestamp?: number): unknown {
    return this.tap?.((sink) => sink[signal]?.(value as never, timestamp as number));
  }

  /** Closes ahead of any subscriber's retry, which must get a new connection. */
  #release(): readonly Sink<T>[] {
    const { sinks } = this;
    this.sinks = [];
    this.#between(() => this.close());
    return sinks;
  }
}

/** Where a view's rows go besides its subscribers, and come from while another tab computes them. */
export interface Mirror<T> {
  show(rows: T): void;
  /** Returns the way to stop. */
  follow(show: (rows: T) => void): () => void;
}

interface ViewingJob {
  readonly lifecycle: Lifecycle;
  readonly transport: Transport | undefined;
}

/** The views of a job, on their way to other tabs and from the one that leads. */
export class Views {
  readonly #job: ViewingJob;
  readonly #received = new Map<string, unknown>();
  readonly #followers = new Map<string, (rows: never) => void>();

  constructor(job: ViewingJob) {
    this.#job = job;
  }

  mirror<T>(id: string): Mirror<T> {
    return {
      show: (rows) => this.#job.transport?.show(id, rows),
      follow: (show) => {
        if (this.#received.has(id) && this.#job.lifecycle.is('standby')) show(this.#received.get(id) as T);
        this.#followers.set(id, show);
        return () => this.#followers.get(id) === show && this.#followers.delete(id);
      },
    };
  }

  receive(id: string, rows: unknown): void {
    this.#received.set(id, rows);
    this.#followers.get(id)?.(rows as never);
  }
}

/** Makes one connection serve all subscribers, from the first one's arrival to the last one's leaving. */
export function share<T>(connect: Connect<T>, mirror?: Mirror<T>): Connect<T> {
  let current: Fanout<T> | undefined;
  let last: [rows: T] | undefined;

  return (sink, mailbox, scope) => {
    const isFirst = !current || current.closed;
    const fanout = (current =
      !isFirst && current ? current : new Fanout<T>((chore) => mailbox.between(chore)));
    fanout.sinks = [...fanout.sinks, sink];
    scope.add(() => {
      fanout.sinks = fanout.sinks.filter((other) => other !== sink);
      if (fanout.sinks.length === 0) fanout.close();
    });
    fanout.newcomers.push(sink);
    if (!isFirst) {
      mailbox.take(() => (fanout.newcomers = []));
      const shown = last;
      if (shown) mailbox.takeFirst(() => shown === last && sink.element(shown[0], UNTIMED));
      return;
    }
    if (!mirror) return connect(fanout, mailbox, fanout);

    last = undefined;
    const send = fanout.element.bind(fanout);
    const remember = (rows: T, timestamp = UNTIMED): void => {
      last = [rows];
      send(rows, timestamp);
    };
    fanout.element = (rows, timestamp) => {
      mirror.show(rows);
      remember(rows, timestamp);
    };
    fanout.add(mirror.follow((rows) => mailbox.take(() => remember(rows))));
    connect(fanout, mailbox, fanout);
  };
}
