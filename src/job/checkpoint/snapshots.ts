// Changes to a job's state as a whole: what reset and import do between stopping and restarting its operators.
import { codeOf, show, TidemarkError } from '../../common/errors.js';
import { inSlices } from '../../common/slices.js';
import type { State } from '../../state/backend.js';
import { Log } from '../../state/checkpoint/log.js';
import type { Settings } from '../options.js';
import { checkVersions, resetOperator, resetSource } from '../topology/compatibility.js';
import { INBOX, operatorOwner, sourceOwner } from '../topology/namespaces.js';

/** A snapshot is the chunks of a base, one a line. */
export async function readSnapshot(snapshot: string, { codec, version }: Settings): Promise<State> {
  const where = 'The snapshot';
  const chunks = snapshot
    .trim()
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter(Boolean);
  const log = new Log(codec);
  const { state } = await inSlices(log.read(where, chunks.length > 0 ? chunks : [''])).catch(
    (cause: unknown) => {
      if (codeOf(cause) !== 'STORE_DAMAGED') throw cause;
      const problem = `the snapshot ${show(snapshot)} is cut short, altered or no snapshot at all.`;
      const cure = 'Pass the whole text that job.export() gave.';
      throw new TidemarkError('STORE_DAMAGED', `job.import: ${problem} ${cure}`, { cause });
    },
  );
  checkVersions(where, state, version);
  return state;
}

/** Empties the state, and then fills it from a snapshot, if there is one. */
export function replaceState(state: State, snapshot?: State): void {
  for (const owner of state.namespaces()) if (owner !== INBOX) state.remove(owner);
  for (const name of snapshot?.namespaces() ?? []) {
    if (name === INBOX) continue;
    for (const source of snapshot?.of(name).all() ?? []) {
      const table = state.of(name).table(source.name);
      for (const { key, value } of source.rows()) table.insert(key, value);
    }
  }
}

/** Returns the way to reset the operator or source of that id. Throws if there is none. */
export function planReset(state: State, id: string): () => void {
  const owners = state.namespaces();
  const [isOperator, isSource] = [operatorOwner, sourceOwner].map((kind) => owners.includes(kind(id)));
  if (!isOperator && !isSource) {
    const problem = `no operator or source has the id ${show(id)}. job.status$ lists those that have state.`;
    throw new TidemarkError('UNKNOWN_ID', `job.reset: ${problem}`);
  }
  return () => {
    if (isSource) resetSource(state, id);
    if (isOperator) resetOperator(state, id);
  };
}
