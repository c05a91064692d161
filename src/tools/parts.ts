import { VERBOSE } from '../common/errors.js';
import { check } from '../common/options.js';
import type { Stream } from '../core/rxjs/stream.js';
import type { Job } from '../job/job.js';
import type { JobParts } from '../job/lifecycle/parts.js';

/**
 * What lies behind a job. Each of its streams leads there, and one that is never subscribed has no effect, so a page
 * without these tools needs no code for them.
 */
export function partsOf(where: string, job: Job): JobParts {
  check(typeof job?.replayable === 'function', where, 'job', VERBOSE && 'what createJob gave', job);
  return (job.replayable(where, () => []) as Stream<unknown>).lineage.job as unknown as JobParts;
}
