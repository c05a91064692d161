// Whether stored state fits the operator that asks for it.
import { show, TidemarkError } from '../../common/errors.js';
import type { Upgrade } from '../../core/runtime/engine.js';
import { type Cell, CELLS, type State, type Tables } from '../../state/backend.js';
import type { Settings } from '../options.js';
import { type AnyHost, operatorOwner, positionOf, sourceIds, sourceOwner, timeOwner } from './namespaces.js';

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

export function storedIdentity(tables: Tables): Identity | undefined {
  return tables.table<string, Identity>(CELLS).get('identity');
}

function identityOf(tables: Tables): Cell<Identity> {
  const empty = { kind: undefined, shape: undefined, version: 0, positions: new Map(), missed: 0 };
  return tables.cell<Identity>('identity', empty);
}

/** Throws, and changes nothing, if the host may not have the state. */
export function checkClaim(host: AnyHost, state: State, owner: string, { version, migrate }: Settings): void {
  const { definition, label } = host;
  const { name, kind = name, shape, options } = definition;
  const stored = storedIdentity(state.of(owner));
  const reset = `call job.reset(${show(options.id ?? host.lineage.origins[0]?.id)})`;
  const mismatch = (problem: string): TidemarkError =>
    new TidemarkError(
      'STATE_MISMATCH',
      `${label}: its state was stored by ${problem} give it a new id, or ${reset}. ` +
        'To read replayable sources again as well, call job.reset().',
    );

  if (stored?.kind !== undefined) {
    if (stored.kind !== kind) throw mismatch(`${stored.kind}, but it is now ${kind}. Change it back,`);
    if (stored.version === version && stored.shape !== shape) {
      throw mismatch(`${stored.shape}, but it now has ${shape}. Raise the job's version and pass migrate,`);
    }
    if (stored.version < version && definition.migrate && !migrate) {
      throw mismatch(`version ${stored.version}, but the job is at version ${version}. Pass migrate,`);
    }
  }
  // The operators after one that only gives time speak for themselves.
  if (options.onGap === 'skip' || definition.givesTime) return;
  for (const { id, replayable } of host.lineage.origins) {
    const gap = replayable ? gapOf(state, stored, id) : 0;
    if (gap === 0) continue;
    throw new TidemarkError(
      'SOURCE_GAP',
      `${label}: the source ${show(id)} has moved on by ${gap} events without it. Subscribe all its pipelines in ` +
        "one tick, pass onGap: 'skip' to do without those events, or call job.reset() to read them again.",
    );
  }
}

/** Migrates the state if need be, and records it as the host's. */
export function claim(host: AnyHost, state: State, owner: string, { version, migrate }: Settings): void {
  const { definition } = host;
  const { name, kind = name, shape, options } = definition;
  const tables = state.of(owner);
  const cell = identityOf(tables);
  const identity = cell.value;
  const from = identity.version;

  if (identity.kind !== undefined && from < version && migrate) {
    const id = options.id ?? '';
    const upgrade: Upgrade = (value, part, key) =>
      upgraded(migrate(value, { from, id, part, key }), value, host.label);
    definition.migrate?.(tables, upgrade);
  }
  const missed = host.lineage.origins.reduce((total, { id }) => total + gapOf(state, identity, id), 0);
  if (from === version && missed === 0) return;
  Object.assign(identity, { kind, shape, version, missed: identity.missed + missed });
  cell.touch();
  recordPositions(state, tables, host.lineage.origins);
}

/** Refuses the result of a `migrate` that has forgotten to return, which would wipe the value. */
export function upgraded<V>(result: unknown, value: V, where: string): V {
  if (result !== undefined || value === undefined) return result as V;
  const problem = `migrate returned undefined for ${show(value)}. Return the value, changed or not.`;
  throw new TidemarkError('INVALID_RESULT', `${where}: ${problem}`);
}

export function recordPositions(state: State, tables: Tables, sources: readonly { id: string }[]): void {
  const cell = identityOf(tables);
  for (const { id } of sources) {
    const { events } = positionOf(state, id).value;
    if (cell.value.positions.get(id) === events) continue;
    cell.value.positions.set(id, events);
    cell.touch();
  }
}

/** Empties an operator's state. That is a decision to start from here, so it leaves no gap. */
export function resetOperator(state: State, id: string): void {
  const sources = sourceIds(state);
  state.remove(operatorOwner(id));
  recordPositions(
    state,
    state.of(operatorOwner(id)),
    sources.map((source) => ({ id: source })),
  );
}

/** Empties a source's state. It counts its events from zero again, and so must the operators that have seen them. */
export function resetSource(state: State, id: string): void {
  for (const kind of [sourceOwner, timeOwner]) state.remove(kind(id));
  for (const owner of state.namespaces()) {
    if (storedIdentity(state.of(owner))?.positions.delete(id)) identityOf(state.of(owner)).touch();
  }
}

/** An older program must not go on with state whose shape it does not know. */
export function checkVersions(where: string, state: State, version: number): void {
  for (const owner of state.namespaces())
    checkVersion(where, storedIdentity(state.of(owner))?.version ?? 0, version);
}

export function checkVersion(where: string, stored: number, version: number): void {
  if (stored <= version) return;
  const problem = `was stored by version ${stored} of the job, and this is version ${version}. Run the newer program.`;
  throw new TidemarkError('STORE_NEWER', `${where} ${problem} It is left untouched.`);
}

function gapOf(state: State, identity: Identity | undefined, sourceId: string): number {
  return Math.max(0, positionOf(state, sourceId).value.events - (identity?.positions.get(sourceId) ?? 0));
}
