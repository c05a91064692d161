// Whether stored state fits the operator that asks for it.
import { briefly, errorOf, show, type TidemarkError, VERBOSE } from '../../common/errors.js';
import type { Migration } from '../../core/runtime/engine.js';
import type { Operator } from '../../core/runtime/job-link.js';
import type { Cell, State, Tables } from '../../state/backend.js';
import type { Settings } from '../options.js';
import { idsOf, positionOf, readCell, sourceNamespace } from './namespaces.js';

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
  settings: Settings,
): void {
  const { definition, label } = operator;
  const { options } = definition;
  const stored = storedIdentity(state, namespace);
  const problem = problemWith(definition, stored, settings);
  if (problem && resets(operator, settings)) return;
  if (problem) throw mismatch(operator, problem);
  // The operators after one that only gives time speak for themselves.
  if (options.onGap === 'skip' || definition.givesTime) return;
  for (const { id, replayable } of operator.lineage.origins) {
    const gap = replayable ? gapOf(state, stored, id) : 0;
    if (gap === 0) continue;
    const message =
      VERBOSE &&
      `${label}: the source ${show(id)} has moved on by ${gap} events without it. Subscribe all its pipelines in ` +
        "one tick, pass onGap: 'skip' to do without those events, or call job.reset() to read them again.";
    throw errorOf('SOURCE_GAP', message, label, id, gap);
  }
}

/** Migrates or resets the state if need be, and records it as the operator's. Call `checkCompatibility` first. */
export function takeOver(operator: Operator, state: State, namespace: string, settings: Settings): void {
  const { definition, lineage } = operator;
  const { name, kind = name, shape } = definition;
  const { version } = settings;
  const stored = storedIdentity(state, namespace);
  const problem =
    problemWith(definition, stored, settings) ??
    (stored?.kind && migrateState(operator, state.of(namespace), stored, settings));
  if (problem) {
    const error = mismatch(operator, problem);
    if (!resets(operator, settings)) throw error;
    const message = VERBOSE
      ? `${operator.label}: its state does not fit it, and has been reset, as onMismatch says.`
      : briefly('reset', operator.label, problem);
    console.warn(`Tidemark: ${message}`);
    resetOperator(state, namespace);
  }
  const tables = state.of(namespace);
  const cell = identityCell(tables);
  const identity = cell.value;
  const from = identity.version;
  const missed = lineage.origins.reduce((total, { id }) => total + gapOf(state, identity, id), 0);
  if (from === version && missed === 0 && identity.kind === kind && identity.shape === shape) return;
  Object.assign(identity, { kind, shape, version, missed: identity.missed + missed });
  cell.touch();
  recordPositions(state, tables, lineage.origins);
}

/** Empties an operator's state. That is a decision to start from here, so it leaves no gap. */
export function resetOperator(state: State, namespace: string): void {
  const sources = idsOf(state, sourceNamespace).map((id) => ({ id }));
  state.remove(namespace);
  recordPositions(state, state.of(namespace), sources);
}

/** What keeps stored state from an operator, as the middle of a `mismatch`. In short, what has stored it. */
function problemWith(
  definition: Operator['definition'],
  stored: Identity | undefined,
  { version, migrate }: Settings,
): string | undefined {
  if (stored?.kind === undefined) return undefined;
  const { name, kind = name, shape } = definition;
  if (!adaptation(definition, stored)) {
    if (!isOfKind(definition, stored))
      return VERBOSE ? `${stored.kind}, but it is now ${kind}. Change it back,` : stored.kind;
    if (stored.version === version && stored.shape !== shape)
      return VERBOSE
        ? `${stored.shape}, but it now has ${shape}. Raise the job's version and pass migrate,`
        : `${stored.shape}`;
  }
  if (stored.version === version || migrate || !definition.migrate) return undefined;
  return `version ${stored.version}${VERBOSE ? `, but the job is at version ${version}. Pass migrate,` : ''}`;
}

/** Gives a problem if the aggregator is another, and yet `migrate` has left every accumulator as it was. */
function migrateState(
  { definition, label }: Operator,
  tables: Tables,
  stored: Identity,
  { version, migrate, codec }: Settings,
): string | undefined {
  const { shape, options } = definition;
  const adapt = adaptation(definition, stored);
  const from = stored.version;
  if (from === version || !migrate) {
    adapt?.(tables, (value) => value);
    return undefined;
  }

  // Only the user knows what a custom aggregator can read.
  let mustConvert = !adapt && shape !== stored.shape && shape !== 'custom' && stored.shape !== 'custom';
  let isUnconverted = false;
  const spell = (value: unknown): string => codec.encode(value, () => label);
  (adapt ?? definition.migrate)?.(tables, (value, part, key) => {
    const before = mustConvert && part.startsWith('accumulator') && spell(value);
    const result = upgraded(migrate(value, { from, id: options.id ?? '', part, key }), value, label);
    if (before) mustConvert = isUnconverted = spell(result) === before;
    return result;
  });
  if (!isUnconverted) return undefined;
  if (!VERBOSE) return `${stored.shape}`;
  return `${stored.shape}, but it now has ${shape}, and migrate has changed no accumulator. Convert them,`;
}

function resets({ definition }: Operator, settings: Settings): boolean {
  return (definition.options.onMismatch ?? settings.onMismatch) === 'reset';
}

function mismatch({ definition, lineage, label }: Operator, problem: string): TidemarkError {
  const id = VERBOSE && show(definition.options.id ?? lineage.origins[0]?.id);
  const message =
    VERBOSE &&
    `${label}: its state was stored by ${problem} give it a new id, pass onMismatch: 'reset', or call job.reset(${id}). ` +
      'To read replayable sources again as well, call job.reset().';
  return errorOf('STATE_MISMATCH', message, label, problem);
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

function gapOf(state: State, identity: Identity | undefined, sourceId: string): number {
  return Math.max(0, positionOf(state, sourceId).events - (identity?.positions.get(sourceId) ?? 0));
}
