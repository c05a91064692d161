import type { Observable } from 'rxjs';
import type { Definition } from '../../core/runtime/engine.js';
import { Host } from '../../core/runtime/host.js';
import { type Operator, outputs, type StreamInput, type StreamLineage } from '../../core/runtime/job-link.js';
import { checkJobOptions } from '../../core/rxjs/stateful.js';
import { Stream } from '../../core/rxjs/stream.js';
import type { Transport } from '../leader/transport.js';
import { namespaceOf } from './namespaces.js';
import { share } from './share.js';

interface HostingJob {
  readonly transport: Transport | undefined;
  /** Opens the operator on its stored state, once that is restored. Returns the way to leave, unless it is refused. */
  join(operator: Operator): (() => void) | undefined;
}

/** All subscribers share one engine. A view also shows its last value to newcomers and other tabs. */
export function operatorStream<T, R>(
  job: HostingJob,
  definition: Definition<T, R>,
  { lineage, connect }: StreamInput<T>,
  output: StreamLineage,
): Observable<R> {
  checkJobOptions(definition.name, definition.options);
  const { id } = definition.options;
  let shared: Host<T, R> | undefined;
  const join = share<R>(
    (out, mailbox, scope) => {
      const host = (shared = new Host(definition, lineage, out, mailbox));
      scope.add(() => host.close());
      const leave = job.join(host);
      // Its source must not move on, or end, before the subscriber has heard why.
      if (!leave) return;
      scope.add(leave);
      connect(host, mailbox, scope);
    },
    definition.isView && id !== undefined ? (rows) => job.transport?.show(id, rows) : undefined,
  );
  const parents = [namespaceOf({ definition, lineage }) ?? ''];
  const stream = new Stream<R>({ ...output, parents }, (out, mailbox, scope) => {
    join(out, mailbox, scope);
    // The operator may have been running for other subscribers.
    mailbox.take(() => shared?.announce());
  });
  outputs.set(stream, id);
  return stream;
}
