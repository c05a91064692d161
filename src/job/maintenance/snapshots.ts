// Changes to a job's state as a whole: what reset and import do between stopping and restarting its operators.
import { codeOf, show, TidemarkError } from '../../common/errors.js';
import type { State } from '../../state/backend.js';
import type { Settings } from '../options.js';
import { checkVersions, identityCell, storedIdentity } from '../topology/compatibility.js';
import { idsOf, INBOX, operatorNamespace, sourceNamespace, timeNamespace } from '../topology/namespaces.js';
import { resetOperator } from '../topology/reset.js';

export async function readSnapshot(snapshot: string, settings: Settings): Promise<State> {
  const where = 'The snapshot';
  const lines = snapshot
    .trim()
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter(Boolean);
  const state = await settings
    .checkpointsOf(settings.name)
    .stage(where, lines.length > 0 ? lines : [''])
    .catch((cause: unknown) => {
      if (codeOf(cause) !== 'STORE_DAMAGED') throw cause;
      const problem = `the snapshot ${show(snapshot)} is cut short, altered or no snapshot at all.`;
      const cure = 'Pass the whole text that job.export() gave.';
      throw new TidemarkError('STORE_DAMAGED', `job.import: ${problem} ${cure}`, { cause });
    });
  checkVersions(where, state, settings.version);
  return state;
}

/** Empties the state, and then fills it from a snapshot, if there is one. */
export function replaceState(state: State, snapshot?: State): void {
  for (const namespace of state.namespaces()) if (namespace !== INBOX) state.remove(namespace);
  for (const namespace of snapshot?.namespaces() ?? []) {
    if (namespace === INBOX) continue;
    for (const source of snapshot?.of(namespace).all() ?? []) {
      const table = state.of(namespace).table(source.name);
      for (const { key, value } of source.rows()) table.insert(key, value);
    }
  }
}

/** Returns the way to reset the operator or source of that id. Throws if there is none. */
export function planReset(state: State, id: string): () => void {
  const [isOperator, isSource] = [operatorNamespace, sourceNamespace].map((kind) =>
    idsOf(state, kind).includes(id),
  );
  if (!isOperator && !isSource) {
    const problem = `no operator or source has the id ${show(id)}. job.status$ lists those that have state.`;
    throw new TidemarkError('UNKNOWN_ID', `job.reset: ${problem}`);
  }
  return () => {
    if (isSource) resetSource(state, id);
    if (isOperator) resetOperator(state, operatorNamespace(id));
  };
}

/** Empties a source's state. It counts its events from zero again, and so must the operators that have seen them. */
export function resetSource(state: State, id: string): void {
  for (const kind of [sourceNamespace, timeNamespace]) state.remove(kind(id));
  for (const namespace of state.namespaces()) {
    if (storedIdentity(state, namespace)?.positions.delete(id)) identityCell(state.of(namespace)).touch();
  }
}
