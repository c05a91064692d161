// The other side of a worker's topics, by the driver's own clients, which share no code with the worker's reading and writing.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Admin, Consumer, Producer } from '@platformatic/kafka';

export const uniqueName = (prefix) => `${prefix}-${randomUUID().slice(0, 8)}`;

/** Resolves with the first result of `look` that is truthy. */
export async function until(what, look, timeout = 120_000) {
  for (const end = performance.now() + timeout; performance.now() < end; await sleep(50)) {
    const result = await look();
    if (result) return result;
  }
  throw new Error(`Gave up waiting for ${typeof what === 'function' ? what() : what}.`);
}

const toBytes = (data) =>
  data === undefined || Buffer.isBuffer(data)
    ? data
    : Buffer.from(typeof data === 'string' ? data : JSON.stringify(data));

export function connect(url) {
  const options = {
    clientId: 'test',
    bootstrapBrokers: [new URL(url).host],
    retries: 400,
    retryDelay: 250,
    timeout: 60_000,
  };
  const admin = new Admin(options);
  const producer = new Producer({ ...options, idempotent: true });
  const consumer = new Consumer({ ...options, groupId: 'test' });
  const toMessages = (topic, records) =>
    records.map(({ key, value, ...rest }) => ({ topic, key: toBytes(key), value: toBytes(value), ...rest }));
  const describe = (topic) =>
    until(`topic ${topic}`, () =>
      consumer.metadata({ topics: [topic], forceUpdate: true }).then(
        ({ topics }) => topics.get(topic),
        () => {},
      ),
    );

  /** The broker confirms a commit before it shows the records. This waits until all that is written now is decided. */
  async function decided(topic) {
    const ends = async (isolationLevel) =>
      (await consumer.listOffsets({ topics: [topic], timestamp: -1n, isolationLevel })).get(topic);
    const written = await ends(0);
    await until(`the transactions of ${topic}`, async () =>
      (await ends(1)).every((end, at) => end >= written[at]),
    );
  }

  return {
    options,
    decided,
    admin,
    consumer,
    /** Resolves to its name. */
    async createTopic(prefix, partitions = 1, configs = {}) {
      const topic = uniqueName(prefix);
      const entries = Object.entries(configs).map(([name, value]) => ({ name, value: `${value}` }));
      await admin.createTopics({ topics: [topic], partitions, replicas: 1, configs: entries });
      await describe(topic);
      return topic;
    },

    /** Each record is `{ key, value, partition, headers }`. Text and bytes go as they are, and all else as JSON. */
    async send(topic, records) {
      for (let at = 0; at < records.length; at += 1000)
        await producer.send({ messages: toMessages(topic, records.slice(at, at + 1000)) });
    },

    /** Sends in a transaction, and gives the way to end that. */
    async begin(topic, records) {
      const own = new Producer({
        ...options,
        timeout: 900_000,
        idempotent: true,
        transactionalId: uniqueName('test'),
      });
      const transaction = await own.beginTransaction();
      await transaction.send({ messages: toMessages(topic, records) });
      return async (how) => {
        await transaction[how]();
        await own.close();
      };
    },

    /** Gives a function that resolves to all the committed records so far, as `{ partition, key, text }`. */
    reader(topic) {
      const records = [];
      let offsets, topicId;
      async function readMore(partition) {
        const wanted = { partition, fetchOffset: offsets[partition], partitionMaxBytes: 4 << 20 };
        const topics = [
          { topicId, partitions: [{ ...wanted, currentLeaderEpoch: -1, lastFetchedEpoch: -1 }] },
        ];
        const { responses } = await consumer.fetch({
          node: 1,
          topics,
          maxWaitTime: 1,
          minBytes: 0,
          isolationLevel: 1,
        });
        const batches = responses[0]?.partitions[0].records ?? [];
        for (const { attributes, firstOffset, lastOffsetDelta, records: batch } of batches) {
          offsets[partition] = firstOffset + BigInt(lastOffsetDelta + 1);
          const isMarker = attributes & 32;
          for (const { key, value } of isMarker ? [] : batch)
            records.push({ partition, key: key && String(key), text: value && String(value) });
        }
        return batches.length > 0;
      }
      return async () => {
        if (!offsets) {
          const { id, partitions } = await describe(topic);
          [topicId, offsets] = [id, partitions.map(() => 0n)];
        }
        for (const partition of offsets.keys()) while (await readMore(partition));
        return records;
      };
    },

    close: () => Promise.all([admin.close(), producer.close(), consumer.close()]),
  };
}
