// `job.get` and `job.keys`.
import { errorOf, show, type TidemarkError, VERBOSE } from '../common/errors.js';
import type { Engine } from '../core/runtime/engine.js';
import { outputs } from '../core/runtime/job-link.js';
import { Stream } from '../core/rxjs/stream.js';
import type { JobParts } from './lifecycle/parts.js';
import { operatorNamespace } from './topology/namespaces.js';

/**
 * The engine that has this method, by an operator's id or output.
 * Gives `undefined` for an operator that has left, and has no state.
 */
export function engineOf(
  job: JobParts,
  method: 'get' | 'keys',
  operator: unknown,
): Engine<never> | undefined {
  const { lifecycle, topology, settings } = job;
  const { phase } = lifecycle;
  const where = `job.${method}`;
  const notReady = (problem: string | false, value: unknown): TidemarkError =>
    errorOf('NOT_READY', VERBOSE && `${where}: ${problem}`, where, value);
  if (phase === 'failed') throw job.stopped?.error;
  if (phase !== 'running' && phase !== 'closed') {
    const cure =
      VERBOSE &&
      (phase === 'following'
        ? 'Another tab has the state: read a toView instead.'
        : 'Await job.ready first.');
    throw notReady(VERBOSE && `the job ${show(settings.name)} is ${phase}. ${cure}`, phase);
  }
  const id =
    operator instanceof Stream && operator.lineage.job?.mailbox === job.mailbox
      ? outputs.get(operator)
      : operator;
  const namespace = typeof id === 'string' ? operatorNamespace(id) : '';
  const engine = topology.engineOf(namespace);
  const subscribed = topology.operators.get(namespace);
  if (!engine && subscribed)
    throw notReady(
      VERBOSE && `${subscribed.label} starts after this tick. Await job.checkpoint() first.`,
      id,
    );
  if (engine ? engine[method] : topology.retired.has(namespace)) return engine;
  const cure =
    VERBOSE &&
    'Give the id, or the very output, of a reduce, aggregate, trailing or process function that has been subscribed.';
  const message = VERBOSE && `${where}: there is no value to read under ${show(namespace && id)}. ${cure}`;
  throw errorOf('UNKNOWN_ID', message, where, namespace && id);
}
