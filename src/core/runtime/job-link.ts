import type { Observable, Subscriber } from 'rxjs';
import type { Tables } from '../../state/backend.js';
import type { Connect, Scope, Sink } from './channel.js';
import type { EngineContext } from './context.js';
import type { Definition, Engine } from './engine.js';
import type { Lineage, Origin } from './lineage.js';
import type { Mailbox } from './mailbox.js';
import type { Note } from './note.js';

/** Makes a connection for an RxJS operator, now or later. `input` closes with that connection. */
export type Connector = (input: Scope, connect: () => void) => void;

/** Subscribes an RxJS operator. */
export type Subscribe<T, R> = (output: Subscriber<R>, input$: Observable<T>) => void;

/** How a job's operators are stopped, to be opened again on state that may be older. */
export interface Restarts {
  /** Counts the times that they have been stopped. */
  readonly pauses: number;
  /** Calls back in the turn in which they are opened again, until the returned function is called. */
  onRestart(task: () => void): () => void;
  /** Whether the state no longer has a source where it stood when it last ended. */
  isRewound(sourceId: string): boolean;
}

/** How pipelines that lose a replayable source wait for each other. */
export interface Reconnections {
  /** Says that the end of these sources is held up in a pipeline, until the returned function is called. */
  linger(origins: readonly Origin[]): () => void;
}

/** All that a job knows of a stateful operator. `Host` describes the methods. */
export interface Operator extends Sink<never> {
  readonly label: string;
  readonly definition: Definition<never, unknown>;
  readonly lineage: StreamLineage;
  /** `current` is the value that it is emitting, if any. */
  readonly out: Sink<never> & { readonly current?: unknown };
  engine: Engine<never> | undefined;
  readonly context: EngineContext<unknown> | undefined;
  open(state: Tables): void;
  announce(): void;
  close(): void;
  finish(flush: boolean): void;
  abort(error: unknown): void;
  note(note: Note): void;
}

/** The methods of a `Sink` by which an event can change an operator. */
export type Signal = 'element' | 'watermark' | 'idle' | 'note';

/** How the operators of a job with `onEventError` take part in skipping an event. */
export interface Skipping {
  /** Call it with what a function has thrown. If the result is `true`, go on as if it had not been called. */
  skip(error: unknown): boolean;
  /** Does an operator's later work for an event. If that throws, the event can be skipped from there on. */
  resume(lineage: StreamLineage, event: unknown, work: () => void): void;
  /** An operator is about to open an engine on this context. */
  watch(operator: Operator, context: EngineContext<unknown>): void;
}

/** How RxJS is kept from noticing an event that is skipped. */
export interface Protection {
  /** Subscribes an RxJS operator, by `run`, in such a way that it outlives a throw. */
  operator<T, R>(run: Subscribe<T, R>, output: Subscriber<R>, input$: Observable<T>): void;
  /** Gives a subscriber an event's results only once the event has gone through. */
  subscriber<T>(sink: Sink<T>): Sink<T>;
}

/** All that operators know of a job. */
export interface JobLink {
  readonly mailbox: Mailbox;
  readonly topology: Restarts;
  readonly reconnector: Reconnections;
  /** These two are there with `onEventError`, the first from the job's restore on. */
  readonly skipper: Skipping | undefined;
  readonly protection: Protection | undefined;
  /** Lent to window operators, which know its type, so that a bundle without a job holds none of it. */
  readonly storeWindows: unknown;
  /** Gives the output of an operator that all its subscribers share, on the state that is stored under its id. */
  run<T, R>(definition: Definition<T, R>, input: StreamInput<T>, output: StreamLineage): Observable<R>;
  /** For one subscription to an RxJS operator: sets how it connects, and gives what subscribes it in the place of `run`. */
  cross<T, R>(
    crossing: { connector?: Connector | undefined },
    origins: readonly Origin[],
    run: Subscribe<T, R>,
  ): Subscribe<T, R>;
  /** Has the leading tab call `refresh` on this view's engine, in a turn. */
  refresh(viewId: string): void;
  /** Puts on the status a problem that the job outlives, or with none takes it down. */
  report(topic: string, error?: unknown): void;
  /** Stops the job, whose state may be half changed. */
  fail(error: unknown): void;
}

/** A job's source, and whether it has read its backlog. A live one has none. */
export interface JobOrigin extends Origin {
  /** The ids of the job's other sources from which its events come, as through a shuffle. */
  readonly feeders?: readonly string[];
  isCaughtUp(): boolean;
  /** Calls back in the turn in which it catches up, until the returned function is called. */
  onCaughtUp(listener: () => void): () => void;
}

/** A stream's lineage, and the job that it belongs to. */
export interface StreamLineage extends Lineage {
  readonly job?: JobLink | undefined;
  readonly origins: readonly JobOrigin[];
}

/** The stream that an operator reads. */
export interface StreamInput<T> {
  readonly lineage: StreamLineage;
  readonly connect: Connect<T>;
}

/** The id of the operator whose very output a stream of a job is. */
export const outputs = new WeakMap<object, string | undefined>();

/** Tells a job that the end of an engine's input is held up there, until the returned function is called. */
export function linger(lineage: Lineage): (() => void) | undefined {
  return (lineage as StreamLineage).job?.reconnector.linger(lineage.origins);
}
