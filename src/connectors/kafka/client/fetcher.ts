import { setImmediate as nextTick } from 'node:timers/promises';
import type { fetchV12, RecordsBatch } from '@platformatic/kafka';
import { show, TidemarkError } from '../../../common/errors.js';
import type { Broker } from '../options.js';
import type { Cluster } from './cluster.js';
import { partly } from './driver.js';

export interface Fetched {
  readonly offset: number;
  readonly timestamp: number;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly [name: Buffer | null, value: Buffer | null][];
}

/** What one request has brought of a partition. */
export interface Chunk {
  /** Only those that are committed. */
  readonly records: readonly Fetched[];
  /** Where to go on. It is past the markers of transactions, what they have aborted, and the gaps of compaction. */
  readonly next: number;
  /** How far the partition can be read now. */
  readonly stable: number;
  /** Beyond `stable` while a transaction is open. */
  readonly end: number;
  /** By `performance.now()`. What was written before this is within `end`. */
  readonly askedAt: number;
}

type Answer = fetchV12.FetchResponsePartition;

interface Want {
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  resolve(answer: Answer): void;
  reject(error: unknown): void;
}

/** A larger batch still comes, once it is the first of a response. */
const PARTITION_BYTES = 512 << 10;
const RESPONSE_BYTES = 4 << 20;
/** How long the broker holds a request for partitions that have been read to their end. */
const POLL_MILLIS = 250;

const READ_COMMITTED = 1;
const OFFSET_OUT_OF_RANGE = 1;
const LOG_APPEND_TIME = 1 << 3;
const TRANSACTIONAL = 1 << 4;
const CONTROL = 1 << 5;

/** The records that a reader needs are no longer in the partition. */
export class OutOfRange extends TidemarkError {}

/**
 * Reads partitions for all the tasks of a worker. Each broker has at most two requests under way: one for the
 * partitions that have a backlog, and one that waits for the others.
 */
export class Fetcher {
  readonly #cluster: Cluster;
  readonly #wants = new Map<string, Want[]>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** From that offset, or else the first, for ever. It asks for one chunk ahead, and no more. */
  async *read(
    topic: string,
    partition: number,
    from: number | undefined,
    signal: AbortSignal,
  ): AsyncGenerator<Chunk> {
    const cluster = this.#cluster;
    const doing = `read topic ${show(topic)}, partition ${partition}`;
    const ask = (offset: number, waits: boolean): Promise<Chunk> => {
      const chunk = cluster.persist(doing, signal, () => this.#fetch(topic, partition, offset, waits));
      chunk.catch(() => {});
      return chunk;
    };
    from ??= await cluster.persist(doing, signal, () => cluster.offsetOf(topic, partition, 'start'));
    for (let coming = ask(from, false); ;) {
      const chunk = await coming;
      coming = ask(chunk.next, chunk.next >= chunk.stable);
      yield chunk;
    }
  }

  async #fetch(topic: string, partition: number, offset: number, waits: boolean): Promise<Chunk> {
    const cluster = this.#cluster;
    const askedAt = performance.now();
    const leader = await cluster.leaderOf(topic, partition);
    const answer = await new Promise<Answer>((resolve, reject) => {
      const lane = `${leader.host}:${leader.port} ${waits}`;
      const want = { topic, partition, offset, resolve, reject };
      if (this.#wants.get(lane)?.push(want)) return;
      this.#wants.set(lane, [want]);
      void this.#serve(lane, leader, waits);
    });
    if (answer.errorCode === OFFSET_OUT_OF_RANGE) {
      const problem = `topic ${show(topic)}, partition ${partition} no longer has the offset ${offset}, where its task stands.`;
      const cause = 'The records have expired, or the topic has been made anew.';
      throw new OutOfRange('SOURCE_GAP', `${cluster.settings.where}: ${problem} ${cause}`);
    }
    cluster.check(answer.errorCode);
    const last = answer.records?.at(-1);
    return {
      records: committedOf(answer, offset),
      next: Math.max(offset, last ? Number(last.firstOffset) + last.lastOffsetDelta + 1 : 0),
      stable: Number(answer.lastStableOffset),
      end: Number(answer.highWatermark),
      askedAt,
    };
  }

  async #serve(lane: string, broker: Broker, waits: boolean): Promise<void> {
    const queue = this.#wants.get(lane) as Want[];
    // The pause lets those who have just been answered ask again.
    for (await nextTick(); queue.length > 0; await nextTick()) {
      // A task that has started again may want a partition that its last run is still waiting for.
      const wants = new Map<string, Want>();
      for (const want of queue.splice(0)) {
        const name = `${want.topic} ${want.partition}`;
        if (wants.has(name)) queue.push(want);
        else wants.set(name, want);
      }
      try {
        for (const { topicId, partitions } of await this.#request(broker, waits, [...wants.values()]))
          for (const answer of partitions) wants.get(`${topicId} ${answer.partitionIndex}`)?.resolve(answer);
        // A broker that throttles a client answers for no partition.
        throw new this.#cluster.driver.ProtocolError('THROTTLING_QUOTA_EXCEEDED');
      } catch (error) {
        for (const want of wants.values()) want.reject(error);
      }
    }
    this.#wants.delete(lane);
  }

  async #request(
    broker: Broker,
    waits: boolean,
    wants: readonly Want[],
  ): Promise<fetchV12.FetchResponseTopic[]> {
    const cluster = this.#cluster;
    const connection = await cluster.connect(broker, waits ? 'poll' : 'backlog');
    // In this version the driver's `topicId` is the name.
    const topics = wants.map(({ topic, partition, offset }) => ({
      topicId: topic,
      partitions: [
        {
          partition,
          fetchOffset: BigInt(offset),
          partitionMaxBytes: PARTITION_BYTES,
          currentLeaderEpoch: -1,
          lastFetchedEpoch: -1,
        },
      ],
    }));
    const wait = waits ? POLL_MILLIS : 0;
    const { api } = cluster.driver.fetchV12;
    const response = api.async(connection, wait, 1, RESPONSE_BYTES, READ_COMMITTED, 0, -1, topics, [], '');
    return (await partly(response)).responses;
  }
}

/** The broker sends aborted batches too, with a list of where each such transaction began. Its marker ends it. */
function committedOf({ records: batches, abortedTransactions }: Answer, from: number): Fetched[] {
  const ahead = (abortedTransactions ?? []).toSorted((a, b) => Number(b.firstOffset - a.firstOffset));
  const aborted = new Set<bigint>();
  const records: Fetched[] = [];
  for (const batch of batches ?? []) {
    const { attributes, producerId } = batch;
    const lastOffset = batch.firstOffset + BigInt(batch.lastOffsetDelta);
    for (let next; (next = ahead.at(-1)) && next.firstOffset <= lastOffset; ahead.pop())
      aborted.add(next.producerId);
    if (attributes & CONTROL) {
      if (batch.records[0]?.key?.readInt16BE(2) === 0) aborted.delete(producerId);
    } else if (!(attributes & TRANSACTIONAL && aborted.has(producerId))) addRecords(records, batch, from);
  }
  return records;
}

/** A batch comes whole, even if the offset that was asked for lies within it. */
function addRecords(records: Fetched[], batch: RecordsBatch, from: number): void {
  const [firstOffset, firstTime] = [Number(batch.firstOffset), Number(batch.firstTimestamp)];
  const appendTime = batch.attributes & LOG_APPEND_TIME ? Number(batch.maxTimestamp) : undefined;
  for (const { offsetDelta, timestampDelta, key, value, headers } of batch.records) {
    const offset = firstOffset + offsetDelta;
    const timestamp = appendTime ?? firstTime + Number(timestampDelta);
    if (offset >= from) records.push({ offset, timestamp, key, value, headers });
  }
}
