// The names under which a job's tables are stored. Sources and operators may share an id.
import type { Operator } from '../../core/runtime/job-link.js';
import type { Cell, State } from '../../state/backend.js';

export type AnyHost = Operator;

/** Holds what concerns the inbox, which outlasts a reset or an import. */
export const INBOX = 'inbox';

export const sourceOwner = (id: string): string => `source ${id}`;
export const timeOwner = (sourceId: string): string => `time ${sourceId}`;
export const operatorOwner = (id: string): string => `operator ${id}`;

/** The id in an owner's name, if that is of the given kind. */
export function idIn(owner: string, kind: (id: string) => string): string | undefined {
  return owner.startsWith(kind('')) ? owner.slice(kind('').length) : undefined;
}

/** Gives `undefined` for an operator that lacks the id that it needs. */
export function ownerOf({ definition, lineage }: AnyHost): string | undefined {
  const { id } = definition.options;
  if (id !== undefined) return operatorOwner(id);
  return definition.givesTime ? timeOwner(lineage.origins.map((origin) => origin.id).join('+')) : undefined;
}

/** How far a source has been read. */
export interface Position {
  events: number;
  offset: unknown;
  flushed: boolean;
}

export function positionOf(state: State, sourceId: string): Cell<Position> {
  return state
    .of(sourceOwner(sourceId))
    .cell<Position>('position', { events: 0, offset: undefined, flushed: false });
}

export function sourceIds(state: State): string[] {
  return state.namespaces().flatMap((owner) => idIn(owner, sourceOwner) ?? []);
}

/** The replayable sources that have given an event. */
export function replayedSources(state: State): string[] {
  return sourceIds(state).filter((id) => positionOf(state, id).value.offset !== undefined);
}
