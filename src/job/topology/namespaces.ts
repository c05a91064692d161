// The names under which a job's tables are stored. Sources and operators may share an id.
import type { Operator } from '../../core/runtime/job-link.js';
import { type Cell, CELLS, type State } from '../../state/backend.js';

/** Holds what concerns the inbox, which outlasts a reset or an import. */
export const INBOX = 'inbox';

export const sourceNamespace = (id: string): string => `source ${id}`;
export const timeNamespace = (sourceId: string): string => `time ${sourceId}`;
export const operatorNamespace = (id: string): string => `operator ${id}`;

/** The ids of the namespaces of one kind. */
export function idsOf(state: State, kind: (id: string) => string): string[] {
  const prefix = kind('');
  return state.namespaces().flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : []));
}

/** Gives `undefined` for an operator that lacks the id that it needs. */
export function namespaceOf({
  definition,
  lineage,
}: Pick<Operator, 'definition' | 'lineage'>): string | undefined {
  const { id } = definition.options;
  if (id !== undefined) return operatorNamespace(id);
  return definition.givesTime
    ? timeNamespace(lineage.origins.map((origin) => origin.id).join('+'))
    : undefined;
}

/** Reads a cell without creating it, which would be a change to checkpoint. */
export function readCell<V>(state: State, namespace: string, name: string): V | undefined {
  return state.namespaces().includes(namespace)
    ? state.of(namespace).table<string, V>(CELLS).get(name)
    : undefined;
}

/** How far a source has been read. */
export interface Position {
  events: number;
  offset: unknown;
  flushed: boolean;
  /** Events that `onEventError` has skipped. */
  skipped?: number;
}

const start = (): Position => ({ events: 0, offset: undefined, flushed: false });

export function positionCell(state: State, sourceId: string): Cell<Position> {
  return state.of(sourceNamespace(sourceId)).cell('position', start());
}

export function positionOf(state: State, sourceId: string): Readonly<Position> {
  return readCell<Position>(state, sourceNamespace(sourceId), 'position') ?? start();
}

/** Of the replayable sources that have given one. */
export function offsetsOf(state: State): Map<string, unknown> {
  const offsets = idsOf(state, sourceNamespace).map((id) => [id, positionOf(state, id).offset] as const);
  return new Map(offsets.filter(([, offset]) => offset !== undefined));
}
