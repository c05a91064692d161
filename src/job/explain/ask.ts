import { invalidKey, isKey, type Key } from '../../common/keys.js';
import { checkName } from '../../common/options.js';
import { until } from '../../core/runtime/mailbox.js';
import { collect } from '../inbox/collect.js';
import type { Outcome } from '../leader/transport.js';
import type { JobParts } from '../lifecycle/parts.js';
import type { Task } from '../lifecycle/task.js';
import { loadFailure } from '../load.js';
import type { Explanation } from './explanation.js';

/** Puts the question to the tab that leads, which may be this one. */
export function explain(job: JobParts, id: string, key: Key | undefined): Promise<Explanation> {
  checkName('job.explain', 'id', id);
  if (key !== undefined && !isKey(key)) throw invalidKey('job.explain', key);
  return job.perform({ do: 'explain', id, key }) as Promise<Explanation>;
}

/** Answers once the events that came before the question have been handled. */
export async function explainHere(job: JobParts, task: Task, id: string, key?: Key): Promise<Outcome> {
  const { topology, mailbox, settings } = job;
  const { explainNow } = await import('./explain.js').catch(loadFailure);
  if (settings.isShared) await collect(job, task);
  await until(mailbox, () => true);
  if (task.signal.aborted) return undefined;
  return { value: explainNow({ topology, state: task.state, now: mailbox.clock.now() }, id, key) };
}

/** For the inspector of a tab that follows. */
export async function sampleHere(job: JobParts): Promise<Outcome> {
  const { sampleOf } = await import('./sample.js').catch(loadFailure);
  return { value: sampleOf(job) };
}
