import { setMaxListeners } from 'node:events';
import { show } from '../../common/errors.js';
import { createJob, type Job } from '../../job/job.js';
import type { Backend } from '../../state/checkpoint/checkpoints.js';
import { Codec } from '../../state/checkpoint/codec.js';
import type { Disk } from '../../state/paged/disk.js';
import type { PagedOptions } from '../../state/paged/paged-checkpoints.js';
import { memoryStore } from '../../state/stores/memory.js';
import type { Store } from '../../state/stores/store.js';
import { type Cluster, unlessAborted } from './client/cluster.js';
import type { Fetcher } from './client/fetcher.js';
import { Outgoing } from './client/outgoing.js';
import { Producer } from './client/producer.js';
import { ensureTopic, purge, requireTopic, stateTopic } from './client/topics.js';
import { type Build, Pipeline } from './pipeline.js';
import { Changelog } from './state/changelog.js';
import type { KafkaTaskStatus } from './status.js';
import type { TaskContext } from './streams/context.js';
import { refuseLeftovers } from './streams/leftovers.js';
import { type Committing, Transactions } from './transactions.js';

/** What all the tasks of a worker share. */
export interface Workplace {
  readonly cluster: Cluster;
  readonly fetcher: Fetcher;
  readonly build: Build;
  readonly tasks: number;
  readonly stateTopicId: string;
  /** How many partitions each of the topics that are read has. */
  readonly widths: ReadonlyMap<string, number>;
  /** The status may have changed. */
  announce(): void;
}

/** With this much to commit, a task's sources wait for it. */
const TRANSACTION_BYTES = 4 << 20;

/** How often what has been read of a shuffle's topic is deleted. */
const PURGE_MILLIS = 30_000;

/** How long the last commit may take. Whatever it would have committed is done again by the next run. */
const CLOSING_MILLIS = 10_000;

/** One run of a task: one epoch of its producer, and one job. It is over at its first failure. */
export class Run implements TaskContext, Committing {
  readonly cluster: Cluster;
  readonly fetcher: Fetcher;
  readonly job: Job;
  readonly codec: Codec;
  readonly where: string;
  readonly partition: number;
  readonly tasks: number;
  readonly widths: Map<string, number>;
  readonly lags = new Map<string, number>();
  /** Its reason is what has ended the run. */
  readonly signal: AbortSignal;
  outgoing = new Outgoing();
  #onStarted = (): void => {};
  readonly started = new Promise<void>((resolve) => (this.#onStarted = resolve));
  readonly #life = new AbortController();
  /** It outlasts the run, since a transaction that was left open would hold up every reader of its partitions. */
  readonly #committing = new AbortController();
  readonly #place: Workplace;
  readonly #local: Omit<PagedOptions, 'where'>;
  readonly #producer: Producer;
  #disk: Disk | undefined;
  #changelog: Changelog | undefined;
  #transactions: Transactions | undefined;
  #pipeline: Pipeline | undefined;
  #isChanged = false;
  #isRunning = false;
  #purgedAt = -Infinity;
  #committed = new Map<string, number>();

  constructor(place: Workplace, partition: number, local: Omit<PagedOptions, 'where'>) {
    const { settings } = place.cluster;
    this.#place = place;
    this.#local = local;
    this.cluster = place.cluster;
    this.fetcher = place.fetcher;
    this.tasks = place.tasks;
    this.widths = new Map(place.widths);
    this.partition = partition;
    this.where = `${settings.where}, task ${partition}`;
    this.signal = this.#life.signal;
    setMaxListeners(0, this.signal);
    this.codec = new Codec(settings.job.codec);
    this.#producer = new Producer(this.cluster, `${settings.name}-${partition}`, this.#committing.signal);
    const store: Store & Backend = {
      ...memoryStore(),
      checkpointsOf: () => this.#transactions as Transactions,
    };
    this.job = createJob(`${settings.name}-${partition}`, { ...settings.job, store });
  }

  get isFull(): boolean {
    return this.outgoing.bytes + (this.#changelog?.disk.bytes ?? 0) > TRANSACTION_BYTES;
  }

  get status(): Pick<KafkaTaskStatus, 'restored' | 'lag' | 'waitingFor' | 'job'> {
    const shuffles = [...(this.#pipeline?.shuffles ?? [])];
    return {
      restored: this.#changelog?.restored ?? 0,
      lag: Object.fromEntries(this.lags),
      waitingFor: Object.fromEntries(shuffles.map(([name, { waitingFor }]) => [name, waitingFor])),
      job: this.#isRunning ? this.job.status : undefined,
    };
  }

  /** Says which partitions keep every window of a shuffle from firing, if any do. */
  get stall(): string | undefined {
    for (const [name, { silent }] of this.#pipeline?.shuffles ?? []) {
      if (silent.length === 0) continue;
      const problem = `event time waits for the partitions ${show(silent)}, which have had no event yet.`;
      return `task.shuffle ${show(name)}: ${problem} To go on without them, give withWatermark an idleAfter.`;
    }
    return undefined;
  }

  /** Resolves once the job runs on the state that was last committed. */
  async start(): Promise<void> {
    const { cluster, signal, job } = this;
    const pipeline = (this.#pipeline = new Pipeline(this, this.#place.build));
    for (const { topic } of pipeline.shuffles.values())
      await ensureTopic(cluster, topic, 'shuffle', this.tasks, signal);
    for (const topic of pipeline.sinks)
      this.widths.set(topic, (await requireTopic(cluster, topic, 'write', signal)).leaders.length);
    await this.#restore();
    if (this.#changelog?.isEmpty)
      for (const { topic } of pipeline.shuffles.values()) await refuseLeftovers(this, topic, signal);

    signal.throwIfAborted();
    job.status$.subscribe(({ phase, errors }) => {
      // A pipeline that catches its errors may not pass this one on.
      if (phase === 'failed') this.abort(errors.at(-1));
      this.#place.announce();
    });
    pipeline.result$.subscribe({ error: (error: unknown) => this.abort(error) });
    pipeline.check();
    // The first checkpoint shows that every operator has taken its state, and that the task may write.
    await unlessAborted(job.checkpoint(), signal);
    this.#isRunning = true;
    this.#onStarted();
  }

  /** Ends the run, and gives up all that it has not committed. */
  abort(reason: unknown): void {
    this.#life.abort(reason ?? new Error(`${this.where}: its pipeline has failed with ${show(reason)}.`));
  }

  /** Commits what is left, unless the run has been aborted, and lets go of everything. */
  async close(): Promise<void> {
    const timer = setTimeout(() => this.#committing.abort(), CLOSING_MILLIS);
    await this.job.close().catch(() => {});
    clearTimeout(timer);
    this.#life.abort();
    this.#committing.abort();
    await this.#disk?.close().catch(() => {});
  }

  wakeSenders(signal: AbortSignal): Promise<unknown> {
    return Promise.all(
      [...(this.#pipeline as Pipeline).shuffles.values()].map((shuffle) => shuffle.wake(signal)),
    );
  }

  changed(): void {
    if (this.#isChanged) return;
    this.#isChanged = true;
    // Any change to the state has the job plan a checkpoint.
    this.#transactions?.state.of('kafka').cell('written', {}).touch();
  }

  cut(offsets: ReadonlyMap<string, number>): Outgoing {
    const pipeline = this.#pipeline as Pipeline;
    const places = new Map<string, [topic: string, offset: number]>();
    for (const [id, offset] of offsets) {
      const topic = pipeline.topicOf(id);
      if (topic !== undefined) places.set(id, [topic, offset]);
    }
    for (const { sender } of pipeline.shuffles.values()) sender.cut(places);
    const { outgoing } = this;
    this.outgoing = new Outgoing();
    this.#isChanged = false;
    return outgoing;
  }

  async commit(outgoing: Outgoing, offsets: ReadonlyMap<string, number>): Promise<number | undefined> {
    const { cluster, partition } = this;
    const pipeline = this.#pipeline as Pipeline;
    const moved = new Map<string, number>();
    for (const [id, offset] of offsets) {
      const topic = pipeline.topicOf(id);
      if (topic !== undefined && this.#committed.get(topic) !== offset) moved.set(topic, offset);
    }
    await this.#producer.commit(outgoing, partition, moved);
    this.#committed = new Map([...this.#committed, ...moved]);
    if (performance.now() - this.#purgedAt > PURGE_MILLIS) {
      this.#purgedAt = performance.now();
      // What is left now goes the next time.
      for (const { topic } of pipeline.shuffles.values())
        purge(cluster, topic, partition, this.#committed.get(topic) ?? 0).catch(() => {});
    }
    return this.#producer.endOf(stateTopic(cluster.settings), partition);
  }

  /** In this order, nothing can be committed that the restored state lacks. */
  async #restore(): Promise<void> {
    const { cluster, partition, signal } = this;
    const topic = stateTopic(cluster.settings);
    const where = `${this.where}: its state`;
    this.#disk = await this.#local.open();
    await unlessAborted(this.#producer.fence(), signal);
    const end = await cluster.persist(`find the end of topic ${show(topic)}`, signal, () =>
      cluster.offsetOf(topic, partition, 'end'),
    );
    const changelog = (this.#changelog = new Changelog(this.#disk, {
      topic,
      topicId: this.#place.stateTopicId,
      partition,
      where,
    }));
    const reading = new AbortController();
    await changelog
      .catchUp(end, (from) =>
        this.fetcher.read(topic, partition, from, AbortSignal.any([signal, reading.signal])),
      )
      .finally(() => reading.abort());
    this.#transactions = new Transactions(this, changelog, this.codec, { ...this.#local, where });
  }
}
