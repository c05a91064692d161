import type { Sink } from '../../core/runtime/channel.js';
import type { Skipping } from '../../core/runtime/job-link.js';
import type { Mailbox } from '../../core/runtime/mailbox.js';
import type { Inbox } from '../inbox/inbox.js';
import type { Election } from '../leader/election.js';
import type { Outcome, Request, Transport } from '../leader/transport.js';
import type { Settings } from '../options.js';
import type { Topology } from '../topology/topology.js';
import type { Lifecycle } from './lifecycle.js';
import type { StatusBoard } from './status.js';
import type { Task } from './task.js';

/** What `onEventError` adds to a job. */
export interface EventSkipper extends Skipping {
  /** There if the latest event has been skipped. */
  readonly skipped: { error: unknown } | undefined;
  /** Sends a source's event on its way. Returns whether it has counted. */
  emit<T>(out: Sink<T>, event: T): boolean;
  /** Calls back once the present event has gone through, or at once if there is none. For an end, also if it is skipped. */
  hold(call: () => void, isEnd: boolean): void;
  /** Lets go of its copies of the state. */
  discard(): void;
}

/** Carries out a request in this tab, if that leads, by a way of the asker's own. */
export type Attempt = (checkpoint: () => Promise<Outcome>) => Promise<Outcome>;

/** A job as its checkpointer, its requests and its sinks know it. `Runtime` describes the members. */
export interface JobParts {
  readonly settings: Settings;
  readonly mailbox: Mailbox;
  readonly lifecycle: Lifecycle;
  readonly status: StatusBoard;
  readonly topology: Topology;
  readonly inbox: Inbox;
  readonly tabs: { readonly isFork: boolean; leave(): void };
  readonly election: Election;
  readonly transport: Transport | undefined;
  readonly task: Task | undefined;
  readonly lastTask: Task | undefined;
  readonly skipper: EventSkipper | undefined;
  readonly stopped: { error: unknown } | undefined;
  start(): void;
  restart(): void;
  enter(): Promise<void>;
  startTopology(): void;
  serially<R>(work: () => Promise<R> | R): Promise<R>;
  perform(request: Request, signal?: AbortSignal, attempt?: Attempt): Promise<unknown>;
  drain(): Promise<void>;
  save(): void;
  fail(error: unknown): void;
  revive(): void;
  close(): Promise<void>;
}
