import { invalidKey, isKey, type Key } from '../../common/keys.js';
import { checkName } from '../../common/options.js';
import type { JobParts } from '../lifecycle/parts.js';
import type { Explanation } from './explanation.js';

/** Puts the question to the tab that leads, which may be this one. */
export function explain(job: JobParts, id: string, key: Key | undefined): Promise<Explanation> {
  checkName('job.explain', 'id', id);
  if (key !== undefined && !isKey(key)) throw invalidKey('job.explain', key);
  return job.perform({ do: 'explain', id, key }) as Promise<Explanation>;
}
