// Whose stored state is, and whether that is still so.
import { errorOf, show, VERBOSE } from '../../common/errors.js';
import type { Operator } from '../../core/runtime/job-link.js';
import type { Cell, State, Tables } from '../../state/backend.js';
import { positionOf, readCell } from './namespaces.js';

export interface Identity {
  /** Undefined while the state is empty, so that any operator may have it. */
  kind: string | undefined;
  shape: string | undefined;
  version: number;
  /** How many events each source had given when the operator was last attached to it. */
  positions: Map<string, number>;
  /** Events that went by while it was not attached. */
  missed: number;
}

export function storedIdentity(state: State, namespace: string): Identity | undefined {
  return readCell(state, namespace, 'identity');
}

export function identityCell(tables: Tables): Cell<Identity> {
  const empty = { kind: undefined, shape: undefined, version: 0, positions: new Map(), missed: 0 };
  return tables.cell<Identity>('identity', empty);
}

/** Whether the state is another's than this operator's as it now is, or a replayable source has moved on without it. */
export function hasChanged(operator: Operator, state: State, namespace: string, version: number): boolean {
  const { name, kind = name, shape } = operator.definition;
  const stored = storedIdentity(state, namespace);
  if (stored?.kind && (stored.kind !== kind || stored.shape !== shape || stored.version !== version))
    return true;
  return operator.lineage.origins.some(({ id, replayable }) => replayable && gapOf(state, stored, id) > 0);
}

/** Records the state as the operator's, and counts the events that it has missed. */
export function recordOwner(operator: Operator, state: State, namespace: string, version: number): void {
  const { definition, lineage } = operator;
  const { name, kind = name, shape } = definition;
  const tables = state.of(namespace);
  const cell = identityCell(tables);
  const identity = cell.value;
  const missed = lineage.origins.reduce((total, { id }) => total + gapOf(state, identity, id), 0);
  if (identity.version === version && missed === 0 && identity.kind === kind && identity.shape === shape)
    return;
  Object.assign(identity, { kind, shape, version, missed: identity.missed + missed });
  cell.touch();
  recordPositions(state, tables, lineage.origins);
}

/** Refuses the result of a `migrate` that has forgotten to return, which would wipe the value. */
export function upgraded<V>(result: unknown, value: V, where: string): V {
  if (result !== undefined || value === undefined) return result as V;
  const message =
    VERBOSE && `${where}: migrate returned undefined for ${show(value)}. Return the value, changed or not.`;
  throw errorOf('INVALID_RESULT', message, `${where}: migrate`, value);
}

export function recordPositions(state: State, tables: Tables, sources: readonly { id: string }[]): void {
  const cell = identityCell(tables);
  for (const { id } of sources) {
    const { events } = positionOf(state, id);
    if (cell.value.positions.get(id) === events) continue;
    cell.value.positions.set(id, events);
    cell.touch();
  }
}

/** An older program must not go on with state whose shape it does not know. */
export function checkVersions(where: string, state: State, version: number): void {
  for (const namespace of state.namespaces())
    checkVersion(where, storedIdentity(state, namespace)?.version ?? 0, version);
}

export function checkVersion(where: string, stored: number, version: number): void {
  if (stored <= version) return;
  const message =
    VERBOSE &&
    `${where} was stored by version ${stored} of the job, and this is version ${version}. Run the newer program. It is left untouched.`;
  throw errorOf('STORE_NEWER', message, where, stored);
}

export function gapOf(state: State, identity: Identity | undefined, sourceId: string): number {
  return Math.max(0, positionOf(state, sourceId).events - (identity?.positions.get(sourceId) ?? 0));
}
