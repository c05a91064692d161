// Loaded with the first question.
import type { Key } from '../../common/keys.js';
import { until } from '../../core/runtime/mailbox.js';
import { collect } from '../inbox/collect.js';
import type { Outcome } from '../leader/transport.js';
import type { JobParts } from '../lifecycle/parts.js';
import type { Task } from '../lifecycle/task.js';
import { explainNow } from './explain.js';
import type { Explanation } from './explanation.js';
import { sampleOf } from './sample.js';

/** Answers once the events that came before the question have been handled. */
export async function explainHere(job: JobParts, task: Task, id: string, key?: Key): Promise<Outcome> {
  if (job.settings.isShared) await collect(job, task);
  await until(job.mailbox, () => true);
  if (task.signal.aborted) return undefined;
  return { value: explainTask(job, task, id, key) };
}

export function explainTask(
  { topology, mailbox, lifecycle }: JobParts,
  { state }: Task,
  id: string,
  key?: Key,
): Explanation {
  return explainNow({ topology, state, now: mailbox.clock.now(), isClosed: lifecycle.is('closed') }, id, key);
}

/** For the inspector of a tab that follows. */
export function sampleHere(job: JobParts): Outcome {
  return { value: sampleOf(job) };
}
