import { Alarm } from '../../common/clock.js';
import { TidemarkError } from '../../common/errors.js';
import { inSlices } from '../../common/slices.js';
import type { Mailbox } from '../../core/runtime/mailbox.js';
import type { Cut } from '../../state/checkpoint/log.js';
import { type Inbox, MAX_UNSAVED } from '../inbox/inbox.js';
import type { StatusBoard } from '../lifecycle/status.js';
import { storeFailure, type Tenure } from '../lifecycle/task.js';
import type { Settings } from '../options.js';
import type { Topology } from '../topology/topology.js';

const LONGEST_RETRY = 30_000;

/** What a checkpointer needs of its job. */
export interface CheckpointedJob {
  readonly mailbox: Mailbox;
  readonly settings: Settings;
  readonly topology: Topology;
  readonly inbox: Inbox;
  readonly status: StatusBoard;
  readonly tenure: Tenure | undefined;
  /** Takes a checkpoint that nobody awaits. */
  save(): void;
  fail(error: unknown): void;
}

/** Decides when a checkpoint is due, and takes it. The job sees to it that only one is under way. */
export class Checkpointer {
  readonly #job: CheckpointedJob;
  readonly #alarm: Alarm;
  #failures = 0;

  constructor(job: CheckpointedJob) {
    this.#job = job;
    this.#alarm = new Alarm(job.mailbox.clock, () => job.save());
  }

  get isFailing(): boolean {
    return this.#failures > 0;
  }

  /** There is something to save. */
  schedule(): void {
    if (this.#alarm.time === Infinity) this.#alarm.setDelay(this.#job.settings.checkpointEvery);
  }

  cancel(): void {
    this.#alarm.set(Infinity);
  }

  /** Reports a failure of the store, and plans a retry. Each waits twice as long as the one before. */
  failed(error: unknown): void {
    const { settings, status } = this.#job;
    this.#alarm.setDelay(Math.min(settings.checkpointEvery * 2 ** this.#failures++, LONGEST_RETRY));
    this.noteOverflow('inbox');
    status.report('store', error);
  }

  succeeded(): boolean {
    this.#failures = 0;
    return this.#job.status.note('store');
  }

  /** Puts it on the status if handled events are in neither a checkpoint nor the inbox. */
  noteOverflow(topic: string): boolean {
    const problem = `More than ${MAX_UNSAVED} live events went unsaved. Only that many are kept for the inbox, and the rest last only in this run's state.`;
    return this.#job.status.note(
      topic,
      this.#job.inbox.overflow ? new TidemarkError('LIMIT_REACHED', problem) : undefined,
    );
  }

  /**
   * Cuts in a turn of its own, and holds back all further turns until the cut is encoded.
   * Gives `undefined` if there is nothing to write, or the tenure has ended. State that cannot be stored fails the job.
   */
  async cut(tenure: Tenure, atCut?: () => void): Promise<Cut | undefined> {
    const job = this.#job;
    try {
      return await new Promise<Cut | undefined>((resolve) => {
        job.mailbox.take(() => {
          if (tenure !== job.tenure) return resolve(undefined);
          job.topology.recordPositions();
          atCut?.();
          resolve(tenure === job.tenure ? inSlices(tenure.log.cut(), job.mailbox.hold()) : undefined);
        });
      });
    } catch (error) {
      job.fail(error);
      throw error;
    }
  }

  /** Resolves to whether all is durable, which it is not if the tenure has ended meanwhile. */
  async checkpoint(tenure: Tenure, atCut?: () => void): Promise<boolean> {
    const { inbox, status, mailbox } = this.#job;
    let settle: ((isDurable: boolean) => void) | undefined;
    let afterwards: (() => unknown)[] = [];
    const cut = await this.cut(tenure, () => {
      atCut?.();
      this.cancel();
      settle = inbox.cut(tenure.backlog);
      afterwards = [...tenure.couriers.values(), tenure.backlog].map((part) => part.cut());
    });
    if (tenure !== this.#job.tenure || !tenure.stored) return false;
    try {
      if (cut) await tenure.log.commit(cut, tenure.stored);
      settle?.(true);
      if (inbox.hasWaiting) await inbox.write();
    } catch (error) {
      settle?.(false);
      throw storeFailure(this.#job.settings, 'save', error);
    }
    await Promise.all(afterwards.map((task) => task()));
    if (cut) status.lastCheckpoint = { time: mailbox.clock.now(), bytes: cut.bytes };
    if ([this.succeeded(), !inbox.overflow && status.note('inbox'), cut].some(Boolean)) status.announce();
    return true;
  }
}
