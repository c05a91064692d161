// Whether stored state fits an operator that has changed, and how it is carried over.
import { briefly, errorOf, show, type TidemarkError, VERBOSE } from '../../common/errors.js';
import type { Migration } from '../../core/runtime/engine.js';
import type { Operator } from '../../core/runtime/job-link.js';
import type { State, Tables } from '../../state/backend.js';
import { migrateWindows } from '../../window/general/migrate.js';
import type { Settings } from '../options.js';
import { gapOf, type Identity, recordOwner, storedIdentity, upgraded } from './compatibility.js';
import { resetOperator } from './reset.js';

/** Throws, and changes nothing, if the operator may not have the state. */
export function checkCompatibility(
  operator: Operator,
  state: State,
  namespace: string,
  settings: Settings,
): void {
  const { label } = operator;
  const definition = definitionOf(operator);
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
  const definition = definitionOf(operator);
  const stored = storedIdentity(state, namespace);
  const problem =
    problemWith(definition, stored, settings) ??
    (stored?.kind && migrateState(definition, operator.label, state.of(namespace), stored, settings));
  if (problem) {
    const error = mismatch(operator, problem);
    if (!resets(operator, settings)) throw error;
    const message = VERBOSE
      ? `${operator.label}: its state does not fit it, and has been reset, as onMismatch says.`
      : briefly('reset', operator.label, problem);
    console.warn(`Tidemark: ${message}`);
    resetOperator(state, namespace);
  }
  recordOwner(operator, state, namespace, settings.version);
}

function definitionOf({ definition }: Operator): Operator['definition'] {
  const migrate: Migration = (state, upgrade) =>
    migrateWindows(state, upgrade, definition.shape === undefined);
  return definition.hasWindows ? { ...definition, migrate } : definition;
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
  definition: Operator['definition'],
  label: string,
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
