import { kafkaWorker } from 'tidemark/kafka';
import { onTestFinished } from 'vitest';
import { uniqueName, until } from './client.js';

/** The broker of this run: its `url`, `secure` listener and `restart`, and the functions of a client. */
export const kafka = {};

/** A worker that is closed with the test, and keeps its errors off the console. */
export function startWorker(options, build) {
  const defaults = {
    name: uniqueName('worker'),
    brokers: kafka.url,
    checkpointEvery: 50,
    // So that a busy machine does not pass for a worker that has died.
    sessionTimeout: '30s',
  };
  const worker = kafkaWorker({ ...defaults, ...options }, build);
  worker.status$.subscribe();
  onTestFinished(() => worker.close());
  return worker;
}

/** The records of a topic, with those of every commit that has been confirmed so far. */
export const committed = (topic, read = kafka.reader(topic)) =>
  read()
    .then(() => kafka.decided(topic))
    .then(read);

/** A new topic, and a function that waits until it has that many records, and gives their values. */
export async function output(partitions = 1, configs = {}) {
  const topic = await kafka.createTopic('out', partitions, configs);
  const read = kafka.reader(topic);
  const values = async () => (await read()).map(({ text }) => JSON.parse(text));
  async function results(count = 0) {
    let seen;
    await until(
      () => `${count} results, with ${seen}`,
      async () => (seen = (await read()).length) >= count,
    );
    return values();
  }
  return { topic, read: () => committed(topic, read), results };
}

/** A new topic with these values in each partition. */
export async function input(...partitions) {
  const topic = await kafka.createTopic('in', partitions.length);
  await kafka.send(
    topic,
    partitions.flatMap((values, partition) => values.map((value) => ({ partition, value }))),
  );
  return topic;
}

export const failureOf = (worker) =>
  until('a failure', () => worker.status.health === 'failed' && worker.status.errors[0]);

/** Resolves once the tasks of these workers have read and committed all that their topics have, their shuffles' too. */
export async function settled(...workers) {
  const look = async () => {
    const tasks = workers.flatMap(({ status }) => status.tasks);
    const topics = [...new Set(tasks.flatMap(({ lag }) => Object.keys(lag)))];
    if (topics.length === 0 || tasks.some(({ phase }) => phase !== 'running')) return undefined;
    const ends = await kafka.consumer.listOffsets({ topics, timestamp: -1n, isolationLevel: 0 });
    const isRead = tasks.every(({ partition, job }) =>
      Object.entries(job.sources).every(([id, { committed }]) => {
        const topic = topics.find((name) => name === id || name.endsWith(`-${id.replace(' ', '-')}`));
        return committed?.[0] === Number(ends.get(topic)?.[partition] ?? -1);
      }),
    );
    return isRead;
  };
  await until('the workers to settle', look);
}

export const sorted = (values) =>
  values.toSorted((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));
