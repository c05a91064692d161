import { TidemarkError } from '../../common/errors.js';
import type { StreamLineage } from '../../core/runtime/job-link.js';
import { Runtime } from '../lifecycle/runtime.js';

/** What a sink needs of its job. */
export type SinkJob = Pick<
  Runtime,
  | 'settings'
  | 'mailbox'
  | 'status'
  | 'topology'
  | 'inbox'
  | 'election'
  | 'task'
  | 'save'
  | 'perform'
  | 'fail'
  | 'draining'
>;

export function jobOf({ job }: StreamLineage): SinkJob {
  if (job instanceof Runtime) return job;
  throw new TidemarkError('NO_JOB', 'deliver: it needs a job. Pipe from job.source or job.replayable.');
}
