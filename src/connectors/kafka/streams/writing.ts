// What a sink and a shuffle have in common: they turn events into records, within the turns of the task's job.
import { show, TidemarkError } from '../../../common/errors.js';
import { LOST_CURES } from '../../../core/runtime/host.js';
import type { JobLink } from '../../../core/runtime/job-link.js';
import type { EventSkipper } from '../../../job/lifecycle/parts.js';

/** Writes once the present event has gone through, and never if `onEventError` skips it. */
export function unlessSkipped({ skipper }: JobLink, write: () => void): void {
  if (skipper) (skipper as EventSkipper).hold(write, false);
  else write();
}

/** For an event that has not been written. No checkpoint may count it as handled. */
export function failUnlessSkipped(job: JobLink, error: unknown): void {
  if (!job.skipper?.skip(error)) job.fail(error);
}

export function notFromTask(where: string, ...event: [unknown?]): TidemarkError {
  const what = event.length > 0 ? `the event ${show(event[0])}` : 'its input';
  const problem = `${what} does not come straight from a topic of this task, so it could not commit with its offset.`;
  return new TidemarkError('NO_JOB', `${where}: ${problem} ${LOST_CURES}`);
}
