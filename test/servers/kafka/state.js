import { readFileSync } from 'node:fs';
import { map } from 'rxjs';
import { aggregate, count, keyBy, reduce, sum, tumbling, windowBy, withWatermark } from 'tidemark';
import { rocksDbStore } from 'tidemark/rocksdb';
import { expect, it, onTestFinished } from 'vitest';
import { temporaryFolder } from '../../support/jobs.js';
import { uniqueName, until } from './client.js';
import { committed, input, kafka, output, settled, startWorker } from './support.js';

/** Runs a worker until it has handled these values, and gives its task's last status. */
async function life(options, build, values = []) {
  await kafka.send(
    options.topics[0],
    values.map((value) => ({ partition: 0, value })),
  );
  const worker = startWorker(options, build);
  await worker.ready;
  await settled(worker);
  const [task] = worker.status.tasks;
  await worker.close();
  return task;
}

/** The keys that compaction would leave in the state's topic. */
async function storedKeys(name) {
  const latest = new Map((await committed(`${name}-state`)).map(({ key, text }) => [key, text]));
  return [...latest].flatMap(([key, text]) => (text === null ? [] : key));
}

it('reads only what its local RocksDB lacks, and all of it without one', async () => {
  const [topic, out] = await Promise.all([input([]), output()]);
  const options = { name: uniqueName('local'), topics: [topic] };
  const local = { ...options, store: rocksDbStore(temporaryFolder(), { cache: 50 }) };
  const build = (task) =>
    task.topic(topic).pipe(
      keyBy((n) => n),
      aggregate(count(), { id: 'n' }),
      task.sink(out.topic),
    );
  await life(
    local,
    build,
    Array.from({ length: 1000 }, (_, index) => index),
  );
  expect((await life(local, build, [7])).restored).toBe(0);
  expect((await life(options, build, [7])).restored).toBeGreaterThan(1000);
  const { restored } = await life(local, build, [7, 999]);
  expect(restored).toBeGreaterThan(0);
  expect(restored).toBeLessThan(50);
  expect((await out.results(1004)).slice(1000)).toEqual(
    [
      [7, 2],
      [7, 3],
      [7, 4],
      [999, 2],
    ].map(([key, value]) => ({ key, value })),
  );
});

it("does not take a local copy of a topic that has been made anew for the task's state", async () => {
  const [topic, out] = await Promise.all([input([1]), output()]);
  const options = { name: uniqueName('anew'), topics: [topic], store: rocksDbStore(temporaryFolder()) };
  const build = (task) => task.topic(topic).pipe(task.sink(out.topic));
  await life(options, build);
  await kafka.admin.deleteTopics({ topics: [`${options.name}-state`] });
  await until(
    'the deletion',
    async () => !(await kafka.admin.listTopics()).includes(`${options.name}-state`),
  );
  await life(options, build);
  expect(await out.results(2)).toEqual([1, 1]);
});

it('shuffles and stores a value that is larger than a record, also through compaction, and frees its pieces', async () => {
  const [topic, out] = await Promise.all([input([], []), output()]);
  const options = { name: uniqueName('large'), topics: [topic] };
  const textOf = (length) => `"${'😀'.repeat(length)}`;
  const build = (task) =>
    task.topic(topic).pipe(
      map((length) => ({ text: textOf(length) })),
      keyBy(() => 'k'.repeat(1000)),
      task.shuffle('texts'),
      reduce(
        (old, { text }) => ({ text, old: old.text === textOf((old.text.length - 1) / 2) && old.text.length }),
        { id: 'last' },
      ),
      task.sink(out.topic, { key: () => undefined, value: ({ value }) => value.old ?? 0 }),
    );
  await life(options, build, [400_000]);
  const state = `${options.name}-state`;
  const configs = Object.entries({ 'segment.ms': '1', 'min.cleanable.dirty.ratio': '0' }).map(
    ([name, value]) => ({ name, value, configOperation: 0 }),
  );
  await kafka.admin.incrementalAlterConfigs({
    resources: [{ resourceType: 2, resourceName: state, configs }],
  });
  await life(options, build, [300_000]);
  if (kafka.secure)
    await until(
      'compaction',
      async () => (await kafka.reader(state)()).filter(({ key }) => key.endsWith('\x000')).length <= 3,
    );
  await life(options, build, [1]);
  expect(await out.results(3)).toEqual([0, 800_001, 600_001]);
  expect((await storedKeys(options.name)).filter((key) => key.includes('\0'))).toEqual([]);
});

it('leaves in its topic nothing of the windows that have fired, over restarts', async () => {
  const topic = await input([]);
  const options = { name: uniqueName('swept'), topics: [topic], store: rocksDbStore(temporaryFolder()) };
  const build = (task) =>
    task.topic(topic).pipe(
      withWatermark({ timestamp: ({ ts }) => ts }),
      keyBy(({ key }) => key),
      windowBy(tumbling('1s'), count(), { id: 'n' }),
    );
  const ts = Date.UTC(2020, 0, 1);
  await life(
    options,
    build,
    Array.from({ length: 300 }, (_, index) => ({ ts, key: `old${index}` })),
  );
  expect((await storedKeys(options.name)).filter((key) => key.includes('old'))).toHaveLength(300);
  await life(options, build, [{ ts: ts + 5000, key: 'new' }]);
  await life(options, build);
  expect((await storedKeys(options.name)).filter((key) => key.includes('old'))).toEqual([]);
});

it("leaves alone another's topic that has the name of its state's", async () => {
  const topic = await input([1]);
  for (const [policy, problem] of [
    ['delete', /cleanup\.policy/],
    ['compact', /holds other records/],
  ]) {
    const name = uniqueName('taken');
    await kafka.admin.createTopics({
      topics: [`${name}-state`],
      partitions: 1,
      configs: [{ name: 'cleanup.policy', value: policy }],
    });
    const read = kafka.reader(`${name}-state`);
    await read();
    await kafka.send(`${name}-state`, [{ key: 'a', value: 1 }]);
    await expect(startWorker({ name, topics: [topic] }, (task) => task.topic(topic)).ready).rejects.toThrow(
      problem,
    );
    expect(await read()).toHaveLength(1);
  }
});

it('deletes what it has read of a shuffle', async () => {
  const topic = await input([]);
  const options = { name: uniqueName('purged'), topics: [topic] };
  const build = (task) => task.topic(topic).pipe(keyBy(String), task.shuffle('s'));
  await life(options, build, [1]);
  await kafka.send(topic, [{ value: 2 }]);
  // No commit waits for the deletion, so this worker stays until that is done.
  startWorker(options, build);
  const topics = [`${options.name}-shuffle-s`];
  const start = async () => (await kafka.consumer.listOffsets({ topics, timestamp: -2n })).get(topics[0])[0];
  await expect.poll(start).toBeGreaterThan(0n);
});

// Never record format-1.json again. It has the state after three events, and their shuffled record, which comes once more.
it('goes on from the state and the shuffled records of the first release', async () => {
  const { records, shuffled } = JSON.parse(readFileSync(new URL('format-1.json', import.meta.url), 'utf8'));
  const [name, out] = [uniqueName('format'), await output()];
  const [topic, state, shuffle] = ['format-1', `${name}-state`, `${name}-shuffle-keys`];
  onTestFinished(() => kafka.admin.deleteTopics({ topics: [topic] }));
  await kafka.admin.createTopics({ topics: [topic, shuffle], partitions: 1 });
  await kafka.admin.createTopics({
    topics: [state],
    partitions: 1,
    configs: [{ name: 'cleanup.policy', value: 'compact' }],
  });
  for (const each of [topic, state, shuffle]) await kafka.reader(each)();
  await kafka.send(
    state,
    records.map(([key, value]) => ({ key, value })),
  );
  await kafka.send(
    shuffle,
    [...Array.from({ length: shuffled.read }, () => 'read'), shuffled.unread].map((value) => ({ value })),
  );
  await kafka.send(
    topic,
    ['read', 'read', 'read', { ts: 1577836860000, key: 'c' }].map((value) => ({ value })),
  );
  startWorker({ name, topics: [topic] }, (task) =>
    task.topic(topic).pipe(
      withWatermark({ timestamp: ({ ts }) => ts }),
      keyBy(({ key }) => key),
      task.shuffle('keys'),
      windowBy(tumbling('1m'), count(), { id: 'n' }),
      task.sink(out.topic),
    ),
  );
  expect(await out.results(2)).toMatchObject([
    { key: 'a', value: 4 },
    { key: 'b', value: 2 },
  ]);
});

it('refuses a release that does not fit the state, writes nothing, and migrates for one that says how', async () => {
  const [topic, out] = await Promise.all([input([5]), output()]);
  const options = { name: uniqueName('release'), topics: [topic] };
  const build = (aggregator) => (task) =>
    task.topic(topic).pipe(
      keyBy(() => 'a'),
      aggregate(aggregator, { id: 'n' }),
      task.sink(out.topic),
    );
  await life(options, build(count()));
  const before = (await committed(`${options.name}-state`)).length;
  await expect(startWorker(options, build(sum(Number))).ready).rejects.toMatchObject({
    code: 'STATE_MISMATCH',
  });
  expect(await committed(`${options.name}-state`)).toHaveLength(before);
  await life({ ...options, version: 2, migrate: (n) => n + 100 }, build(count()), [5]);
  expect((await out.results(2)).map(({ value }) => value)).toEqual([1, 102]);
  await expect(startWorker(options, build(count())).ready).rejects.toMatchObject({ code: 'STORE_NEWER' });
});

it('refuses such a release also beside a running worker, which gets its task back, and lets a spare be ready', async () => {
  const topic = await input([1], [2]);
  const options = { name: uniqueName('rolling'), topics: [topic] };
  const build = (aggregator) => (task) =>
    task.topic(topic).pipe(keyBy(String), aggregate(aggregator, { id: 'n' }));
  const old = startWorker(options, build(count()));
  await old.ready;
  await expect(startWorker(options, build(sum(Number))).ready).rejects.toMatchObject({
    code: 'STATE_MISMATCH',
  });
  await until('both tasks', () => old.status.tasks.filter(({ phase }) => phase === 'running').length === 2);

  await startWorker(options, build(count())).ready;
  const spare = startWorker(options, build(count()));
  await spare.ready;
  expect(spare.status).toMatchObject({ phase: 'running', tasks: [] });
});
