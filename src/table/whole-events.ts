// A job reads each source once, and gives each of its events a turn. Outside a job, RxJS would read a source again
// for each branch, and spread an event over many turns with a `mergeMap` that comes before our first operator.
// This gives a subscription to a table what a job has, so that its views never see a part of an event.
import type { Observable } from 'rxjs';
import { type Connect, Lifetime, type Sink } from '../core/runtime/channel.js';
import type { Mailbox } from '../core/runtime/mailbox.js';
import type { Note } from '../core/runtime/note.js';
import { readers, toStream } from '../core/rxjs/stream.js';
import { lastStep, wrapped } from '../core/rxjs/unpipe.js';

/** The mailbox in whose turn the present event began. Behind a `share()`, each subscriber has another. */
let origin: Mailbox | undefined;

/** For a mailbox whose branches are being connected: how to start each of its sources. */
const unstarted = new Map<Mailbox, (() => void)[]>();

/** How each plain Observable is read. `undefined` is for one that is simply subscribed to. */
const connections = new WeakMap<Observable<unknown>, Connect<unknown> | undefined>();

export function afterEvent(task: () => void): void {
  if (origin) origin.takeFirst(task);
  else task();
}

/** Connects every branch that leads to a table before any source starts, and what they have in common only once. */
export function keepingEventsWhole<T>(connect: Connect<T>): Connect<T> {
  const shared = once(connect);
  return (sink, mailbox, scope) => {
    if (unstarted.has(mailbox)) return shared(sink, mailbox, scope);
    const starts: (() => void)[] = [];
    readers.set(mailbox, read);
    unstarted.set(mailbox, starts);
    // Something like `startWith` emits as soon as it is connected.
    const release = mailbox.hold();
    try {
      shared(sink, mailbox, scope);
    } finally {
      unstarted.delete(mailbox);
      release();
    }
    for (const start of starts) start();
  };
}

function read<T>(source: Observable<T>): Connect<T> | undefined {
  if (!connections.has(source)) connections.set(source, once(fromRoot(source)));
  return connections.get(source) as Connect<T> | undefined;
}

/** Moves the RxJS operators that made an Observable into the turns of the one that they were piped onto. */
function fromRoot<T>(source: Observable<T>): Connect<T> {
  const step = lastStep(source);
  if (step) return toStream('pipe', step.apply(toStream('pipe', step.input))).connect;
  const root = wrapped(source);
  connections.set(root, undefined);
  const { connect } = toStream('pipe', root);
  return (sink, mailbox, scope) => {
    const start = (): void => connect(sink, mailbox, scope);
    if (!unstarted.get(mailbox)?.push(start)) start();
  };
}

/** Makes one connection serve all the branches of a mailbox that come before it has sent anything. */
function once<T>(connect: Connect<T>): Connect<T> {
  const forks = new WeakMap<Mailbox, Fork<T>>();
  return (sink, mailbox, scope) => {
    const known = forks.get(mailbox);
    const fork = known && !known.hasBegun && !known.closed ? known : new Fork<T>(mailbox);
    forks.set(mailbox, fork);
    fork.branches = [...fork.branches, sink];
    scope.add(() => {
      fork.branches = fork.branches.filter((other) => other !== sink);
      if (fork.branches.length === 0) fork.close();
    });
    if (fork !== known && !fork.closed) connect(fork, mailbox, fork);
  };
}

class Fork<T> extends Lifetime implements Sink<T> {
  /** Replaced rather than changed, so that a loop over it is safe. */
  branches: readonly Sink<T>[] = [];
  hasBegun = false;
  readonly #mailbox: Mailbox;

  constructor(mailbox: Mailbox) {
    super();
    this.#mailbox = mailbox;
  }

  element(value: T, timestamp: number): void {
    this.hasBegun = true;
    // As `#send`, without a closure for each event.
    const { branches } = this;
    const outer = origin;
    origin ??= this.#mailbox;
    for (let index = 0; index < branches.length; index++) branches[index]?.element(value, timestamp);
    origin = outer;
  }

  watermark(time: number): void {
    this.#send((sink) => sink.watermark(time));
  }

  idle(isIdle: boolean): void {
    this.#send((sink) => sink.idle(isIdle));
  }

  note(note: Note): void {
    this.#send((sink) => sink.note?.(note));
  }

  end(flush: boolean): void {
    this.hasBegun = true;
    this.#send((sink) => sink.end(flush));
  }

  error(error: unknown, midEvent?: boolean): void {
    this.hasBegun = true;
    this.#send((sink) => sink.error(error, midEvent));
  }

  due(): number {
    return Math.min(...this.branches.map((sink) => sink.due()));
  }

  #send(send: (sink: Sink<T>) => void): void {
    const outer = origin;
    origin ??= this.#mailbox;
    for (const sink of this.branches) send(sink);
    origin = outer;
  }
}
