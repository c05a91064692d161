import type { OperatorFunction } from 'rxjs';
import { TidemarkError } from '../../common/errors.js';
import { checkChoice, checkName, checkOptions } from '../../common/options.js';
import { HeapTables } from '../../state/heap/tables.js';
import type { Connect } from '../runtime/channel.js';
import type { Definition, StateOptions } from '../runtime/engine.js';
import { Host, LOST_CURES } from '../runtime/host.js';
import type { StreamLineage } from '../runtime/job-link.js';
import { Stream, toStream } from './stream.js';

/** The id of the operator whose very output a stream of a job is. */
export const outputs = new WeakMap<object, string | undefined>();

/** Checks the `StateOptions`, and that there is no other option but those in `known`. Call it before reading any. */
export function checkStateOptions(where: string, options: StateOptions, known: readonly string[] = []): void {
  checkOptions(where, options, [...known, 'id', 'onGap', 'onMismatch']);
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
    const { id } = definition.options;
    let shared: Host<T, R> | undefined;

    const connect: Connect<R> = (out, mailbox, scope) => {
      const host = new Host(definition, lineage, out, mailbox);
      if (!job && id !== undefined) {
        const problem = `an id needs a job. Drop it, or pipe from job.source or job.replayable. ${LOST_CURES}`;
        return mailbox.take(() => host.abort(new TidemarkError('NO_JOB', `${host.label}: ${problem}`)));
      }
      scope.add(() => host.close());
      if (job) {
        const leave = job.join((shared = host));
        // Its source must not move on, or end, before the subscriber has heard why.
        if (!leave) return;
        scope.add(leave);
      } else host.open(new HeapTables());
      input.connect(host, mailbox, scope);
    };

    const parents = job ? [job.namespaceOf({ definition, lineage }) ?? ''] : [];
    const output = definition.givesTime
      ? { job, origins: lineage.origins, parents, timed: true, timeline: {}, maxAhead: definition.maxAhead }
      : {
          ...lineage,
          parents,
          lateness: definition.lateness,
          ...(definition.isEndless && { isEndless: true }),
        };
    if (!job) return new Stream(output, connect);
    const join = job.share(connect, definition.isView ? id : undefined);
    const stream = new Stream<R>(output, (out, mailbox, scope) => {
      join(out, mailbox, scope);
      // The operator may have been running for other subscribers.
      mailbox.take(() => shared?.announce());
    });
    outputs.set(stream, id);
    return stream;
  };
}
