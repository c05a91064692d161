import { show, TidemarkError } from '../../common/errors.js';
import { nextTask } from '../../common/slices.js';
import type { Connect } from '../../core/runtime/channel.js';
import type { JobLink } from '../../core/runtime/job-link.js';
import { Mailbox } from '../../core/runtime/mailbox.js';
import { clock } from '../../core/rxjs/stream.js';
import type { State } from '../../state/backend.js';
import { Checkpointer } from '../checkpoint/checkpointer.js';
import { Handover } from '../inbox/handover.js';
import type { LiveEvent } from '../inbox/inbox-records.js';
import { Inbox } from '../inbox/inbox.js';
import { type Request, type Seat, soleSeat } from '../leader/election.js';
import { SeparateSeat } from '../leader/separate.js';
import { SharedSeat } from '../leader/shared.js';
import type { Settings } from '../options.js';
import type { AnyHost } from '../topology/namespaces.js';
import { RestartGroup } from '../topology/restart-group.js';
import { share } from '../topology/share.js';
import { Topology } from '../topology/topology.js';
import { watchPage } from './page.js';
import { Requests } from './requests.js';
import { figuresOf, StatusBoard } from './status.js';
import { isStale, isStoreFailure, storeFailure, Tenure } from './task.js';

/** The started jobs of this page or process, by store and name. */
const started = new Map<string, Runtime>();

/** A job's life: it starts, takes its seat, restores or follows, loses and regains its state, and stops. */
export class Runtime implements JobLink {
  readonly mailbox = new Mailbox(clock);
  readonly settings: Settings;
  readonly topology: Topology;
  readonly restartGroup: RestartGroup;
  readonly inbox: Inbox;
  readonly seat: Seat;
  readonly checkpointer: Checkpointer;
  readonly status = new StatusBoard(() => figuresOf(this.#state, this.topology));
  /** There while this job owns its state. */
  tenure: Tenure | undefined;
  /** Why the job takes nothing more in, once it has failed or is closing. */
  stopped: { error: unknown } | undefined;
  readonly #key: string;
  readonly #requests = new Requests(this);
  readonly #handover = new Handover(this);
  /** The last state that it owned, which can still be read after it has stopped. */
  #state: State | undefined;
  /** Restores, checkpoints and the like follow one another here. */
  #work: Promise<unknown> = Promise.resolve();
  /** Counts the times that it has let go of its state, so that a restore can tell that it is no longer wanted. */
  #departures = 0;
  /** Errors for the members that could not be added. */
  readonly #refusals: (() => void)[] = [];
  #closing: Promise<void> | undefined;
  #unwatchPage: (() => void) | undefined;

  constructor(settings: Settings) {
    const { name, store, isShared } = settings;
    this.settings = settings;
    this.topology = new Topology(settings);
    this.restartGroup = new RestartGroup(this);
    this.checkpointer = new Checkpointer(this);
    this.seat = !store.spansTabs
      ? soleSeat(name)
      : isShared
        ? new SharedSeat(this)
        : new SeparateSeat(name, store);
    this.inbox = new Inbox({
      mailbox: this.mailbox,
      settings,
      sources: this.topology.sources,
      storedInbox: () => store.inbox(this.seat.name),
      onHeld: () => this.#handover.send(),
      onFilling: () => !this.checkpointer.isFailing && this.save(),
    });
    this.#key = JSON.stringify([store.location, name]);
  }

  share<T>(connect: Connect<T>, viewId?: string): Connect<T> {
    return share(connect, viewId === undefined ? undefined : this.#handover.mirror(viewId));
  }

  showView(id: string, rows: unknown): void {
    this.#handover.showView(id, rows);
  }

  join(host: AnyHost): (() => void) | undefined {
    return this.admit(
      () => this.topology.addHost(host),
      (error) => host.abort(error),
    );
  }

  /** Adds a member, which starts once the tick is over, so that all pipelines of one tick see the same events. */
  admit(add: () => () => void, refuse: (error: unknown) => void): (() => void) | undefined {
    let leave;
    try {
      if (this.stopped) throw this.stopped.error;
      leave = add();
    } catch (error) {
      // In a later task, or a `retry()` would spin for ever without letting the page breathe.
      this.#refusals.push(() => refuse(error));
      void nextTask().then(() => this.mailbox.take(() => this.#refuse()));
      return undefined;
    }
    this.start();
    void Promise.resolve().then(this.mailbox.hold());
    this.mailbox.takeFirst(() => this.startMembers());
    return leave;
  }

  /** Call it in a turn. */
  startMembers(): void {
    if (!this.tenure) return;
    this.topology.start(this.tenure.state);
    this.inbox.replay();
  }

  start(): void {
    if (this.status.phase !== 'idle' || this.stopped) return;
    const problem =
      'was started again in this page or process, as by a hot reload. The newer one has taken over.';
    const replaced = new TidemarkError('JOB_REPLACED', `The job ${show(this.settings.name)} ${problem}`);
    this.#work = Promise.allSettled([this.#work, started.get(this.#key)?.close(replaced)]);
    started.set(this.#key, this);
    this.#unwatchPage = watchPage({
      hidden: () => this.save(),
      leaving: (how) => this.#leavePage(how),
      back: () => this.#returnToPage(),
    });
    this.status.setPhase('restoring');
    const release = this.mailbox.hold();
    void this.serially(() => this.enter()).finally(release);
  }

  /** Resolves once the job runs or follows, or has been closed. */
  async restored(): Promise<void> {
    do await this.serially(() => {});
    while (this.status.phase === 'restoring');
    if (this.status.phase === 'failed') throw this.stopped?.error;
  }

  serially<R>(task: () => Promise<R> | R): Promise<R> {
    const result = this.#work.then(task);
    this.#work = result.catch(() => {});
    return result;
  }

  perform(request: Request): Promise<unknown> {
    return this.#requests.perform(request);
  }

  save(): void {
    if (this.stopped) return;
    if (this.status.phase === 'following') this.#handover.send();
    else this.#requests.saveUnawaited();
  }

  /** Ownership has moved, to this tab or away from it. */
  moved(): void {
    if (this.status.phase === 'suspended' || this.#isOver) return;
    this.stepDown();
    this.status.setPhase('restoring');
    void this.serially(() => this.enter());
  }

  /** Takes the seat, and restores or follows. Call it within `serially`. */
  async enter(): Promise<void> {
    if (this.tenure || this.status.phase === 'suspended' || this.#isOver) return;
    const departures = this.#departures;
    const release = this.mailbox.hold();
    let tenure: Tenure | undefined;
    this.status.setPhase('restoring');
    try {
      await this.inbox.beginRestore();
      const isOwner = await this.seat.take();
      tenure = isOwner ? new Tenure(this.settings, this.seat.name) : undefined;
      const events = tenure && (await this.#restore(tenure));
      // A tab that has been replaced meanwhile must not shut out its successor.
      if (tenure && departures === this.#departures) await this.#shutOutOthers(tenure);
      if (departures === this.#departures) this.#settleIn(tenure, events ?? []);
    } catch (error) {
      if (isStale(error)) void this.serially(() => this.enter());
      else this.fail(error);
    }
    this.inbox.endRestore();
    if (tenure && tenure !== this.tenure) await tenure.disconnect();
    if (this.#isAway) this.seat.leave();
    release();
  }

  /** Lets go of the state without a checkpoint. The live events that this loses are still in the inbox. */
  stepDown(): void {
    const { tenure } = this;
    this.#departures++;
    this.tenure = this.inbox.backlog = undefined;
    this.topology.pause();
    this.checkpointer.cancel();
    if (!tenure) return;
    tenure.state.onChange = () => {};
    tenure.closeCouriers();
    // A commit may be under way. The next restore waits for it, and for the log to be closed.
    void this.serially(() => tenure.disconnect());
    this.mailbox.between(() => {});
  }

  fail(error: unknown): void {
    if (this.#isOver) return;
    const { tenure } = this;
    this.stopped = { error };
    this.stepDown();
    this.checkpointer.noteOverflow('inbox');
    this.status.note('failure', error);
    // Without a tenure the stored data has been refused, and is to be left untouched.
    const salvage = tenure && Promise.allSettled([this.inbox.writeNow(true), tenure.backlog.blame()]);
    this.#stop('failed', { error });
    void this.serially(async () => {
      await salvage;
      this.#vacate();
    });
  }

  /** Lets a failed job start again, on whatever its store then holds. */
  revive(): void {
    this.stopped = this.#closing = undefined;
    this.status.note('failure');
    this.status.phase = 'idle';
  }

  /** With a reason, subscribers get that as an error instead of completing. */
  close(reason?: TidemarkError): Promise<void> {
    if (this.#closing) return this.#closing;
    const problem = 'is closed. Create a new job of that name to go on from its state.';
    this.stopped ??= {
      error: reason ?? new TidemarkError('JOB_CLOSED', `The job ${show(this.settings.name)} ${problem}`),
    };
    for (const source of this.topology.sources.values()) source.stopReading();
    return (this.#closing = this.#requests.saveForClose().finally(() => {
      this.stepDown();
      if (!this.#isOver) this.#stop('closed', reason && { error: reason });
      return this.serially(() => this.#vacate());
    }));
  }

  get #isOver(): boolean {
    return this.status.phase === 'closed' || this.status.phase === 'failed';
  }

  get #isAway(): boolean {
    return this.status.phase === 'suspended' || this.#isOver;
  }

  /** A store that cannot be read leaves the tenure empty and unconnected, to run in memory. */
  async #restore(tenure: Tenure): Promise<LiveEvent[]> {
    let found;
    try {
      found = await tenure.connect((reason) => this.onLost(tenure, reason));
    } catch (error) {
      if (!isStoreFailure(error)) throw error;
      this.checkpointer.failed(error);
      return [];
    }
    const events = await tenure.restore(found);
    this.checkpointer.succeeded();
    return events;
  }

  /** Any failure but a stale write will show again at the first checkpoint. */
  async #shutOutOthers({ stored }: Tenure): Promise<void> {
    if (!this.settings.store.spansTabs) return;
    await stored?.append([]).catch((error: unknown) => (isStale(error) ? Promise.reject(error) : undefined));
  }

  /** The store says that its data may be gone. */
  onLost(tenure: Tenure, reason: unknown): void {
    void this.serially(() => {
      if (tenure !== this.tenure) return;
      tenure.log.invalidate();
      this.checkpointer.failed(storeFailure(this.settings, 'keep', reason));
    });
  }

  #settleIn(tenure: Tenure | undefined, events: readonly LiveEvent[]): void {
    this.#state = tenure?.state;
    this.status.note('set aside', tenure?.backlog.problem);
    this.status.setPhase(tenure ? 'running' : 'following');
    if (!tenure) return this.#handover.send();
    if (this.inbox.overflow) this.checkpointer.noteOverflow('lost');
    this.tenure = tenure;
    this.inbox.open(tenure.backlog, events);
    tenure.state.onChange = () => this.checkpointer.schedule();
    if (tenure.state.hasChanges) this.checkpointer.schedule();
    this.mailbox.takeFirst(() => this.startMembers());
  }

  #stop(phase: 'closed' | 'failed', failure: { error: unknown } | undefined): void {
    for (const source of this.topology.sources.values()) source.stopReading();
    this.#unwatchPage?.();
    this.restartGroup.review();
    this.status.setPhase(phase);
    this.mailbox.takeFirst(() => {
      this.#refuse();
      this.topology.finish(failure);
    });
  }

  #refuse(): void {
    for (const refuse of this.#refusals.splice(0)) refuse();
  }

  #vacate(): void {
    this.seat.leave();
    if (started.get(this.#key) === this) started.delete(this.#key);
  }

  #leavePage(how: 'unload' | 'cache' | 'freeze'): void {
    this.inbox.isUnloading = true;
    this.#handover.send();
    if (how === 'unload') return this.seat.unload?.();
    // A frozen tab may keep a log of its own, but must not hold up others, and a cached page may hold no lock.
    if (how === 'freeze' && !this.settings.isShared) return;
    this.stepDown();
    this.seat.leave();
    this.status.setPhase('suspended');
  }

  #returnToPage(): void {
    this.inbox.isUnloading = false;
    if (this.status.phase !== 'suspended') return;
    this.status.setPhase('restoring');
    void this.serially(() => this.enter());
  }
}
