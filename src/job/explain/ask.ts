import { invalidKey, isKey, type Key } from '../../common/keys.js';
import { checkName } from '../../common/options.js';
import type { JobParts } from '../lifecycle/parts.js';
import { loadFailure } from '../load.js';
import type { Explanation } from './explanation.js';

export const loadAnswers = () => import('./answers.js').catch(loadFailure);

/** Puts the question to the tab that leads, which may be this one. A closed job answers from its last state. */
export async function explain(job: JobParts, id: string, key: Key | undefined): Promise<Explanation> {
  checkName('job.explain', 'id', id);
  if (key !== undefined && !isKey(key)) throw invalidKey('job.explain', key);
  const { lifecycle, lastTask } = job;
  if (lifecycle.is('closed') && lastTask) return (await loadAnswers()).explainTask(job, lastTask, id, key);
  return job.perform({ do: 'explain', id, key }) as Promise<Explanation>;
}
