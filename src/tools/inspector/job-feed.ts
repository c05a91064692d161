import { show, TidemarkError } from '../../common/errors.js';
import { isKey, type Key } from '../../common/keys.js';
import { type Sample, sampleOf } from '../../job/explain/sample.js';
import type { Job } from '../../job/job.js';
import { operatorNamespace } from '../../job/topology/namespaces.js';
import { partsOf } from '../parts.js';
import type { Answer, Feed } from './panel/feed.js';

/** Reads a job of this page or process. Looking does not start it. */
export function jobFeed(where: string, job: Job): Feed {
  const parts = partsOf(where, job);
  // Counting begins here.
  sampleOf(parts);

  async function answer(id: string, key: Key | undefined): Promise<Answer> {
    const { sentence, waits, inputs, heldBy, isPartial } = await job.explain(id, key);
    const value = key === undefined ? undefined : parts.topology.engineOf(operatorNamespace(id))?.get?.(key);
    return {
      sentence,
      value: value === undefined || !parts.lastTask ? undefined : show(value, -2),
      waits: waits.map(({ text }) => text),
      isPartial,
      inputs: inputs.map(({ text }) => text),
      heldBy: heldBy?.node,
    };
  }

  return {
    async sample() {
      const own = sampleOf(parts);
      if (own.phase !== 'following') return own;
      const { errors, ...leading } = (await parts.perform({ do: 'sample' })) as Sample;
      return { ...leading, phase: own.phase, errors: [...new Set([...own.errors, ...errors])] };
    },
    async lookUp(id, text) {
      if (parts.lifecycle.phase === 'idle') throw new TidemarkError('NOT_READY', 'The job has not started.');
      if (text === '') return answer(id, undefined);
      const answers = await Promise.all(keysIn(text).map((key) => answer(id, key)));
      return (
        answers.find(({ waits, value }) => waits.length > 0 || value !== undefined) ?? (answers[0] as Answer)
      );
    },
  };
}

/** What someone may mean who types this: `42` is a number, a string or a bigint, and `"42"` only a string. */
function keysIn(text: string): Key[] {
  let parsed: unknown;
  try {
    parsed = JSON.parse(text);
  } catch {
    return [text];
  }
  if (!isKey(parsed)) return [text];
  if (!/^-?\d+$/.test(text)) return [parsed, text];
  return [...(Number.isSafeInteger(parsed) ? [parsed] : []), text, BigInt(text)];
}
