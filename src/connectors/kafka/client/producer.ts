import type { MessageRecord, NumericMap, produceV9 } from '@platformatic/kafka';
import { show, TidemarkError } from '../../../common/errors.js';
import type { Broker } from '../options.js';
import type { Cluster } from './cluster.js';
import { type Connection, partly } from './driver.js';
import { answerOf, brokerError } from './failures.js';
import { type Outgoing, sizeOf } from './outgoing.js';

/** What is still to be written to one partition. */
interface Queue {
  readonly topic: string;
  readonly partition: number;
  readonly records: readonly MessageRecord[];
  sent: number;
  /** It stays the same until it is acknowledged, so that the broker knows a repeat by its sequence. */
  batch?: MessageRecord[] | undefined;
}

/** Below the broker's default limit. It is halved for a topic that refuses it. */
const BATCH_BYTES = 512 << 10;
const REQUEST_BYTES = 2 << 20;
const ALL_REPLICAS = -1;
const PRODUCE_TIMEOUT = 20_000;

/**
 * The transactions of one run of a task. A transaction is open only while its records are being sent, so the broker's
 * timeout never depends on the pipeline. After a failure the producer is of no more use.
 */
export class Producer {
  readonly #cluster: Cluster;
  readonly #signal: AbortSignal;
  readonly #id: string;
  readonly #sequences: NumericMap;
  readonly #batchBytes = new Map<string, number>();
  readonly #ends = new Map<string, number>();
  #identity = { producerId: -1n, producerEpoch: -1 };

  /** `signal` gives up a request halfway, which may leave a transaction open. */
  constructor(cluster: Cluster, transactionalId: string, signal: AbortSignal) {
    this.#cluster = cluster;
    this.#signal = signal;
    this.#id = transactionalId;
    this.#sequences = new cluster.driver.NumericMap();
  }

  /** Shuts out every earlier producer of this id. When it resolves, their last transaction is committed or aborted. */
  async fence(): Promise<void> {
    const { driver, settings } = this.#cluster;
    const { producerId, producerEpoch } = await this.#ask('begin', (connection) =>
      driver.initProducerIdV4.api.async(connection, this.#id, settings.transactionTimeout, -1n, -1),
    );
    this.#identity = { producerId, producerEpoch };
  }

  /** The offset after the last record that it has written there. */
  endOf(topic: string, partition: number): number | undefined {
    return this.#ends.get(`${topic}:${partition}`);
  }

  /** Writes the records, and the group's offsets in `partition` of each topic: all of it or nothing. */
  async commit(
    { records }: Outgoing,
    partition: number,
    offsets: ReadonlyMap<string, number>,
  ): Promise<void> {
    const { driver } = this.#cluster;
    const topics = [...records].map(([name, partitions]) => ({ name, partitions: [...partitions.keys()] }));
    const transaction = { transactionalId: this.#id, ...this.#identity, verifyOnly: false, topics };
    const queues = [...records].flatMap(([topic, partitions]) =>
      [...partitions].map(([index, list]) => ({ topic, partition: index, records: list, sent: 0 })),
    );
    await this.#ask('begin', (connection) =>
      driver.addPartitionsToTxnV3.api.async(connection, [transaction]),
    );
    try {
      await Promise.all([this.#send(queues), this.#sendOffsets(partition, offsets)]);
    } catch (error) {
      // Until the transaction ends, no consumer of its partitions can read on.
      await this.#end(false).catch(() => {});
      throw error;
    }
    await this.#end(true);
  }

  #ask<R>(verb: string, request: (connection: Connection) => Promise<R>): Promise<R> {
    const cluster = this.#cluster;
    return cluster.persist(`${verb} a transaction of ${show(this.#id)}`, this.#signal, async () =>
      request(await cluster.coordinatorOf('transaction', this.#id)),
    );
  }

  async #end(commits: boolean): Promise<void> {
    const { driver, settings } = this.#cluster;
    const { producerId, producerEpoch } = this.#identity;
    await this.#ask('end', (connection) =>
      driver.endTxnV3.api
        .async(connection, this.#id, producerId, producerEpoch, commits)
        .catch((error: unknown) => {
          if (answerOf(error)) throw error;
          // A request that is only delayed could end the next transaction halfway. A new epoch rules that out.
          throw brokerError(settings.where, `hear whether ${show(this.#id)} has committed`, error);
        }),
    );
  }

  /** They are for tools that show a group's lag. A task goes on from the offsets in its state. */
  async #sendOffsets(partitionIndex: number, offsets: ReadonlyMap<string, number>): Promise<void> {
    if (offsets.size === 0) return;
    const cluster = this.#cluster;
    const { addOffsetsToTxnV3, txnOffsetCommitV3 } = cluster.driver;
    const [id, group] = [this.#id, cluster.settings.name];
    const { producerId, producerEpoch } = this.#identity;
    const topics = [...offsets].map(([name, offset]) => ({
      name,
      partitions: [{ partitionIndex, committedOffset: BigInt(offset), committedLeaderEpoch: -1 }],
    }));
    await this.#ask('add offsets to', (connection) =>
      addOffsetsToTxnV3.api.async(connection, id, producerId, producerEpoch, group),
    );
    await cluster.persist(`commit the offsets of group ${show(group)}`, this.#signal, async () => {
      const connection = await cluster.coordinatorOf('group', group);
      // With no generation, a rebalance does not disturb it. The epoch alone decides who may write.
      await txnOffsetCommitV3.api.async(
        connection,
        id,
        group,
        producerId,
        producerEpoch,
        -1,
        '',
        null,
        topics,
      );
    });
  }

  async #send(queues: readonly Queue[]): Promise<void> {
    const cluster = this.#cluster;
    const round = async (): Promise<void> => {
      const requests = new Map<string, { broker: Broker; queues: Queue[]; bytes: number }>();
      for (const queue of queues) {
        if (queue.sent === queue.records.length) continue;
        const broker = await cluster.leaderOf(queue.topic, queue.partition);
        const request = requests.get(`${broker.host}:${broker.port}`) ?? { broker, queues: [], bytes: 0 };
        if (request.bytes > REQUEST_BYTES) continue;
        requests.set(`${broker.host}:${broker.port}`, request);
        request.queues.push(queue);
        for (const record of (queue.batch ??= this.#nextBatch(queue))) request.bytes += sizeOf(record);
      }
      const sends = [...requests.values()].map((request) => this.#produce(request.broker, request.queues));
      // No round may begin while a request of the last is under way.
      await Promise.allSettled(sends);
      await Promise.all(sends);
    };
    while (queues.some(({ sent, records }) => sent < records.length))
      await cluster.persist(`write the records of ${show(this.#id)}`, this.#signal, round);
  }

  #nextBatch({ topic, records, sent }: Queue): MessageRecord[] {
    let room = (this.#batchBytes.get(topic) ?? BATCH_BYTES) - sizeOf(records[sent] as MessageRecord);
    let end = sent + 1;
    while (end < records.length && (room -= sizeOf(records[end] as MessageRecord)) >= 0) end++;
    return records.slice(sent, end);
  }

  async #produce(broker: Broker, queues: readonly Queue[]): Promise<void> {
    const cluster = this.#cluster;
    const records = queues.flatMap(({ batch = [] }) => batch);
    const options = { transactionalId: this.#id, ...this.#identity, sequences: this.#sequences };
    const connection = await cluster.connect(broker);
    const request = cluster.driver.produceV9.api.async(
      connection,
      ALL_REPLICAS,
      PRODUCE_TIMEOUT,
      records,
      options,
    );
    const { responses } = (await partly(request)) as produceV9.ProduceResponse;
    const byName = new Map(queues.map((queue) => [`${queue.topic}:${queue.partition}`, queue]));
    let failure;
    for (const { name: topic, partitionResponses } of responses) {
      for (const { index, errorCode, errorMessage, baseOffset } of partitionResponses) {
        const name = `${topic}:${index}`;
        const queue = byName.get(name) as Queue;
        const { length } = queue.batch as MessageRecord[];
        if (errorCode !== 0) {
          failure =
            this.#refused(queue, new cluster.driver.ProtocolError(errorCode, errorMessage)) ?? failure;
          continue;
        }
        this.#sequences.set(name, ((this.#sequences.get(name) ?? 0) + length) % 2 ** 31);
        this.#ends.set(name, Number(baseOffset) + length);
        queue.sent += length;
        queue.batch = undefined;
      }
    }
    if (failure) throw failure;
  }

  /** Gives the error, unless a smaller batch may mend it. */
  #refused(queue: Queue, cause: Error): Error | undefined {
    const { topic, batch = [] } = queue;
    const answer = answerOf(cause);
    const where = `${this.#cluster.settings.where}: topic ${show(topic)}`;
    if (answer === 'INVALID_RECORD') {
      const cure = 'If the topic is compacted, give task.sink a key.';
      throw new TidemarkError('INVALID_RESULT', `${where} refuses a record. ${cure}`, { cause });
    }
    if (answer !== 'MESSAGE_TOO_LARGE' && answer !== 'RECORD_LIST_TOO_LARGE') return cause;
    const bytes = batch.reduce((total, record) => total + sizeOf(record), 0);
    if (batch.length === 1) {
      const problem = `refuses a record of about ${bytes} bytes, with the key ${show(batch[0]?.key?.toString())}.`;
      const cure = "Raise the topic's max.message.bytes, or make the result smaller.";
      throw new TidemarkError('LIMIT_REACHED', `${where} ${problem} ${cure}`, { cause });
    }
    this.#batchBytes.set(topic, bytes / 2);
    queue.batch = undefined;
    return undefined;
  }
}
