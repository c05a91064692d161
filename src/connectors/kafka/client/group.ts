import { once, EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Consumer, GroupPartitionsAssigner } from '@platformatic/kafka';
import { show, type TidemarkError } from '../../../common/errors.js';
import { assign } from './assignment.js';
import { type Cluster, unlessAborted } from './cluster.js';
import { destroy } from './driver.js';
import { brokerError } from './failures.js';
import { stateTopic } from './topics.js';

const RETRY_MILLIS = 250;

/**
 * A worker's membership of its consumer group, which shares out the partitions of the state's topic, one for each task.
 * It only places the tasks. Where two workers both believe that they have one, the transactional id decides.
 */
export class Group {
  readonly #cluster: Cluster;
  readonly #onAssigned: (partitions: readonly number[]) => void;
  readonly #onTrouble: (error?: TidemarkError) => void;
  readonly #events = new EventEmitter().setMaxListeners(0);
  #consumer: Consumer | undefined;

  constructor(
    cluster: Cluster,
    onAssigned: (partitions: readonly number[]) => void,
    onTrouble: (error?: TidemarkError) => void,
  ) {
    this.#cluster = cluster;
    this.#onAssigned = onAssigned;
    this.#onTrouble = onTrouble;
  }

  /** Resolves with the first assignment. From then on it stays a member, or tries to, until `signal` aborts. */
  async join(signal: AbortSignal): Promise<void> {
    const consumer = await this.#cluster.persist(this.#doing, signal, () => this.#joinAnew(signal));
    void this.#stay(consumer, signal).catch(() => {});
  }

  /** Resolves once the coordinator has next confirmed the assignment, or replaced it. */
  async confirmed(signal: AbortSignal): Promise<void> {
    await once(this.#events, 'confirmed', { signal });
  }

  async leave(): Promise<void> {
    const consumer = this.#consumer;
    this.#consumer = undefined;
    if (!consumer) return;
    await unlessAborted(consumer.close(), AbortSignal.timeout(3000)).catch(() => {});
    destroy(consumer.connections);
  }

  get #doing(): string {
    return `join group ${show(this.#cluster.settings.name)}`;
  }

  /** The driver joins again by itself, but not after a join has failed. */
  async #stay(consumer: Consumer, signal: AbortSignal): Promise<void> {
    await once(consumer as EventEmitter, 'error', { signal });
    for (;;) {
      try {
        await this.join(signal);
        return this.#onTrouble();
      } catch (error) {
        signal.throwIfAborted();
        this.#onTrouble(brokerError(this.#cluster.settings.where, this.#doing, error));
        await sleep(this.#cluster.settings.sessionTimeout, undefined, { signal });
      }
    }
  }

  async #joinAnew(signal: AbortSignal): Promise<Consumer> {
    await this.leave();
    signal.throwIfAborted();
    const { driver, settings } = this.#cluster;
    const { name, brokers, security, sessionTimeout } = settings;
    const consumer = (this.#consumer = new driver.Consumer({
      clientId: name,
      groupId: name,
      bootstrapBrokers: brokers,
      ...security,
      // A task stays where it is, and runs on, unless it is one of those that must move.
      protocols: [{ name: driver.COOPERATIVE_STICKY_ASSIGNOR, version: 3 }],
      partitionAssigner: assignerOf(stateTopic(settings)),
      sessionTimeout,
      rebalanceTimeout: sessionTimeout,
      heartbeatInterval: Math.min(1000, Math.floor(sessionTimeout / 6)),
      // A join waits for the slowest member.
      requestTimeout: sessionTimeout + 30_000,
      leaveGroupTimeout: 2000,
      retries: 60_000 / RETRY_MILLIS,
      retryDelay: RETRY_MILLIS,
    }));
    const report = (): void => {
      if (consumer === this.#consumer && consumer.assignments)
        this.#onAssigned(consumer.assignments.flatMap(({ partitions }) => partitions));
    };
    const confirm = (): void => {
      report();
      this.#events.emit('confirmed');
    };
    consumer.on('error', () => {});
    consumer.on('consumer:group:rebalance', report);
    consumer.on('consumer:group:join', confirm);
    consumer.on('consumer:heartbeat:end', confirm);
    consumer.topics.track(stateTopic(settings));
    await consumer.joinGroup({});
    return consumer;
  }
}

function assignerOf(topic: string): GroupPartitionsAssigner {
  return (_, subscriptions, __, { topics }) => {
    const members = [...subscriptions].map(([id, { ownedPartitions = [], generationId = -1 }]) => ({
      id,
      owned: ownedPartitions.flatMap(({ partitions }) => partitions),
      generation: generationId,
    }));
    return [...assign(members, topics.get(topic)?.partitionsCount ?? 0)].map(([memberId, partitions]) => ({
      memberId,
      assignments: new Map(partitions.length > 0 ? [[topic, { topic, partitions }]] : []),
    }));
  };
}
