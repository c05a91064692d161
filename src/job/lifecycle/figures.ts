import type { Progress } from '../../core/runtime/context.js';
import { countRows } from '../../state/backend.js';
import { storedIdentity } from '../topology/compatibility.js';
import {
  idsOf,
  operatorNamespace,
  positionOf,
  readCell,
  sourceNamespace,
  timeNamespace,
} from '../topology/namespaces.js';
import type { Topology } from '../topology/topology.js';
import type { Figures } from './status.js';
import type { Task } from './task.js';

/** What a job's status says of each operator and source. */
export function figuresOf(task: Task | undefined, topology: Topology): Figures {
  if (!task) return { operators: {}, sources: {} };
  const { state, committed } = task;
  const progressOf = (namespace: string): Partial<Progress> => readCell(state, namespace, 'progress') ?? {};
  const each = <V>(kind: (id: string) => string, describe: (id: string) => V): Record<string, V> =>
    Object.fromEntries(idsOf(state, kind).map((id) => [id, describe(id)]));
  return {
    operators: each(operatorNamespace, (id) => {
      const namespace = operatorNamespace(id);
      const { watermark = -Infinity, late = 0, invalid = 0 } = progressOf(namespace);
      const keys = topology.engineOf(namespace)?.countKeys?.() ?? 0;
      const missed = storedIdentity(state, namespace)?.missed ?? 0;
      return { keys, entries: countRows(state.of(namespace)), watermark, late, invalid, missed };
    }),
    sources: each(sourceNamespace, (id) => {
      const { events, offset, skipped = 0 } = positionOf(state, id);
      const { watermark = -Infinity, invalid = 0 } = progressOf(timeNamespace(id));
      const caughtUp = topology.readings.get(id)?.isCaughtUp ?? offset === undefined;
      return { events, offset, committed: committed.get(id), caughtUp, skipped, watermark, invalid };
    }),
  };
}
