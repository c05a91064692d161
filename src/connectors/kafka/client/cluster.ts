import { setTimeout as sleep } from 'node:timers/promises';
import type { ConnectionPool } from '@platformatic/kafka';
import { Backoff } from '../../../common/backoff.js';
import type { TidemarkError } from '../../../common/errors.js';
import type { Broker, Settings } from '../options.js';
import { type Connection, destroy, type Driver, partly } from './driver.js';
import { answerOf, brokerError, mayPass } from './failures.js';

export interface TopicInfo {
  /** A topic that is deleted and made again has another. */
  readonly id: string;
  /** By partition. One that is being elected is missing. */
  readonly leaders: readonly (Broker | undefined)[];
}

/** What a coordinator looks after, by the protocol's number for it. */
const COORDINATED = { group: 0, transaction: 1 };

/** Brokers are briefly busy all the time, as with the end of the last transaction. */
const QUIET_FAILURES = 8;
/** One that hangs fails a request only by its timeout. */
const QUIET_MILLIS = 10_000;

/** A worker's connections, and what it knows of who leads what. All requests are of versions that Kafka 3.5 to 4.2 have. */
export class Cluster {
  readonly driver: Driver;
  readonly settings: Settings;
  readonly #onTrouble: (topic: object, error?: TidemarkError) => void;
  readonly #pools = new Map<string, ConnectionPool>();
  readonly #topics = new Map<string, TopicInfo>();
  readonly #coordinators = new Map<string, Broker>();
  #brokers: Broker[] = [];
  #isClosed = false;

  /** `onTrouble` hears of a request that keeps failing, and without an error that this is over. */
  constructor(driver: Driver, settings: Settings, onTrouble: (topic: object, error?: TidemarkError) => void) {
    this.driver = driver;
    this.settings = settings;
    this.#onTrouble = onTrouble;
  }

  /** Tries until it succeeds, fails for good or is aborted. `doing` follows "could not" in a message. */
  async persist<R>(doing: string, signal: AbortSignal, attempt: () => Promise<R>): Promise<R> {
    const backoff = new Backoff(5, 1000);
    const quietUntil = performance.now() + QUIET_MILLIS;
    let hasTold = false;
    try {
      for (;;) {
        signal.throwIfAborted();
        try {
          return await unlessAborted(attempt(), signal);
        } catch (cause) {
          signal.throwIfAborted();
          const error = brokerError(this.settings.where, doing, cause);
          if (error === cause || !mayPass(cause)) throw error;
          hasTold = backoff.failures >= QUIET_FAILURES || performance.now() > quietUntil;
          if (hasTold) this.#onTrouble(backoff, error);
          if (answerOf(cause) !== 'CONCURRENT_TRANSACTIONS') this.#forget();
        }
        await sleep(backoff.next(), undefined, { signal }).catch(() => {});
      }
    } finally {
      if (hasTold) this.#onTrouble(backoff);
    }
  }

  /** A broker answers the requests of one connection in turn, so those that wait need a `lane` of their own. */
  connect(broker: Broker, lane = 'main'): Promise<Connection> {
    return this.#pool(lane).get(broker);
  }

  anyBroker(): Promise<Connection> {
    return this.#pool('main').getFirstAvailable([...this.settings.brokers, ...this.#brokers]);
  }

  /** Asks anew. Gives `undefined` if there is no such topic. With `mayCreate` a broker that makes topics on demand does. */
  async describe(topic: string, mayCreate = false): Promise<TopicInfo | undefined> {
    const { brokers, topics } = await partly(
      this.driver.metadataV12.api.async(await this.anyBroker(), [topic], mayCreate, false),
    );
    this.#brokers = brokers;
    const { errorCode, topicId, partitions } = topics[0] as (typeof topics)[number];
    if (errorCode === this.driver.protocolErrors.UNKNOWN_TOPIC_OR_PARTITION?.code) return undefined;
    this.check(errorCode);
    const leaders = partitions
      .toSorted((a, b) => a.partitionIndex - b.partitionIndex)
      .map(({ leaderId }) => brokers.find(({ nodeId }) => nodeId === leaderId));
    const info = { id: topicId, leaders };
    this.#topics.set(topic, info);
    return info;
  }

  async leaderOf(topic: string, partition: number): Promise<Broker> {
    const info = this.#topics.get(topic) ?? (await this.describe(topic));
    const leader = info?.leaders[partition];
    if (leader) return leader;
    throw new this.driver.ProtocolError(info ? 'LEADER_NOT_AVAILABLE' : 'UNKNOWN_TOPIC_OR_PARTITION');
  }

  async coordinatorOf(kind: keyof typeof COORDINATED, id: string): Promise<Connection> {
    let broker = this.#coordinators.get(`${kind} ${id}`);
    if (!broker) {
      const { api } = this.driver.findCoordinatorV4;
      const { coordinators } = await api.async(await this.anyBroker(), COORDINATED[kind], [id]);
      this.#coordinators.set(`${kind} ${id}`, (broker = coordinators[0] as Broker));
    }
    return this.connect(broker);
  }

  /** The first offset that a partition still has, or the one after its last, committed or not. */
  async offsetOf(topic: string, partition: number, which: 'start' | 'end'): Promise<number> {
    const connection = await this.connect(await this.leaderOf(topic, partition));
    const timestamp = which === 'start' ? -2n : -1n;
    const { topics } = await this.driver.listOffsetsV7.api.async(connection, -1, 0, [
      { name: topic, partitions: [{ partitionIndex: partition, currentLeaderEpoch: -1, timestamp }] },
    ]);
    return Number(topics[0]?.partitions[0]?.offset);
  }

  /** Throws for one partition's error in a response. */
  check(errorCode: number, message?: string | null): void {
    if (errorCode !== 0) throw new this.driver.ProtocolError(errorCode, message);
  }

  close(): void {
    this.#isClosed = true;
    for (const pool of this.#pools.values()) destroy(pool);
  }

  #pool(lane: string): ConnectionPool {
    if (this.#isClosed) throw new Error('The worker is closed');
    const { name, security } = this.settings;
    const pool =
      this.#pools.get(lane) ?? new this.driver.ConnectionPool(name, { ...security, maxInflights: 64 });
    this.#pools.set(lane, pool);
    return pool;
  }

  #forget(): void {
    this.#topics.clear();
    this.#coordinators.clear();
  }
}

export function unlessAborted<R>(promise: Promise<R>, signal: AbortSignal): Promise<R> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
