import { type Connect, Lifetime, type Sink, UNTIMED } from '../../core/runtime/channel.js';
import type { Signal } from '../../core/runtime/job-link.js';
import type { Mailbox } from '../../core/runtime/mailbox.js';
import type { Note } from '../../core/runtime/note.js';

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
  readonly #mailbox: Mailbox;

  constructor(mailbox: Mailbox) {
    super();
    this.#mailbox = mailbox;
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
    this.#mailbox.between(() => this.close());
    return sinks;
  }
}

/** That of a view, each of whose outputs replaces the last. */
export class ViewFanout<T> extends Fanout<T> {
  last: [rows: T] | undefined;
  readonly #mirror: (rows: T) => void;

  constructor(mailbox: Mailbox, mirror: (rows: T) => void) {
    super(mailbox);
    this.#mirror = mirror;
  }

  override element(rows: T, timestamp: number): void {
    this.#mirror(rows);
    this.show(rows, timestamp);
  }

  /** Shows rows in this tab alone, whichever has computed them. */
  show(rows: T, timestamp = UNTIMED): void {
    this.last = [rows];
    super.element(rows, timestamp);
  }
}

/**
 * Makes one connection serve all subscribers, from the first one's arrival to the last one's leaving.
 * A view has a `mirror`, which takes its rows to other tabs.
 */
export function share<T>(connect: Connect<T>, mirror?: (rows: T) => void): Connect<T> {
  let current: (Fanout<T> & { last?: [rows: T] | undefined }) | undefined;

  return (sink, mailbox, scope) => {
    const running = current?.closed ? undefined : current;
    const fanout: NonNullable<typeof current> = (current =
      running ?? (mirror ? new ViewFanout(mailbox, mirror) : new Fanout(mailbox)));
    fanout.sinks = [...fanout.sinks, sink];
    scope.add(() => {
      fanout.sinks = fanout.sinks.filter((other) => other !== sink);
      if (fanout.sinks.length === 0) fanout.close();
    });
    fanout.newcomers.push(sink);
    if (!running) return connect(fanout, mailbox, fanout);

    mailbox.take(() => (fanout.newcomers = []));
    const { last } = fanout;
    if (last) mailbox.takeFirst(() => last === fanout.last && sink.element(last[0], UNTIMED));
  };
}
