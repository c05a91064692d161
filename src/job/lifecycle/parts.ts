import type { Mailbox } from '../../core/runtime/mailbox.js';
import type { Inbox } from '../inbox/inbox.js';
import type { Election } from '../leader/election.js';
import type { Request, Transport } from '../leader/transport.js';
import type { Settings } from '../options.js';
import type { Topology } from '../topology/topology.js';
import type { Lifecycle } from './lifecycle.js';
import type { StatusBoard } from './status.js';
import type { Task } from './task.js';

/** A job as its checkpointer, its requests and its sinks know it. `Runtime` describes the members. */
export interface JobParts {
  readonly settings: Settings;
  readonly mailbox: Mailbox;
  readonly lifecycle: Lifecycle;
  readonly status: StatusBoard;
  readonly topology: Topology;
  readonly inbox: Inbox;
  readonly election: Election;
  readonly transport: Transport | undefined;
  readonly task: Task | undefined;
  readonly stopped: { error: unknown } | undefined;
  start(): void;
  restart(): void;
  enter(): Promise<void>;
  startTopology(): void;
  serially<R>(work: () => Promise<R> | R): Promise<R>;
  perform(request: Request): Promise<unknown>;
  save(): void;
  fail(error: unknown): void;
  revive(): void;
}
