import type { JobStatus } from '../../job/lifecycle/status.js';

export interface KafkaTaskStatus {
  partition: number;
  /** A task that has `'failed'` stays stopped for as long as this worker has it. */
  phase: 'restoring' | 'running' | 'failed';
  /** What has stopped it, or why it is starting again. */
  error: unknown;
  /** How many records of the state's topic it has read to start. */
  restored: number;
  /** By topic, how many offsets of its partition are still to be read. */
  lag: Record<string, number>;
  /** By shuffle, the partitions whose tasks hold its event time back. */
  waitingFor: Record<string, number[]>;
  /** There once it has been restored. */
  job: JobStatus | undefined;
}

export interface KafkaWorkerStatus {
  phase: 'starting' | 'running' | 'closing' | 'closed' | 'failed';
  /** `'degraded'` while there are `errors` that it is trying to overcome, and `'failed'` once it or a task has stopped. */
  health: 'ok' | 'degraded' | 'failed';
  /** What is wrong now, with the worker or any of its tasks. */
  errors: readonly unknown[];
  /** Those that it has now, in the order of their partitions. */
  tasks: KafkaTaskStatus[];
}
