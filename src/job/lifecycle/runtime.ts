import type { Observable } from 'rxjs';
import { loadDeferred } from '#deferred';
import { codeOf, type ErrorCode, errorOf, show, type TidemarkError, VERBOSE } from '../../common/errors.js';
import { nextTask } from '../../common/slices.js';
import type { Definition } from '../../core/runtime/engine.js';
import type {
  Connector,
  JobLink,
  Operator,
  Protection,
  StreamInput,
  StreamLineage,
  Subscribe,
} from '../../core/runtime/job-link.js';
import type { Origin } from '../../core/runtime/lineage.js';
import { Mailbox } from '../../core/runtime/mailbox.js';
import { clock } from '../../core/rxjs/stream.js';
import { storeWindows } from '../../window/in-job.js';
import { Checkpointer } from '../checkpoint/checkpointer.js';
import type { LiveEvent } from '../inbox/inbox-records.js';
import { Inbox } from '../inbox/inbox.js';
import type { Election } from '../leader/election.js';
import { Tabs } from '../leader/tabs.js';
import type { Request, Transport } from '../leader/transport.js';
import { loadOnDemand } from '../load.js';
import type { Settings } from '../options.js';
import { protectionOf } from '../skip/protection.js';
import { operatorStream } from '../topology/operator-stream.js';
import { Reconnector } from '../topology/reconnector.js';
import { Topology } from '../topology/topology.js';
import type { drain, DrainOptions } from './drain.js';
import { figuresOf } from './figures.js';
import { Lifecycle } from './lifecycle.js';
import { pageListenerOf } from './page-listener.js';
import { watchPage } from './page.js';
import type { Attempt, EventSkipper, JobParts } from './parts.js';
import { Requests } from './requests.js';
import { StatusBoard } from './status.js';
import { isStale, Task } from './task.js';

/** The started jobs of this page or process, by store and name. */
const started = new Map<string, Runtime>();

/** Puts a job's parts together, and does what each step of its lifecycle calls for. */
export class Runtime implements JobLink, JobParts {
  declare readonly settings: Settings;
  readonly mailbox = new Mailbox(clock);
  readonly lifecycle = new Lifecycle(
    () => this.#endTask(),
    () => this.status.announce(),
  );
  readonly status: StatusBoard = new StatusBoard(this.lifecycle, () =>
    figuresOf(this.lastTask, this.topology),
  );
  readonly storeWindows = storeWindows;
  declare readonly topology: Topology;
  readonly reconnector = new Reconnector();
  declare readonly inbox: Inbox;
  declare readonly tabs: Tabs;
  /** There while this job leads. */
  task: Task | undefined;
  /** Its state can still be read after the job has stopped. */
  lastTask: Task | undefined;
  skipper: EventSkipper | undefined;
  /** Brought by `deliver`, whose page may well be offline when it drains. Other pages load it on first use. */
  draining: { drain: typeof drain } | undefined;
  declare readonly protection: Protection | undefined;
  /** Why the job takes nothing more in, once it has failed or has been told to close. */
  stopped: { error: unknown } | undefined;
  readonly #key: string;
  readonly #checkpointer: Checkpointer;
  readonly #requests: Requests;
  #work: Promise<unknown> = Promise.resolve();
  /** Errors for the sources and operators that could not be added. */
  readonly #refusals: (() => void)[] = [];
  #closed: Promise<void> | undefined;
  #unwatchPage: (() => void) | undefined;

  constructor(settings: Settings) {
    const { name, store } = settings;
    this.settings = settings;
    this.#key = JSON.stringify([store.location, name]);
    this.tabs = new Tabs(this);
    this.topology = new Topology(settings, this.status, this.mailbox);
    this.protection = settings.onEventError && protectionOf(this);
    this.#checkpointer = new Checkpointer(this);
    this.#requests = new Requests(this, this.#checkpointer);
    this.inbox = new Inbox({
      mailbox: this.mailbox,
      settings,
      topology: this.topology,
      storedInbox: () => store.inbox(this.election.name),
      onHeld: () => this.#requests.handOver(),
      onFilling: () => !this.lifecycle.is('degraded') && this.save(),
    });
  }

  get election(): Election {
    return this.tabs.election;
  }

  get transport(): Transport | undefined {
    return this.tabs.transport;
  }

  run<T, R>(definition: Definition<T, R>, input: StreamInput<T>, output: StreamLineage): Observable<R> {
    return operatorStream(this, definition, input, output);
  }

  report(topic: string, error?: unknown): void {
    this.status.report(topic, error);
  }

  cross<T, R>(
    crossing: { connector?: Connector | undefined },
    origins: readonly Origin[],
    run: Subscribe<T, R>,
  ): Subscribe<T, R> {
    return (output, input$) => {
      crossing.connector = this.reconnector.connector(origins, output);
      if (this.protection) this.protection.operator(run, output, input$);
      else run(output, input$);
    };
  }

  refresh(id: string): void {
    this.perform({ do: 'refresh', id }).catch(() => {});
  }

  join(operator: Operator): (() => void) | undefined {
    return this.admit(
      operator.label,
      () => this.topology.addOperator(operator, (namespace) => this.transport?.onTopologyChange(namespace)),
      (error) => operator.abort(error),
    );
  }

  /** Adds a source or an operator. It starts once the tick is over, so that all pipelines of one tick see the same events. */
  admit(label: string, add: () => () => void, refuse: (error: unknown) => void): (() => void) | undefined {
    let leave;
    try {
      if (this.stopped) throw this.stopped.error;
      leave = add();
    } catch (error) {
      if (!this.stopped) this.status.post(`refused ${label}`, error);
      // In a later task, or a `retry()` would spin for ever without letting the page breathe.
      this.#refusals.push(() => refuse(error));
      void nextTask().then(() => this.mailbox.take(() => this.#refuse()));
      return undefined;
    }
    this.status.post(`refused ${label}`);
    this.start();
    void Promise.resolve().then(this.mailbox.hold());
    this.mailbox.takeFirst(() => this.startTopology());
    return leave;
  }

  /** Starts the sources and operators that wait. Call it in a turn. */
  startTopology(): void {
    if (!this.task) return;
    const { state } = this.task;
    const deferred = this.topology.hasChanged(state) ? loadDeferred() : undefined;
    const isLoading = deferred instanceof Promise;
    if (isLoading) this.waitFor(deferred.catch((error: unknown) => this.fail(error)));
    const hasStarted = !isLoading && this.topology.start(state, deferred?.upgradesOf(this, state));
    // In a turn of its own, so that the replay comes after whatever the operators put off as they start.
    this.mailbox.takeFirst(() => (hasStarted ? this.inbox.replay() : this.startTopology()));
  }

  /** Turns and requests wait for a script, so that all goes on as if it had been there. */
  waitFor(loading: Promise<unknown>): void {
    const loaded = loading.finally(this.mailbox.hold());
    void this.serially(() => loaded);
  }

  start(): void {
    if (this.stopped || !this.lifecycle.send('start')) return;
    const problem =
      VERBOSE &&
      'was started again in this page or process, as by a hot reload. The newer one has taken over.';
    const replaced = this.#errorOf('JOB_REPLACED', problem);
    this.#work = Promise.allSettled([this.#work, started.get(this.#key)?.close(replaced)]);
    started.set(this.#key, this);
    this.#unwatchPage = watchPage(pageListenerOf(this, () => this.#requests.handOver()));
    void this.serially(() => this.enter()).finally(this.mailbox.hold());
  }

  /** Resolves once the job runs or stands by, or has been closed. */
  async restored(): Promise<void> {
    do await this.serially(() => {});
    while (this.lifecycle.is('restoring'));
    if (this.lifecycle.is('failed')) throw this.stopped?.error;
  }

  /** Restores, checkpoints and the like follow one another here. */
  serially<R>(work: () => Promise<R> | R): Promise<R> {
    const result = this.#work.then(work);
    this.#work = result.catch(() => {});
    return result;
  }

  perform(request: Request, signal?: AbortSignal, attempt?: Attempt): Promise<unknown> {
    return this.#requests.perform(request, signal, attempt);
  }

  drain(options?: DrainOptions): Promise<void> {
    const code = this.draining ?? loadDeferred();
    return code instanceof Promise
      ? code.then(({ drain }) => drain(this, options))
      : code.drain(this, options);
  }

  /** Takes a checkpoint that nobody awaits. */
  save(): void {
    if (this.stopped) return;
    if (this.lifecycle.is('standby')) this.#requests.handOver();
    else this.#requests.saveUnawaited();
  }

  restart(): void {
    if (this.lifecycle.send('restart')) void this.serially(() => this.enter());
  }

  /** Takes the job out of `restoring`: it stands for election, and restores or stands by. Call it within `serially`. */
  async enter(): Promise<void> {
    const { lifecycle, settings, inbox } = this;
    if (!lifecycle.is('restoring')) return;
    const { signal } = lifecycle;
    const release = this.mailbox.hold();
    let task: Task | undefined;
    try {
      if (settings.onEventError) this.skipper ??= new (await loadOnDemand()).Skipper(this);
      await this.tabs.connect();
      await inbox.beginRestore();
      if (await this.election.elect()) task = new Task(settings, this.election.name, signal);
      const events = task ? await this.#checkpointer.restore(task) : [];
      // Now, so that a job which says that it runs can be read.
      if (task && this.topology.hasChanged(task.state)) await loadDeferred();
      if (!signal.aborted && events) this.#settleIn(task, events);
      // It has been told to close while it waited for its store.
      else if (!signal.aborted) lifecycle.send('suspend');
    } catch (error) {
      if (isStale(error)) this.restart();
      else this.fail(error);
    }
    inbox.endRestore();
    if (task && task !== this.task) await task.checkpoints.close();
    if (lifecycle.is('suspended', 'closed', 'failed')) this.tabs.leave();
    release();
  }

  /** Stops the job, whose state may be half changed. */
  fail(error: unknown): void {
    if (this.lifecycle.is('closed', 'failed')) return;
    const { task, settings } = this;
    if (codeOf(error) === 'STORE_NEWER' && settings.onNewer === 'fork' && !this.tabs.isFork) {
      console.warn(`Tidemark: ${(error as Error).message} This one forks.`);
      this.tabs.fork();
      return this.restart();
    }
    this.stopped = { error };
    this.#checkpointer.noteOverflow('inbox');
    this.status.note('failure', error);
    // No event is to blame for a missing script. Else, without a task, the stored data is refused and left untouched.
    const salvage =
      codeOf(error) === 'LOAD_FAILED'
        ? Promise.allSettled([this.inbox.writeNow()])
        : task && Promise.allSettled([this.inbox.writeNow(true), task.backlog.blame()]);
    this.#stop('fail', { error });
    void this.serially(async () => {
      await salvage;
      this.#vacate();
    });
  }

  /** Lets a failed job start again, on whatever its store then holds. */
  revive(): void {
    this.stopped = this.#closed = undefined;
    this.status.note('failure');
    this.lifecycle.send('revive');
  }

  /** With a reason, subscribers get that as an error instead of completing. */
  close(reason?: TidemarkError): Promise<void> {
    if (this.#closed) return this.#closed;
    const problem = VERBOSE && 'is closed. Create a new job of that name to go on from its state.';
    this.stopped ??= {
      error: reason ?? this.#errorOf('JOB_CLOSED', problem),
    };
    this.topology.stopReading();
    this.#checkpointer.stopWaiting();
    return (this.#closed = this.#requests.saveForClose().finally(async () => {
      this.#stop('finish', reason && { error: reason });
      await this.serially(() => this.#vacate());
      await this.#checkpointer.acknowledged;
    }));
  }

  #settleIn(task: Task | undefined, events: readonly LiveEvent[]): void {
    this.task = this.lastTask = task;
    this.status.note('set aside', task?.backlog.problem);
    this.lifecycle.send(task ? 'lead' : 'follow');
    if (!task) return this.#requests.handOver();
    if (!task.checkpoints.isOpen) this.lifecycle.send('degrade');
    if (this.inbox.overflow) this.#checkpointer.noteOverflow('lost');
    this.inbox.open(task.backlog, events);
    task.checkpoints.attach?.(this.mailbox);
    task.state.onChange = () => this.#checkpointer.schedule();
    if (task.state.hasChanges) this.#checkpointer.schedule();
    this.mailbox.takeFirst(() => this.startTopology());
  }

  /** Lets go of the state without a checkpoint. The live events that this loses are still in the inbox. */
  #endTask(): void {
    const { task } = this;
    this.task = this.inbox.backlog = undefined;
    this.#checkpointer.cancel();
    this.#checkpointer.stopWaiting();
    if (!task) return;
    task.state.onChange = () => {};
    this.topology.pause();
    task.closeCommitters();
    // A commit may be under way. The next restore waits for it, and for the store to be closed.
    void this.serially(() => task.checkpoints.close());
    this.mailbox.between(() => {});
  }

  #stop(trigger: 'finish' | 'fail', failure: { error: unknown } | undefined): void {
    if (!this.lifecycle.send(trigger)) return;
    this.topology.stopReading();
    this.#unwatchPage?.();
    this.reconnector.group?.review();
    this.mailbox.takeFirst(() => {
      this.#refuse();
      this.topology.finish(failure);
    });
  }

  #errorOf(code: ErrorCode, problem: string | false): TidemarkError {
    const where = `The job ${show(this.settings.name)}`;
    return errorOf(code, VERBOSE && `${where} ${problem}`, where);
  }

  #refuse(): void {
    for (const refuse of this.#refusals.splice(0)) refuse();
  }

  #vacate(): void {
    this.tabs.leave();
    if (started.get(this.#key) === this) started.delete(this.#key);
  }
}
