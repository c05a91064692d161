import type { OperatorFunction } from 'rxjs';
import { errorOf, VERBOSE } from '../../common/errors.js';
import { checkChoice, checkName, checkOptions } from '../../common/options.js';
import { HeapTables } from '../../state/heap/tables.js';
import type { Definition, StateOptions } from '../runtime/engine.js';
import { Host, LOST_CURES } from '../runtime/host.js';
import type { StreamLineage } from '../runtime/job-link.js';
import { Stream, toStream } from './stream.js';

/** Checks the `StateOptions`, and that there is no other option but those in `known`. Call it before reading any. */
export function checkStateOptions(where: string, options: StateOptions, known: readonly string[] = []): void {
  checkOptions(where, options, [...known, 'id', 'onGap', 'onMismatch']);
  // A job checks these too, and they mean nothing without one, so only a development build tells so early.
  if (VERBOSE) checkJobOptions(where, options);
}

export function checkJobOptions(where: string, options: StateOptions): void {
  if (options.id !== undefined) checkName(where, 'id', options.id);
  checkChoice(where, 'onGap', options.onGap, ['error', 'skip']);
  checkChoice(where, 'onMismatch', options.onMismatch, ['error', 'reset']);
}

/**
 * Makes an operator of an engine. Outside a job each subscription gets an engine with fresh state.
 * In a job all subscribers share one, on the state that is stored under the operator's id.
 * Pass a function where the definition depends on the input, as on whether that has timestamps.
 */
export function stateful<T, R>(
  define: Definition<T, R> | ((input: StreamLineage) => Definition<T, R>),
): OperatorFunction<T, R> {
  return (source) => {
    const input = toStream('pipe', source);
    const { lineage } = input;
    const { job } = lineage;
    const definition = typeof define === 'function' ? define(lineage) : define;
    const { givesTime, maxAhead, lateness, isEndless, options } = definition;
    const output = givesTime
      ? { job, origins: lineage.origins, timed: true, timeline: {}, maxAhead }
      : { ...lineage, lateness, isEndless: isEndless || lineage.isEndless };
    if (job) return job.run(definition, input, output);

    return new Stream(output, (out, mailbox, scope) => {
      const host = new Host(definition, lineage, out, mailbox);
      if (options.id !== undefined) {
        const message =
          VERBOSE &&
          `${host.label}: an id needs a job. Drop it, or pipe from job.source or job.replayable. ${LOST_CURES}`;
        return mailbox.take(() => host.abort(errorOf('NO_JOB', message, host.label)));
      }
      scope.add(() => host.close());
      host.open(new HeapTables());
      input.connect(host, mailbox, scope);
    });
  };
}
