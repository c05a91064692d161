import { show, TidemarkError } from '../../common/errors.js';
import type { State } from '../../state/backend.js';
import { planReset, readSnapshot, replaceState } from '../checkpoint/snapshots.js';
import type { Request } from '../leader/election.js';
import { LiveSource } from '../source/live-source.js';
import { replayedSources } from '../topology/namespaces.js';
import type { Runtime } from './runtime.js';
import { isStale, isStoreFailure, storeFailure, type Tenure, wipe } from './task.js';

/** A request's value, or `undefined` if the job lost its state meanwhile, and it must be made again. */
type Outcome = { value: unknown } | undefined;

const DONE = { value: undefined };

/** Carries out what is asked of a job: here if it owns its state, and otherwise in the tab that does. */
export class Requests {
  readonly #job: Runtime;
  #isSavePlanned = false;

  constructor(job: Runtime) {
    this.#job = job;
  }

  async perform(request: Request): Promise<unknown> {
    const job = this.#job;
    // These two revive a job that has failed before their turn, as on the data that they are to replace.
    let revives = request.do === 'import' || (request.do === 'reset' && request.id === undefined);
    const attempt = (): Promise<Outcome> => {
      if (job.tenure) revives = false;
      return this.#here(request);
    };
    for (;;) {
      if (revives && job.status.phase === 'failed') {
        revives = false;
        await job.serially(() => this.#wipe(request));
      }
      job.start();
      if (job.stopped) throw job.stopped.error;
      const outcome = await (request.do === 'drain' ? this.#drain() : job.serially(attempt));
      const answer = outcome ?? (await this.#elsewhere(request));
      if (answer) return answer.value;
    }
  }

  /** Its failure shows on the status. */
  saveUnawaited(): void {
    if (this.#isSavePlanned) return;
    this.#isSavePlanned = true;
    this.#job
      .serially(async () => {
        this.#isSavePlanned = false;
        if (this.#job.tenure) await this.#save(this.#job.tenure);
      })
      .catch(() => {});
  }

  /** The last checkpoint, at which every operator stops. Failing that, the live events go to the inbox. */
  async saveForClose(): Promise<void> {
    const job = this.#job;
    const stop = (): void => {
      job.topology.publish(true);
      job.topology.pause();
      job.tenure?.closeCouriers();
    };
    const save = async (): Promise<Outcome> => {
      const { tenure } = job;
      // There is no later retry. This one writes a base, which mends a log that has gone.
      const again = (error: unknown): Promise<Outcome> =>
        isStoreFailure(error) && tenure?.stored ? this.#save(tenure, stop) : Promise.reject(error);
      return tenure && this.#save(tenure, stop).catch(again);
    };
    try {
      while (!(await job.serially(save))) {
        const { phase } = job.status;
        if (phase === 'following' || phase === 'suspended') await job.inbox.write();
        if (phase !== 'restoring' && phase !== 'running') return;
      }
    } catch (error) {
      if (isStoreFailure(error)) await job.inbox.write().catch(() => {});
      throw error;
    }
  }

  async #here(request: Request): Promise<Outcome> {
    const { tenure, topology, checkpointer, settings, mailbox } = this.#job;
    if (!tenure) return undefined;
    switch (request.do) {
      case 'collect':
        return this.#collect(tenure);
      case 'export': {
        tenure.log.invalidate();
        const cut = await checkpointer.cut(tenure);
        checkpointer.schedule();
        return cut && { value: `${cut.chunks.join('\n')}\n` };
      }
      case 'import': {
        const snapshot = await readSnapshot(request.snapshot, settings);
        return this.#change(tenure, (state) => () => replaceState(state, snapshot), true);
      }
      case 'reset': {
        const { id } = request;
        return this.#change(
          tenure,
          (state) => (id === undefined ? () => replaceState(state) : planReset(state, id)),
          id === undefined,
        );
      }
      default:
        // Other tabs write their events to the inbox before they ask.
        if (settings.isShared) await this.#collect(tenure);
        mailbox.take(() => topology.publish(false));
        return this.#save(tenure);
    }
  }

  async #elsewhere(request: Request): Promise<Outcome> {
    const job = this.#job;
    const { phase } = job.status;
    if (phase === 'suspended') await job.mailbox.until(() => job.status.phase !== 'suspended');
    if (phase !== 'following' || request.do === 'collect') return request.do === 'collect' ? DONE : undefined;
    await job.inbox.write().catch((error: unknown) => {
      throw storeFailure(job.settings, 'write to the inbox of', error);
    });
    return job.seat.ask?.(request);
  }

  async #save(tenure: Tenure, atCut?: () => void): Promise<Outcome> {
    const job = this.#job;
    try {
      if (!tenure.stored && !(await this.#reconnect(tenure)))
        return this.#rejoin(atCut, replayedSources(tenure.state));
      return (await job.checkpointer.checkpoint(tenure, atCut)) ? DONE : undefined;
    } catch (error) {
      if (tenure !== job.tenure && isStale(error)) return undefined;
      if (isStale(error) && job.settings.store.spansTabs) return this.#rejoin(atCut);
      if (tenure === job.tenure && isStoreFailure(error)) job.checkpointer.failed(error);
      else if (tenure === job.tenure) job.fail(error);
      throw error;
    }
  }

  /** For a job that has run in memory. Resolves to whether the store is empty, so that it can go on as it is. */
  async #reconnect(tenure: Tenure): Promise<boolean> {
    const { chunks, records } = await tenure.connect((reason) => this.#job.onLost(tenure, reason));
    return chunks.length + records.size === 0;
  }

  /**
   * The store holds what this job does not. It starts over from that, and replays its own unsaved events.
   * `unsaved` are the replayable sources that it has read while it ran in memory alone.
   */
  async #rejoin(atCut?: () => void, unsaved: string[] = []): Promise<Outcome> {
    const job = this.#job;
    const left = job.tenure;
    job.stepDown();
    await left?.disconnect();
    if (job.settings.isShared) job.seat.leave();
    await job.enter();
    const ended = unsaved.find((id) => !job.topology.sources.has(id));
    // At once, so that two tabs which take the log from each other both make progress.
    const outcome = job.tenure?.stored && (await this.#save(job.tenure, atCut));
    if (ended === undefined) return outcome;
    const problem = `ended before the store could be opened, so nothing that it gave is saved or delivered`;
    const error = new TidemarkError(
      'STORE_FAILED',
      `source ${show(ended)}: ${problem}. Subscribe to it again.`,
    );
    job.status.report('lost', error);
    throw error;
  }

  async #collect(tenure: Tenure): Promise<Outcome> {
    const job = this.#job;
    const records = await tenure.readInbox().catch((error: unknown) => {
      throw storeFailure(job.settings, 'read the inbox of', error);
    });
    if (tenure !== job.tenure) return undefined;
    try {
      // A former owner that was frozen may hand over feed events that reached it after we began to read the feed.
      const events = tenure.backlog.absorb(records);
      const repeats = new Set(
        events.filter((event) => {
          const source = job.topology.sources.get(event.source);
          return source instanceof LiveSource && source.isFeed && event.arrival >= source.readingSince;
        }),
      );
      job.inbox.replay(events.filter((event) => !repeats.has(event)));
      job.mailbox.takeFirst(() => repeats.forEach((event) => tenure.backlog.receipts.add(event)));
    } catch (error) {
      job.fail(error);
      throw error;
    }
    return DONE;
  }

  /** Stops the operators, changes the state, starts them on it, and saves. `plan` throws before anything stops. */
  async #change(tenure: Tenure, plan: (state: State) => () => void, isWhole: boolean): Promise<Outcome> {
    const job = this.#job;
    if (job.settings.isShared) await this.#collect(tenure);
    // A change to state that lives in memory alone would be undone once the store is back.
    if (!tenure.stored) return this.#save(tenure).then(() => undefined);
    await job.mailbox.until(() => true);
    if (tenure !== job.tenure) return undefined;
    const change = plan(tenure.state);
    job.mailbox.take(() => {
      job.topology.pause();
      tenure.closeCouriers();
      change();
      if (isWhole) {
        job.inbox.discardWaiting();
        tenure.backlog.forgetSetAside();
        for (const topic of ['set aside', 'lost']) job.status.note(topic);
      }
      job.startMembers();
      // No subscriber here will replace the rows that other tabs are shown of these.
      for (const [owner, { definition, engine }] of job.topology.retired) {
        const { id = '' } = definition.options;
        if (definition.isView && !job.topology.hosts.has(owner) && !engine?.countKeys?.())
          job.seat.show?.(id, []);
      }
    });
    const outcome = await this.#save(tenure);
    return tenure === job.tenure ? outcome : undefined;
  }

  /** Empties the store of a job that has failed, perhaps on that very data, and lets it start again. */
  async #wipe(request: Request): Promise<void> {
    const job = this.#job;
    // An earlier request may have done so.
    if (job.status.phase !== 'failed') return;
    if (request.do === 'import') await readSnapshot(request.snapshot, job.settings);
    if (await job.seat.take()) await wipe(job.settings, job.seat.name);
    job.inbox.clear();
    job.revive();
  }

  async #drain(): Promise<Outcome> {
    const job = this.#job;
    const tenure = await job.serially(() => job.tenure);
    if (!tenure) return undefined;
    const save = (): Promise<Outcome> => job.serially(() => this.#here({ do: 'checkpoint' }));
    // Only the work that there is now, or it would never end under steady traffic.
    const finish = (work: (() => boolean)[]): Promise<void> =>
      job.mailbox.until(() => tenure !== job.tenure || !work.some((isPending) => isPending()));
    // Events that wait for their turn count as work that there is now.
    await finish([]);
    // Each operator may hand its work on to another.
    for (let rounds = job.topology.pending().length; rounds > 0; rounds--)
      await finish(job.topology.pending());
    await save();
    await finish([...tenure.couriers.values()].map((courier) => courier.pending()));
    // Once more, so that what has been delivered is not sent again after a restart.
    return tenure === job.tenure ? save() : undefined;
  }
}
