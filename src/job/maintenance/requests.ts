// The requests that read or change a job's state as a whole. Loaded with the first of them.
import { loadDeferred } from '#deferred';
import { TidemarkError } from '../../common/errors.js';
import { inSlices } from '../../common/slices.js';
import { until } from '../../core/runtime/mailbox.js';
import type { Checkpointer } from '../checkpoint/checkpointer.js';
import { loadAnswers } from '../explain/ask.js';
import { collect } from '../inbox/collect.js';
import { hasLocks } from '../leader/locks.js';
import type { Outcome, Request } from '../leader/transport.js';
import type { JobParts } from '../lifecycle/parts.js';
import { writeInbox } from '../lifecycle/requests.js';
import { isStoreFailure, storeFailure, Task } from '../lifecycle/task.js';
import type { Settings } from '../options.js';
import { INBOX, operatorNamespace, sourceNamespace } from '../topology/namespaces.js';
import { Erasure, idOf } from './erasure.js';
import { otherPlaces, visit } from './other-tabs.js';
import { planReset, readSnapshot, replaceState, resetSource } from './snapshots.js';

/** Call it within `serially`. */
export async function maintain(
  job: JobParts,
  checkpointer: Checkpointer,
  task: Task,
  request: Request,
): Promise<Outcome> {
  if (request.do === 'collect') return (await collect(job, task)) && { value: undefined };
  if (request.do === 'explain') return (await loadAnswers()).explainHere(job, task, request.id, request.key);
  if (request.do === 'sample') return (await loadAnswers()).sampleHere(job);
  if (request.do === 'export') {
    const text = await checkpointer.encode(task, joinLines(task.checkpoints.export()));
    checkpointer.schedule();
    return text === undefined ? undefined : { value: text };
  }
  const snapshot = request.do === 'import' ? await readSnapshot(request.snapshot, job.settings) : undefined;
  // A change to state that lives in memory alone would be undone once the store is back.
  if (!task.checkpoints.isOpen) return checkpointer.save(task).then(() => undefined);
  // First, since a `deliver` that starts again adopts their unsent results. The caller sees to any that are busy now.
  if (request.do === 'reset' && request.id === undefined) await resetClosedTabs(job);
  const change = new Change(job, checkpointer, task, request.do);
  if (!(await change.prepare())) return undefined;
  switch (request.do) {
    case 'import':
      return change.replaceAll(() => replaceState(task.state, snapshot));
    case 'replace':
      return change.replaceAll(() => request.replace());
    case 'reset':
      return request.id === undefined
        ? change.replaceAll(() => replaceState(task.state))
        : change.reset(request.id);
    case 'prune':
      return change.prune(new Set([...job.topology.known, ...request.keep, INBOX]));
    case 'keys':
      return change.candidates();
    case 'forget':
      return change.forget(request);
    default:
      throw olderLeader(request.do);
  }
}

export function olderLeader(member: string): TidemarkError {
  const problem =
    'the leading tab runs an older release of Tidemark, which cannot do that. Close or reload it.';
  return new TidemarkError('NOT_READY', `job.${member}: ${problem}`);
}

function* joinLines(lines: Iterable<string>): Generator<unknown, string> {
  let text = '';
  for (const line of lines) yield (text += `${line}\n`);
  return text;
}

/** One change to the state of a running task. It is saved so that nothing of what it deletes stays in the store. */
class Change {
  /** What the store's inbox had before. */
  records: ReadonlyMap<string, string> = new Map();
  readonly #job: JobParts;
  readonly #checkpointer: Checkpointer;
  readonly #task: Task;
  readonly #member: string;

  constructor(job: JobParts, checkpointer: Checkpointer, task: Task, member: string) {
    this.#job = job;
    this.#checkpointer = checkpointer;
    this.#task = task;
    this.#member = member;
  }

  /** Has every event handled that can be, and the others put in the inbox. Resolves to whether the task has lasted. */
  async prepare(): Promise<boolean> {
    const { mailbox, inbox } = this.#job;
    await until(mailbox, () => true);
    if (inbox.hasWaiting) await writeInbox(this.#job);
    this.records = (await collect(this.#job, this.#task)) ?? this.records;
    await until(mailbox, () => true);
    return !this.#task.signal.aborted;
  }

  async replaceAll(replace: () => void): Promise<Outcome> {
    const { inbox, status } = this.#job;
    const outcome = await this.#restartOn(() => {
      replace();
      discardWaiting(inbox);
      const { setAside } = this.#task.backlog;
      for (const { key } of setAside.rows()) setAside.delete(key);
      status.clear(/^(set aside|lost|refused )/);
    });
    // A checkpoint deletes them too, but does not say if it fails.
    if (outcome && this.records.size > 0)
      await this.#inStore('empty the inbox of', this.#task.storedInbox.delete([...this.records.keys()]));
    return outcome;
  }

  reset(id: string): Promise<Outcome> {
    const reset = planReset(this.#task.state, id);
    this.#job.status.note(`refused ${operatorNamespace(id)}`);
    return this.#restartOn(reset);
  }

  async prune(keep: ReadonlySet<string>): Promise<Outcome> {
    const { state } = this.#task;
    const outcome = await this.inTurn(() => {
      const unclaimed = state.namespaces().filter((namespace) => !keep.has(namespace));
      const waiting = discardWaiting(this.#job.inbox, (source) => !keep.has(sourceNamespace(source)));
      for (const namespace of unclaimed) {
        // An operator that has left must not find that the source has gone back.
        if (namespace === sourceNamespace(idOf(namespace))) resetSource(state, idOf(namespace));
        state.remove(namespace);
      }
      return [...new Set([...unclaimed.map(idOf), ...waiting])];
    });
    return outcome?.value.length ? this.#save(outcome) : outcome;
  }

  async candidates(): Promise<Outcome> {
    const deferred = await loadDeferred();
    return this.inTurn(() =>
      new Erasure(this.#job, this.#task, deferred).once((erasure) => erasure.candidates(this.records)),
    );
  }

  async forget({ targets }: Extract<Request, { do: 'forget' }>): Promise<Outcome> {
    const job = this.#job;
    const deferred = await loadDeferred();
    const erased = await this.inTurn(() => {
      const erasure = new Erasure(job, this.#task, deferred);
      const failure = erasure.once(() => erasure.forget(targets));
      job.topology.tape.clear();
      job.skipper?.discard();
      job.status.note('set aside', this.#task.backlog.problem);
      return { erasure, failure };
    });
    if (!erased || !(await this.#save(erased))) return undefined;
    const { erasure, failure } = erased.value;
    // The checkpoint has deleted the records whose events are all handled. Later ones came after this call.
    const left = await this.#inStore('read the inbox of', this.#task.storedInbox.read());
    const earlier = new Map([...left].filter(([id]) => this.records.has(id)));
    // What waits in memory is read anew.
    if (await this.#inStore('erase from the inbox of', erasure.scrub(earlier, targets))) {
      job.lifecycle.send('restart');
      await this.#task.checkpoints.close();
      await job.enter();
    }
    if (failure) throw failure;
    return { value: true };
  }

  /** What `work` throws fails the job, whose state may be half changed. */
  inTurn<R>(work: () => R): Promise<{ value: R } | undefined> {
    return new Promise((resolve, reject) => {
      this.#job.mailbox.take(() => {
        try {
          resolve(this.#task.signal.aborted ? undefined : { value: work() });
        } catch (error) {
          this.#job.fail(error);
          reject(error);
        }
      });
    });
  }

  /** Stops the operators, changes the state, starts them on it, and saves. */
  async #restartOn(change: () => void): Promise<Outcome> {
    const job = this.#job;
    const { topology } = job;
    const outcome = await this.inTurn(() => {
      topology.pause();
      this.#task.closeCommitters();
      change();
      job.startTopology();
      // No subscriber here will replace the rows that other tabs are shown of these.
      for (const [namespace, { definition, engine }] of topology.retired) {
        if (definition.isView && !topology.operators.has(namespace) && !engine?.countKeys?.())
          job.transport?.show(definition.options.id ?? '', []);
      }
    });
    return outcome && this.#save(outcome);
  }

  async #save(outcome: Outcome): Promise<Outcome> {
    const task = this.#task;
    this.#job.topology.isRefused = false;
    task.checkpoints.invalidate();
    const isSaved = await this.#checkpointer.save(task).catch((error: unknown) => {
      if (!isStoreFailure(error)) throw error;
      const { message, cause } = error as Error;
      const problem = 'the new state is in force but unsaved, and a restart would bring back the old one.';
      throw new TidemarkError('STORE_FAILED', `job.${this.#member}: ${problem} ${message}`, { cause });
    });
    return isSaved && !task.signal.aborted ? outcome : undefined;
  }

  #inStore<R>(verb: string, call: Promise<R>): Promise<R> {
    return call.catch((error: unknown) => {
      throw storeFailure(this.#job.settings, verb, error);
    });
  }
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

/** The next new tab would pick up what a closed one has left. Without locks, a frozen one cannot be told from that. */
export async function resetClosedTabs(job: JobParts): Promise<void> {
  const { settings, tabs } = job;
  if (settings.store.spansTabs && !hasLocks()) return;
  for (const place of await otherPlaces(job)) {
    // A fork leaves the newer state whole.
    if (tabs.isFork ? place.version === settings.version : (place.version ?? 0) <= settings.version)
      await visit(settings, place, () => wipe(settings, place.name));
  }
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

/** Drops the events that wait for these sources, or for any. Returns the source of each. */
function discardWaiting(
  inbox: JobParts['inbox'],
  isGone: (source: string) => boolean = () => true,
): string[] {
  const gone = inbox.waiting.filter(({ source }) => isGone(source));
  inbox.waiting = inbox.waiting.filter(({ source }) => !isGone(source));
  for (const event of gone) inbox.backlog?.receipts.add(event);
  return gone.map(({ source }) => source);
}
