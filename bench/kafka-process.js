// One worker, or the bare client's loop, for kafka.js. It answers each message of its parent with its figures.
import { Consumer, Producer } from '@platformatic/kafka';
import { identity, tap } from 'rxjs';
import { aggregate, keyBy, sum, withWatermark } from 'tidemark';
import { kafkaWorker } from 'tidemark/kafka';
import { rocksDbStore } from 'tidemark/rocksdb';

const { kind, name, brokers, input, output, folder, batch } = JSON.parse(process.argv[2]);

let [results, tasks, close] = [0, () => [], async () => {}];

const counted = tap(() => results++);
const totals = (task, time) => [
  time,
  keyBy((e) => e.key),
  task.shuffle('keys'),
  aggregate(
    sum((e) => e.v),
    { id: 'sum' },
  ),
];
const STEPS = {
  copy: () => [],
  totals: (task) => totals(task, withWatermark({ timestamp: (e) => e.ts })),
  untimed: (task) => totals(task, identity),
};

/** Parses each record and writes it again, with a transaction for each `batch` of them. */
async function bare() {
  const options = { clientId: name, bootstrapBrokers: [new URL(brokers).host], timeout: 60_000, retries: 30 };
  const consumer = new Consumer({
    ...options,
    groupId: name,
    autocommit: false,
    maxWaitTime: 250,
    maxBytes: 4 << 20,
  });
  const producer = new Producer({ ...options, idempotent: true, transactionalId: name });
  const stream = await consumer.consume({ topics: [input], mode: 'earliest' });
  await (await producer.beginTransaction()).cancel();
  tasks = () => [0];
  close = () => Promise.all([consumer.close(true), producer.close()]);
  let [messages, last] = [[], new Map()];
  for await (const message of stream) {
    const event = JSON.parse(message.value);
    messages.push({ topic: output, key: Buffer.from(event.key), value: Buffer.from(JSON.stringify(event)) });
    last.set(message.partition, message);
    if (messages.length < batch) continue;
    const transaction = await producer.beginTransaction();
    await transaction.send({ messages });
    await transaction.addConsumer(consumer);
    for (const each of last.values()) await transaction.addOffset(each);
    await transaction.commit();
    results += messages.length;
    [messages, last] = [[], new Map()];
  }
}

const jobs = new Map();
if (kind === 'bare') void bare();
else {
  const store = folder && rocksDbStore(folder);
  const worker = kafkaWorker({ name, brokers, topics: [input], store, sessionTimeout: '45s' }, (task) => {
    jobs.set(task.partition, task.job);
    return task.topic(input).pipe(...STEPS[kind](task), counted, task.sink(output));
  });
  tasks = () => worker.status.tasks.flatMap(({ phase, partition }) => (phase === 'running' ? partition : []));
  close = () => worker.close();
}

process.on('message', async (request) => {
  if (request === 'commit') await Promise.all(tasks().map((partition) => jobs.get(partition)?.checkpoint()));
  if (request === 'close') await close();
  const { user, system } = process.cpuUsage();
  process.send({ results, millis: (user + system) / 1000, tasks: request === 'tasks' ? tasks() : [] });
});
process.on('disconnect', () => process.exit());
process.send('loaded');
