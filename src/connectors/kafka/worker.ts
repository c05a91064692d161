import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Observable, type Subscriber } from 'rxjs';
import { codeOf, show, TidemarkError } from '../../common/errors.js';
import { checkFunction } from '../../common/options.js';
import { Cluster, unlessAborted } from './client/cluster.js';
import { loadKafka } from './client/driver.js';
import { Fetcher } from './client/fetcher.js';
import { Group } from './client/group.js';
import { checkCompaction, ensureTopic, repartitioned, requireTopic, stateTopic } from './client/topics.js';
import { type KafkaWorkerOptions, type Settings, settingsOf } from './options.js';
import type { Build, KafkaTask } from './pipeline.js';
import type { Workplace } from './run.js';
import type { KafkaWorkerStatus } from './status.js';
import { Task } from './task.js';

/** One process's part in a group of workers. */
export interface KafkaWorker {
  /** Resolves once it has joined its group, and its first tasks run. If it rejects, the worker has closed itself. */
  readonly ready: Promise<void>;
  readonly status: KafkaWorkerStatus;
  /** Emits at once, then as tasks come, go, commit and fail. Without a subscriber, errors go to the console. */
  readonly status$: Observable<KafkaWorkerStatus>;
  /** Commits what its tasks have done, leaves them to the other workers, and closes its connections. It fires no window. */
  close(): Promise<void>;
}

/** How long a worker tries to reach its first broker. Once it has, it outlasts any outage. */
const FIRST_CONTACT_MILLIS = 30_000;

/** Other workers give their tasks up only after a newcomer has joined. With none after this many heartbeats, it is a spare. */
const SPARE_BEATS = 3;

/** How often it looks whether a topic has gained partitions. */
const WATCH_MILLIS = 10_000;

/** How often it looks whether a partition without events holds time back. */
const STALL_MILLIS = 15_000;

/**
 * Runs a pipeline on the partitions of Kafka topics, exactly once. Starting the same program again adds a worker.
 * `build` is called whenever a task starts here. It needs Node 22.22 or later, and `@platformatic/kafka`.
 *
 * @example
 * ```ts
 * const worker = kafkaWorker({ name: 'totals', brokers: ['localhost:9092'], topics: ['orders'] }, (task) =>
 *   task.topic<Order>('orders').pipe(
 *     keyBy((order) => order.user),
 *     task.shuffle('by-user'),
 *     aggregate(count(), { id: 'orders' }),
 *     task.sink('totals'),
 *   ),
 * );
 * ```
 */
export function kafkaWorker<Classes>(
  options: KafkaWorkerOptions<Classes>,
  build: (task: KafkaTask) => Observable<unknown> | readonly Observable<unknown>[],
): KafkaWorker {
  const settings = settingsOf(options as KafkaWorkerOptions);
  checkFunction('kafkaWorker', 'its second argument', build);
  const worker = new Worker(settings, build);
  return {
    ready: worker.ready,
    get status() {
      return worker.status;
    },
    status$: new Observable((subscriber) => {
      worker.listeners.add(subscriber);
      subscriber.next(worker.status);
      if (worker.isOver) subscriber.complete();
      return () => worker.listeners.delete(subscriber);
    }),
    close: () => worker.close(),
  };
}

class Worker {
  readonly ready: Promise<void>;
  readonly listeners = new Set<Subscriber<KafkaWorkerStatus>>();
  readonly #settings: Settings;
  readonly #life = new AbortController();
  readonly #tasks = new Map<number, Task>();
  /** The end of the last task that each partition has had here. */
  readonly #leaving = new Map<number, Promise<void>>();
  readonly #troubles = new Map<unknown, unknown>();
  #phase: KafkaWorkerStatus['phase'] = 'starting';
  #cluster: Cluster | undefined;
  #group: Group | undefined;
  #closed: Promise<void> | undefined;
  #isAnnouncing = false;
  /** What the console has been told of the errors that there are now. */
  #told = new Set<unknown>();

  constructor(settings: Settings, build: Build) {
    this.#settings = settings;
    setMaxListeners(0, this.#life.signal);
    this.ready = this.#start(build).catch(async (error: unknown) => {
      if (this.#closed) return;
      await this.close({ error });
      throw error;
    });
    // The status and the console have it too.
    this.ready.catch(() => {});
  }

  get isOver(): boolean {
    return this.#phase === 'closed' || this.#phase === 'failed';
  }

  get status(): KafkaWorkerStatus {
    const tasks = [...this.#tasks].sort(([a], [b]) => a - b).map(([, task]) => task.status);
    const ofTasks = tasks.flatMap(({ error, job }) => (error === undefined ? (job?.errors ?? []) : [error]));
    const errors = [...this.#troubles.values(), ...ofTasks];
    const hasFailed = this.#troubles.has('failure') || tasks.some(({ phase }) => phase === 'failed');
    const health = hasFailed ? 'failed' : errors.length > 0 ? 'degraded' : 'ok';
    return { phase: this.#phase, health, errors, tasks };
  }

  close(failure?: { error: unknown }): Promise<void> {
    return (this.#closed ??= this.#close(failure));
  }

  async #start(build: Build): Promise<void> {
    const settings = this.#settings;
    const { signal } = this.#life;
    const driver = await loadKafka();
    signal.throwIfAborted();
    const cluster = (this.#cluster = new Cluster(driver, settings, (topic, error) =>
      this.#note(topic, error),
    ));
    const widths = await this.#findTopics(cluster);
    const tasks = Math.max(...widths.values());
    const { id: stateTopicId } = await ensureTopic(cluster, stateTopic(settings), 'state', tasks, signal);
    await checkCompaction(cluster, stateTopic(settings));
    signal.throwIfAborted();
    const announce = (): void => this.#announce();
    const place = { cluster, fetcher: new Fetcher(cluster), build, tasks, stateTopicId, widths, announce };

    const group: Group = (this.#group = new Group(
      cluster,
      (partitions) => this.#assign(place, group, partitions),
      (error) => this.#note('group', error),
    ));
    await group.join(signal);
    for (let beats = 0; beats < SPARE_BEATS && this.#tasks.size === 0; beats++) await group.confirmed(signal);
    await unlessAborted(Promise.all([...this.#tasks.values()].map(({ started }) => started)), signal);
    this.#phase = 'running';
    this.#announce();
    this.#warnOfStall().catch(() => {});
    this.#watchTopics(cluster, widths).catch((error: unknown) => this.close({ error }));
  }

  /** How many partitions each has. */
  async #findTopics(cluster: Cluster): Promise<Map<string, number>> {
    const { where, topics } = this.#settings;
    const patience = AbortSignal.timeout(FIRST_CONTACT_MILLIS);
    const signal = AbortSignal.any([this.#life.signal, patience]);
    const widths = new Map<string, number>();
    let trouble: unknown;
    patience.onabort = () => ([trouble] = this.#troubles.values());
    try {
      for (const topic of topics)
        widths.set(topic, (await requireTopic(cluster, topic, 'read', signal)).leaders.length);
    } catch (error) {
      if (!patience.aborted) throw error;
      throw (
        trouble ??
        new TidemarkError('SOURCE_UNREACHABLE', `${where}: no broker answers. Check brokers and tls.`)
      );
    }
    return widths;
  }

  /** Nobody would read a new partition. */
  async #watchTopics(cluster: Cluster, widths: ReadonlyMap<string, number>): Promise<void> {
    for (;;) {
      await sleep(WATCH_MILLIS, undefined, { signal: this.#life.signal });
      for (const [topic, width] of widths) {
        const now = (await cluster.describe(topic).catch(() => undefined))?.leaders.length ?? width;
        if (now > width)
          throw repartitioned(
            this.#settings,
            `topic ${show(topic)} had ${width} partitions, and now has ${now}`,
          );
      }
    }
  }

  /** Once, for one that has lasted from one look to the next. */
  async #warnOfStall(): Promise<void> {
    for (let before; ;) {
      await sleep(STALL_MILLIS, undefined, { signal: this.#life.signal });
      const stall = [...this.#tasks.values()].find((task) => task.stall)?.stall;
      if (stall && stall === before) return console.warn(`Tidemark: ${this.#settings.where}: ${stall}`);
      before = stall;
    }
  }

  #assign(place: Workplace, group: Group, partitions: readonly number[]): void {
    if (this.#closed) return;
    for (const partition of this.#tasks.keys()) if (!partitions.includes(partition)) this.#release(partition);
    for (const partition of partitions) {
      if (this.#tasks.has(partition)) continue;
      this.#tasks.set(partition, new Task(place, group, partition, this.#leaving.get(partition)));
      this.#announce();
    }
  }

  #release(partition: number): void {
    this.#leaving.set(partition, (this.#tasks.get(partition) as Task).stop());
    this.#tasks.delete(partition);
    this.#announce();
  }

  async #close(failure: { error: unknown } | undefined): Promise<void> {
    this.#phase = 'closing';
    this.#life.abort();
    this.#note('failure', failure?.error);
    for (const partition of this.#tasks.keys()) this.#release(partition);
    // The tasks commit before the group hears, so that those who take them over have nothing to do again.
    await Promise.all(this.#leaving.values());
    await this.#group?.leave();
    this.#cluster?.close();
    for (const topic of this.#troubles.keys()) if (topic !== 'failure') this.#troubles.delete(topic);
    this.#phase = failure ? 'failed' : 'closed';
    this.#publish();
    for (const listener of this.listeners) listener.complete();
  }

  #note(topic: unknown, error: unknown): void {
    if (error === undefined) this.#troubles.delete(topic);
    else this.#troubles.set(topic, error);
    this.#announce();
  }

  /** Once for all that changes together, since a status takes as long as there are tasks. */
  #announce(): void {
    if (this.#isAnnouncing) return;
    this.#isAnnouncing = true;
    setTimeout(() => {
      this.#isAnnouncing = false;
      this.#publish();
    }, 20).unref();
  }

  #publish(): void {
    const { status } = this;
    for (const listener of this.listeners) listener.next(status);
    // An outage fails every request in its own words, and is told once.
    const news = new Map(
      status.errors.map((error) => [
        codeOf(error) === 'SOURCE_UNREACHABLE' ? 'outage' : String(error),
        error,
      ]),
    );
    for (const [topic, error] of news) {
      if (this.#told.has(topic) || this.listeners.size > 0) continue;
      const task = status.tasks.find((each) => each.phase === 'failed' && each.error === error);
      if (task)
        console.error(`Tidemark: ${this.#settings.where}, task ${task.partition} has stopped:`, error);
      else console.warn(`Tidemark: ${error instanceof Error ? error.message : show(error)}`);
    }
    this.#told = new Set(news.keys());
  }
}
