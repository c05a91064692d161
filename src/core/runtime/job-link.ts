import type { Connect, Scope } from './channel.js';
import type { Host } from './host.js';
import type { Mailbox } from './mailbox.js';

/** A job's source, as operators see it. */
export interface Origin {
  readonly id: string;
  readonly replayable: boolean;
  /** Since when it has had nothing to give. `Infinity` while it has a backlog or has failed, `undefined` once it has ended. */
  quietSince(): number | undefined;
}

/** Makes a connection for an RxJS operator, now or later. `input` closes with that connection. */
export type Connector = (input: Scope, connect: () => void) => void;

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
  /** For one subscription to an RxJS operator, which may connect again and again until `output` closes. */
  connector(origins: readonly Origin[], output: Scope): Connector;
  /** Says that the end of these sources is held up in a pipeline, until the returned function is called. */
  linger(origins: readonly Origin[]): () => void;
}

/** All that operators know of a job. */
export interface JobLink {
  readonly mailbox: Mailbox;
  readonly topology: Restarts;
  readonly restartGroup: Reconnections;
  /** Makes one connection serve every subscriber. A view also shows its last value to newcomers and other tabs. */
  share<T>(connect: Connect<T>, viewId?: string): Connect<T>;
  /** Opens the host on its stored state, once that is restored. Returns the way to leave, unless it is refused. */
  join(host: Host<never, unknown>): (() => void) | undefined;
  /** Stops the job, whose state may be half changed. */
  fail(error: unknown): void;
}

/** What a stream knows of itself before anyone subscribes. */
export interface Lineage {
  readonly job?: JobLink | undefined;
  readonly origins: readonly Origin[];
  /** Whether its events have timestamps. */
  readonly timed: boolean;
  /** Stands for the operator that gave them. Streams with the same one are branches of one flow of time. */
  readonly timeline?: object | undefined;
  /** Whether they come from global or count windows, which stamp their results with the end of time. */
  readonly isEndless?: boolean;
}
