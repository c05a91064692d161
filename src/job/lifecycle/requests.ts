import { until } from '../../core/runtime/mailbox.js';
import type { Checkpointer, SaveOptions } from '../checkpoint/checkpointer.js';
import type { Outcome, Request } from '../leader/transport.js';
import { loadOnDemand } from '../load.js';
import { operatorNamespace } from '../topology/namespaces.js';
import type { Attempt, JobParts } from './parts.js';
import { isStoreFailure, storeFailure, type Task } from './task.js';

const DONE = { value: undefined };

/** Resolves to whether the job had any unsaved events. */
export function writeInbox({ inbox, settings }: JobParts): Promise<boolean> {
  return inbox.write().catch((error: unknown) => {
    throw storeFailure(settings, 'write to the inbox of', error);
  });
}

/** Carries out what is asked of a job: here if it leads, and otherwise in the tab that does. */
export class Requests {
  readonly #job: JobParts;
  readonly #checkpointer: Checkpointer;
  #isSavePlanned = false;

  constructor(job: JobParts, checkpointer: Checkpointer) {
    this.#job = job;
    this.#checkpointer = checkpointer;
  }

  /** After `signal` has aborted, nobody waits for the result. */
  async perform(request: Request, signal?: AbortSignal, attempt?: Attempt): Promise<unknown> {
    const job = this.#job;
    // These two revive a job that has failed before their turn, as on the data that they are to replace.
    let revives = request.do === 'import' || (request.do === 'reset' && request.id === undefined);
    const here = (step: Request): Promise<Outcome> =>
      job.serially(() => {
        if (job.task) revives = false;
        return this.#here(step);
      });
    while (!signal?.aborted) {
      if (revives && job.lifecycle.is('failed')) {
        revives = false;
        await job.serially(async () => (await loadOnDemand()).revive(job, request));
      }
      job.start();
      if (job.stopped) throw job.stopped.error;
      const outcome = await (attempt?.(() => here({ do: 'checkpoint' })) ?? here(request));
      const answer = outcome ?? (await this.#elsewhere(request));
      if (answer) return answer.value;
    }
    return undefined;
  }

  /** Its failure shows on the status. */
  saveUnawaited(): void {
    const job = this.#job;
    if (this.#isSavePlanned) return;
    this.#isSavePlanned = true;
    job
      .serially(async () => {
        this.#isSavePlanned = false;
        if (job.task) await this.#checkpointer.save(job.task);
      })
      .catch(() => {});
  }

  /** The last checkpoint, at which every operator stops. Failing that, the live events go to the inbox. */
  async saveForClose(): Promise<void> {
    const job = this.#job;
    const { lifecycle, inbox, topology } = job;
    const atCut = (): void => {
      topology.publish(true);
      topology.pause();
      job.task?.closeCommitters();
    };
    const options: SaveOptions = { isAwaited: true, atCut };
    const save = async (): Promise<boolean> => {
      const { task } = job;
      lifecycle.send('close');
      if (!task) return false;
      // There is no later retry. This one writes everything, which mends a log that has gone.
      return this.#checkpointer.save(task, options).catch((error: unknown) => {
        if (!isStoreFailure(error) || !task.checkpoints.isOpen) throw error;
        return this.#checkpointer.save(task, options);
      });
    };
    try {
      while (!(await job.serially(save))) {
        const { phase } = lifecycle;
        if (phase === 'following' || phase === 'suspended') await writeInbox(job);
        if (phase !== 'restoring' && phase !== 'running') return;
      }
    } catch (error) {
      if (isStoreFailure(error)) await inbox.write().catch(() => {});
      throw error;
    }
  }

  /** Writes the unsaved events to the store's inbox, if the page is going away or another tab leads. */
  handOver(): void {
    const { inbox, lifecycle, transport } = this.#job;
    // Nobody is left to hear of a failure at unload. If the page does come back, the events are still kept.
    if (inbox.isUnloading) inbox.writeNow().catch(() => {});
    else if (lifecycle.phase === 'following') transport?.handOver(this.#checkpointer);
  }

  async #here(request: Request): Promise<Outcome> {
    const job = this.#job;
    const { task } = job;
    if (!task) return undefined;
    if (request.do === 'checkpoint') return this.#checkpoint(task);
    if (request.do === 'refresh') {
      const { context, engine } = job.topology.operators.get(operatorNamespace(request.id)) ?? {};
      context?.turn(() => engine?.refresh?.());
      return DONE;
    }
    return (await loadOnDemand()).maintain(job, this.#checkpointer, task, request);
  }

  async #elsewhere(request: Request): Promise<Outcome> {
    const { lifecycle, mailbox } = this.#job;
    const { phase } = lifecycle;
    if (phase === 'suspended') await until(mailbox, () => lifecycle.phase !== 'suspended');
    if (request.do === 'collect') return DONE;
    return phase === 'following' ? this.#job.transport?.ask(request) : undefined;
  }

  async #checkpoint(task: Task): Promise<Outcome> {
    const job = this.#job;
    // Other tabs write their events to the inbox before they ask.
    if (job.settings.isShared) await (await loadOnDemand()).collect(job, task);
    job.mailbox.take(() => job.topology.publish(false));
    return (await this.#checkpointer.save(task, { isAwaited: true })) ? DONE : undefined;
  }
}
