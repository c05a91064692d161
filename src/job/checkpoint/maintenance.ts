// The requests that read or change a job's state as a whole. Loaded with the first of them.
import { TidemarkError } from '../../common/errors.js';
import { inSlices } from '../../common/slices.js';
import { collect } from '../inbox/collect.js';
import type { Outcome, Request } from '../leader/transport.js';
import type { JobParts } from '../lifecycle/parts.js';
import { isStoreFailure, storeFailure, Task } from '../lifecycle/task.js';
import type { Settings } from '../options.js';
import { operatorNamespace } from '../topology/namespaces.js';
import type { Checkpointer } from './checkpointer.js';
import { planReset, readSnapshot, replaceState } from './snapshots.js';

/** Call it within `serially`. */
export async function maintain(
  job: JobParts,
  checkpointer: Checkpointer,
  task: Task,
  request: Request,
): Promise<Outcome> {
  const { state, checkpoints } = task;
  if (request.do === 'export') {
    const text = await checkpointer.encode(task, joinLines(checkpoints.export()));
    checkpointer.schedule();
    return text === undefined ? undefined : { value: text };
  }
  // Tabs of a later release may ask for more.
  if (request.do !== 'import' && request.do !== 'reset') throw unknownRequest(request);
  const snapshot = request.do === 'import' ? await readSnapshot(request.snapshot, job.settings) : undefined;
  const id = request.do === 'reset' ? request.id : undefined;
  const replaceAll = (): void => {
    replaceState(state, snapshot);
    job.inbox.discardWaiting();
    task.backlog.forgetSetAside();
    job.status.clear(/^(set aside|lost|refused )/);
  };
  return change(job, checkpointer, task, request, () => {
    if (id === undefined) return replaceAll;
    const reset = planReset(state, id);
    job.status.note(`refused ${operatorNamespace(id)}`);
    return reset;
  });
}

function unknownRequest(request: Request): TidemarkError {
  const problem = 'the leading tab runs an older release, which cannot do that. Close or reload it.';
  return new TidemarkError('NOT_READY', `job.${request.do}: ${problem}`);
}

function* joinLines(lines: Iterable<string>): Generator<unknown, string> {
  let text = '';
  for (const line of lines) yield (text += `${line}\n`);
  return text;
}

/** Stops the operators, changes the state, starts them on it, and saves. `plan` throws before anything stops. */
async function change(
  job: JobParts,
  checkpointer: Checkpointer,
  task: Task,
  request: Request,
  plan: () => () => unknown,
): Promise<Outcome> {
  const { topology, mailbox } = job;
  if (job.settings.isShared) await collect(job, task);
  // A change to state that lives in memory alone would be undone once the store is back.
  if (!task.checkpoints.isOpen) return checkpointer.save(task).then(() => undefined);
  await mailbox.until(() => true);
  if (task.signal.aborted) return undefined;
  const apply = plan();
  let value: unknown;
  mailbox.take(() => {
    topology.pause();
    task.closeCommitters();
    topology.isRefused = false;
    value = apply();
    task.checkpoints.invalidate();
    job.startTopology();
    // No subscriber here will replace the rows that other tabs are shown of these.
    for (const [namespace, { definition, engine }] of topology.retired) {
      if (definition.isView && !topology.operators.has(namespace) && !engine?.countKeys?.())
        job.transport?.show(definition.options.id ?? '', []);
    }
  });
  const isSaved = await checkpointer.save(task).catch((error: unknown) => {
    if (!isStoreFailure(error)) throw error;
    const { message, cause } = error as Error;
    const outcome = 'the new state is in force but unsaved, and a restart would bring back the old one.';
    throw new TidemarkError('STORE_FAILED', `job.${request.do}: ${outcome} ${message}`, { cause });
  });
  return isSaved && !task.signal.aborted ? { value } : undefined;
}

/** Empties the store of a job that has failed, perhaps on that very data, and lets it start again. */
export async function revive(job: JobParts, request: Request): Promise<void> {
  // An earlier request may have done so.
  if (!job.lifecycle.is('failed')) return;
  if (request.do === 'import') await readSnapshot(request.snapshot, job.settings);
  if (await job.election.elect()) await wipe(job.settings, job.election.name);
  job.inbox.clear();
  job.revive();
}

/** Replaces whatever is stored under a name, readable or not, with an empty checkpoint. */
export async function wipe(settings: Settings, name: string): Promise<void> {
  const task = new Task(settings, name);
  const { checkpoints } = task;
  try {
    const { records } = await task.connect();
    checkpoints.invalidate();
    const cut = await inSlices(checkpoints.cut());
    await task.storedInbox.delete([...records.keys()]);
    await cut?.commit();
  } catch (error) {
    throw storeFailure(settings, 'empty', error);
  } finally {
    await checkpoints.close();
  }
}
