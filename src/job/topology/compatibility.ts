// Whether stored state fits the operator that asks for it.
import { show, TidemarkError } from '../../common/errors.js';
import type { Migration, Upgrade } from '../../core/runtime/engine.js';
import type { Operator } from '../../core/runtime/job-link.js';
import type { Cell, State, Tables } from '../../state/backend.js';
import type { Settings } from '../options.js';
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

/** Throws, and changes nothing, if the operator may not have the state. */
export function checkCompatibility(
  operator: Operator,
  state: State,
  namespace: string,
  { version, migrate }: Settings,
): void {
  const { definition, label } = operator;
  const { name, kind = name, shape, options } = definition;
  const stored = storedIdentity(state, namespace);
  const reset = `call job.reset(${show(options.id ?? operator.lineage.origins[0]?.id)})`;
  const mismatch = (problem: string): TidemarkError =>
    new TidemarkError(
      'STATE_MISMATCH',
      `${label}: its state was stored by ${problem} give it a new id, or ${reset}. ` +
        'To read replayable sources again as well, call job.reset().',
    );

  if (stored?.kind !== undefined) {
    const isAdapted = !!adaptation(definition, stored);
    if (!isAdapted && !isOfKind(definition, stored))
      throw mismatch(`${stored.kind}, but it is now ${kind}. Change it back,`);
    if (!isAdapted && stored.version === version && stored.shape !== shape) {
      throw mismatch(`${stored.shape}, but it now has ${shape}. Raise the job's version and pass migrate,`);
    }
    if (stored.version < version && definition.migrate && !migrate) {
      throw mismatch(`version ${stored.version}, but the job is at version ${version}. Pass migrate,`);
    }
  }
  // The operators after one that only gives time speak for themselves.
  if (options.onGap === 'skip' || definition.givesTime) return;
  for (const { id, replayable } of operator.lineage.origins) {
    const gap = replayable ? gapOf(state, stored, id) : 0;
    if (gap === 0) continue;
    throw new TidemarkError(
      'SOURCE_GAP',
      `${label}: the source ${show(id)} has moved on by ${gap} events without it. Subscribe all its pipelines in ` +
        "one tick, pass onGap: 'skip' to do without those events, or call job.reset() to read them again.",
    );
  }
}

/** Migrates the state if need be, and records it as the operator's. */
export function takeOver(
  operator: Operator,
  state: State,
  namespace: string,
  { version, migrate }: Settings,
): void {
  const { definition, lineage } = operator;
  const { name, kind = name, shape, options } = definition;
  const tables = state.of(namespace);
  const cell = identityCell(tables);
  const identity = cell.value;
  const from = identity.version;

  if (identity.kind !== undefined) {
    const id = options.id ?? '';
    const upgrade: Upgrade | undefined =
      from < version && migrate
        ? (value, part, key) => upgraded(migrate(value, { from, id, part, key }), value, operator.label)
        : undefined;
    const adapt = adaptation(definition, identity);
    if (adapt) adapt(tables, upgrade ?? ((value) => value));
    else if (upgrade) definition.migrate?.(tables, upgrade);
  }
  const missed = lineage.origins.reduce((total, { id }) => total + gapOf(state, identity, id), 0);
  if (from === version && missed === 0 && identity.kind === kind && identity.shape === shape) return;
  Object.assign(identity, { kind, shape, version, missed: identity.missed + missed });
  cell.touch();
  recordPositions(state, tables, lineage.origins);
}

function isOfKind({ name, kind = name, formerKind }: Operator['definition'], stored: Identity): boolean {
  return stored.kind === kind || stored.kind === formerKind;
}

/** The migration that carries state of another kind or shape over, if only named parts have come or gone. */
function adaptation(definition: Operator['definition'], stored: Identity): Migration | undefined {
  const isSame = isOfKind(definition, stored) && stored.shape === definition.shape;
  return isSame ? undefined : definition.adapt?.(stored, definition);
}

/** Refuses the result of a `migrate` that has forgotten to return, which would wipe the value. */
export function upgraded<V>(result: unknown, value: V, where: string): V {
  if (result !== undefined || value === undefined) return result as V;
  const problem = `migrate returned undefined for ${show(value)}. Return the value, changed or not.`;
  throw new TidemarkError('INVALID_RESULT', `${where}: ${problem}`);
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
  const problem = `was stored by version ${stored} of the job, and this is version ${version}. Run the newer program.`;
  throw new TidemarkError('STORE_NEWER', `${where} ${problem} It is left untouched.`);
}

function gapOf(state: State, identity: Identity | undefined, sourceId: string): number {
  return Math.max(0, positionOf(state, sourceId).events - (identity?.positions.get(sourceId) ?? 0));
}
