import { Backoff } from '../../common/backoff.js';
import { Alarm } from '../../common/clock.js';
import { errorOf, show, VERBOSE } from '../../common/errors.js';
import { inSlices, nextTask } from '../../common/slices.js';
import type { Checkpoint } from '../../state/checkpoint/checkpoints.js';
import type { LiveEvent } from '../inbox/inbox-records.js';
import { MAX_UNSAVED } from '../inbox/inbox.js';
import type { JobParts } from '../lifecycle/parts.js';
import { isStale, isStoreFailure, storeFailure, type Task } from '../lifecycle/task.js';
import { offsetsOf } from '../topology/namespaces.js';

/** For a job that waits for its store. */
const FIRST_RETRY = 250;

export interface SaveOptions {
  /** Someone will rely on it, so with nothing to write it makes sure that the last one is still in the store. */
  isAwaited?: boolean;
  /** Called in the turn of the cut, before it. */
  atCut?: () => void;
}

/** Decides when a checkpoint is due, and takes it. The job sees to it that only one is under way. */
export class Checkpointer {
  /** Resolves once the replayable sources have acknowledged the last checkpoint. */
  acknowledged: Promise<unknown> | undefined;
  readonly #job: JobParts;
  readonly #alarm: Alarm;
  readonly #backoff: Backoff;
  #patience = new AbortController();

  constructor(job: JobParts) {
    this.#job = job;
    this.#alarm = new Alarm(job.mailbox.clock, () => job.save());
    this.#backoff = new Backoff(job.settings.checkpointEvery);
  }

  /** There is something to save. */
  schedule(): void {
    const { checkpointEvery } = this.#job.settings;
    if (this.#alarm.time !== Infinity || checkpointEvery === Infinity) return;
    this.#alarm.setDelay(checkpointEvery);
    // A hidden tab's timers may wait for minutes, and the tab may be killed meanwhile.
    if (globalThis.document?.visibilityState === 'hidden') void nextTask().then(() => this.#job.save());
  }

  cancel(): void {
    this.#alarm.set(Infinity);
  }

  /** Reports a failure of the store, and plans a retry. */
  failed(error: unknown): void {
    this.#alarm.setDelay(this.#backoff.next());
    this.#job.lifecycle.send('degrade');
    this.noteOverflow('inbox');
    this.#job.status.report('store', error);
  }

  /** Returns whether that takes an error off the status. */
  succeeded(): boolean {
    this.#backoff.reset();
    this.#job.lifecycle.send('recover');
    return this.#job.status.note('store');
  }

  /** Puts it on the status if handled events are in neither a checkpoint nor the inbox. */
  noteOverflow(topic: string): boolean {
    const message =
      VERBOSE &&
      `More than ${MAX_UNSAVED} live events went unsaved. Only that many are kept for the inbox, and the rest last only in this run's state.`;
    return this.#job.status.note(
      topic,
      this.#job.inbox.overflow ? errorOf('LIMIT_REACHED', message, topic, MAX_UNSAVED) : undefined,
    );
  }

  /**
   * Fills a task's state, and gives the inbox's events. A store that cannot be read leaves it empty, to run in memory.
   * Gives `undefined` if it was waiting for the store, and has been told to stop.
   */
  async restore(task: Task): Promise<LiveEvent[] | undefined> {
    const { settings, status, mailbox } = this.#job;
    const { signal } = this.#patience;
    const backoff = new Backoff(FIRST_RETRY);
    let found;
    while (!found) {
      try {
        found = await this.#connect(task);
      } catch (error) {
        if (!isStoreFailure(error)) throw error;
        if (signal.aborted && (error as Error).cause === signal.reason) return undefined;
        if (settings.onStoreFailure !== 'wait') {
          this.failed(error);
          return [];
        }
        status.report('store', error);
        if (signal.aborted) return undefined;
        await new Promise<void>((wake) => {
          const cancel = mailbox.clock.sleep(backoff.next(), wake);
          signal.onabort = () => wake(cancel());
        });
      }
    }
    const events = await task.restore(found.records);
    this.succeeded();
    // A tab that has been replaced meanwhile must not shut out its successor. Other failures will show again.
    if (settings.store.spansTabs && !task.signal.aborted)
      await task.checkpoints.fence().catch(rethrowIfStale);
    return events;
  }

  /** Ends any wait for the store. Once the job is told to close, it waits no more. */
  stopWaiting(): void {
    this.#patience.abort();
    if (!this.#job.stopped) this.#patience = new AbortController();
  }

  /** Resolves to whether all is durable, which it is not if the job has let go of the task meanwhile. */
  async save(task: Task, options: SaveOptions = {}): Promise<boolean> {
    const job = this.#job;
    try {
      // A job that has run in memory can go on as it is only if the store turns out to be empty.
      if (!task.checkpoints.isOpen && !(await this.#connect(task)).isEmpty)
        return this.#rejoin(task, options, [...offsetsOf(task.state).keys()]);
      return await this.#checkpoint(task, options);
    } catch (error) {
      const isOver = task.signal.aborted;
      if (isStale(error) && isOver) return false;
      if (isStale(error) && job.settings.store.spansTabs) return this.#rejoin(task, options);
      if (!isOver && isStoreFailure(error)) this.failed(error);
      else if (!isOver) job.fail(error);
      throw error;
    }
  }

  /**
   * Encodes state in a turn of its own, and holds back all further turns until that is done.
   * Gives `undefined` if the task has ended. State that cannot be stored fails the job.
   */
  async encode<R>(task: Task, steps: Generator<unknown, R>, atCut?: () => void): Promise<R | undefined> {
    const job = this.#job;
    try {
      return await new Promise<R | undefined>((resolve) => {
        job.mailbox.take(() => {
          if (task.signal.aborted) return resolve(undefined);
          job.topology.recordPositions();
          atCut?.();
          resolve(task.signal.aborted ? undefined : inSlices(steps, job.mailbox.hold()));
        });
      });
    } catch (error) {
      job.fail(error);
      throw error;
    }
  }

  /** Opens a task's store, and listens for news that its data may be gone, or be another's. */
  #connect(task: Task): ReturnType<Task['connect']> {
    const job = this.#job;
    const onLost = (reason: unknown): void => {
      if (task !== job.task) return;
      if (isStale(reason)) return job.settings.store.spansTabs ? job.restart() : job.fail(reason);
      task.checkpoints.invalidate();
      this.failed(storeFailure(job.settings, 'keep', reason));
    };
    return task.connect((reason) => void job.serially(() => onLost(reason)), this.#patience.signal);
  }

  async #checkpoint(task: Task, { isAwaited, atCut }: SaveOptions): Promise<boolean> {
    const { inbox, status, mailbox, topology, settings } = this.#job;
    const { checkpoints } = task;
    let settle: ((isDurable: boolean) => void) | undefined;
    let afterwards: (() => unknown)[] = [];
    let offsets = task.committed;
    if (checkpoints.prepare) await inSlices(checkpoints.prepare());
    const cut: Checkpoint | undefined = await this.encode(task, checkpoints.cut(), () => {
      atCut?.();
      this.cancel();
      settle = inbox.cut(task.backlog);
      offsets = offsetsOf(task.state);
      afterwards = [...task.committers.values(), task.backlog].map((part) => part.cut());
    });
    if (task.signal.aborted || !checkpoints.isOpen) return false;
    if (topology.isRefused) return true;
    try {
      if (cut) await cut.commit();
      else if (isAwaited && !(await checkpoints.verify().then(() => true, rethrowIfStale))) {
        checkpoints.invalidate();
        return this.#checkpoint(task, {});
      }
      settle?.(true);
      if (inbox.hasWaiting) await inbox.write();
    } catch (error) {
      settle?.(false);
      throw storeFailure(settings, 'save', error);
    }
    task.committed = offsets;
    const acknowledgements = [...topology.readings].map(([id, reading]) => reading.commit(offsets.get(id)));
    this.acknowledged = Promise.all([this.acknowledged, ...acknowledgements]).then(() => {});
    await Promise.all(afterwards.map((step) => step()));
    if (cut) status.lastCheckpoint = { time: mailbox.clock.now(), bytes: cut.bytes };
    const hasRecovered = this.succeeded();
    const hasRoomAgain = !inbox.overflow && status.note('inbox');
    if (cut || hasRecovered || hasRoomAgain) status.announce();
    return true;
  }

  /**
   * The store holds what this task does not. The job starts over from that, and replays its own unsaved events.
   * `unsaved` are the replayable sources that it has read while it ran in memory alone.
   */
  async #rejoin(left: Task, options: SaveOptions, unsaved: string[] = []): Promise<boolean> {
    const job = this.#job;
    job.lifecycle.send('restart');
    await left.checkpoints.close();
    if (job.settings.isShared) job.election.leave();
    await job.enter();
    const ended = unsaved.find((id) => !job.topology.sources.has(id));
    // At once, so that two tabs which take the state from each other both make progress.
    const isSaved = !!job.task?.checkpoints.isOpen && (await this.save(job.task, options));
    if (ended === undefined) return isSaved;
    const problem =
      VERBOSE && 'ended before the store could be opened, so nothing that it gave is saved or delivered';
    const where = `source ${show(ended)}`;
    const error = errorOf('STORE_FAILED', VERBOSE && `${where}: ${problem}. Subscribe to it again.`, where);
    job.status.report('lost', error);
    throw error;
  }
}

/** Lets any failure pass but that another writer has the state. */
function rethrowIfStale(error: unknown): void {
  if (isStale(error)) throw error;
}
