import type { Job } from '../../../job/job.js';
import type { Codec } from '../../../state/checkpoint/codec.js';
import type { Cluster } from '../client/cluster.js';
import type { Fetcher } from '../client/fetcher.js';
import type { Outgoing } from '../client/outgoing.js';

/** What the sources, shuffles and sinks of one run of a task have of it. */
export interface TaskContext {
  readonly cluster: Cluster;
  readonly fetcher: Fetcher;
  readonly job: Job;
  readonly codec: Codec;
  /** Begins each message. */
  readonly where: string;
  readonly partition: number;
  /** How many tasks there are. */
  readonly tasks: number;
  /** How many partitions each topic has. Those of the sinks are there before the first event. */
  readonly widths: ReadonlyMap<string, number>;
  /** The next transaction. */
  readonly outgoing: Outgoing;
  /** How many offsets there are still to read, by topic. */
  readonly lags: Map<string, number>;
  /** Whether the sources should wait for a commit. */
  readonly isFull: boolean;
  /** There is something to commit that the job's state does not show. */
  changed(): void;
  /** Resolves once the task has started. What fails before that is a refusal, and no fault of an event. */
  readonly started: Promise<void>;
  /** Awaited before the events of any source, since each may move time on where it meets an idle shuffle. */
  wakeSenders(signal: AbortSignal): Promise<unknown>;
  /** Ends the run. No `catchError` or `retry` in the pipeline can prevent that. */
  abort(reason: unknown): void;
}
