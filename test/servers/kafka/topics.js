import { inspect } from 'node:util';
import { murmur2 } from '@platformatic/kafka';
import { catchError, delay, EMPTY, map, merge } from 'rxjs';
import { aggregate, count, keyBy, union } from 'tidemark';
import { expect, it } from 'vitest';
import { freePort } from '../server.js';
import { uniqueName, until } from './client.js';
import { failureOf, input, kafka, output, settled, sorted, startWorker } from './support.js';

it('brings every kind of key to one task, with values that JSON cannot carry', async () => {
  const keys = [
    '1',
    1,
    1n,
    '',
    '\0',
    'é😀',
    '\ud800',
    true,
    null,
    0,
    Infinity,
    ['a', [1n, null]],
    'k'.repeat(5000),
  ];
  const odd = { at: new Date(5), tags: new Set([1n]), none: undefined, nan: NaN, $: new Uint8Array([1]) };
  const [topic, out] = await Promise.all([
    input(...[0, 1, 2].map(() => keys.map((_, index) => `${index}`))),
    output(4),
  ]);
  const received = [];
  startWorker({ topics: [topic] }, (task) =>
    task.topic(topic).pipe(
      map((index) => ({ index, odd })),
      keyBy(({ index }) => keys[index]),
      task.shuffle('keys'),
      map((event) => (received.push(event), event)),
      aggregate(count(), { id: 'n' }),
      task.sink(out.topic),
    ),
  );
  const results = await out.results(3 * keys.length);
  expect(results.filter(({ value }) => value === 3)).toHaveLength(keys.length);
  for (const { key, value } of received)
    expect({ key, odd: value.odd }).toStrictEqual({ key: keys[value.index], odd });
  for (const { key, partition } of await out.read())
    if (key !== null && key.length < 100) expect(partition).toBe((murmur2(key) & 0x7fffffff) % 4);
});

it('reads what is committed, past aborted batches and markers, and commits the offsets of its group', async () => {
  const [topic, out] = await Promise.all([input([1]), output()]);
  const [abort, commit] = [
    await kafka.begin(topic, [{ value: 'aborted' }]),
    await kafka.begin(topic, [{ value: 2 }]),
  ];
  await kafka.send(topic, [{ value: 3 }]);
  const name = uniqueName('committed');
  const worker = startWorker({ name, topics: [topic] }, (task) =>
    task.topic(topic).pipe(task.sink(out.topic)),
  );
  expect(await out.results(1)).toEqual([1]);
  expect(worker.status.tasks[0].lag).toEqual({ [topic]: 3 });
  await commit('commit');
  await abort('abort');
  await settled(worker);
  expect(await out.results(3)).toEqual([1, 2, 3]);
  const offsets = async () => (await kafka.admin.listConsumerGroupOffsets({ groups: [name] }))[0].topics;
  await expect.poll(offsets).toMatchObject([{ name: topic, partitions: [{ committedOffset: 6n }] }]);
});

it('stops a task at a record that is not JSON, by name, and goes on from there with onInvalid', async () => {
  const [topic, out] = await Promise.all([
    input([1], [2, '{oops', Buffer.from([0x22, 0xff, 0x22]), '\ufeff3\r\n']),
    output(),
  ]);
  const name = uniqueName('invalid');
  const build = (task) =>
    task.topic(topic).pipe(
      catchError(() => EMPTY),
      task.sink(out.topic),
    );
  const worker = startWorker({ name, topics: [topic] }, build);
  const error = await failureOf(worker);
  expect(error).toMatchObject({
    code: 'INVALID_JSON',
    message: expect.stringContaining(`"${topic}", partition 1, offset 1`),
  });
  expect(sorted(await out.results(2))).toEqual([1, 2]);
  expect(worker.status.tasks.map(({ phase }) => phase)).toEqual(['running', 'failed']);
  await worker.close();

  const invalid = [];
  startWorker({ name, topics: [topic], onInvalid: (text, { code }) => invalid.push([text, code]) }, build);
  expect(sorted(await out.results(3))).toEqual([1, 2, 3]);
  expect(invalid).toEqual([
    ['{oops', 'INVALID_JSON'],
    ['"\ufffd"', 'INVALID_JSON'],
  ]);
});

it('commits nothing of an event whose function throws, and skips it whole with onEventError', async () => {
  const [topic, out] = await Promise.all([input([1, 2, 3]), output()]);
  const name = uniqueName('throws');
  const failure = new Error('two');
  const build = (task) =>
    task.topic(topic).pipe(
      task.sink(out.topic),
      map((value) => {
        if (value === 2) throw failure;
      }),
    );
  const worker = startWorker({ name, topics: [topic] }, build);
  expect(await failureOf(worker)).toBe(failure);
  await worker.close();
  await settled(startWorker({ name, topics: [topic], onEventError: () => 'skip' }, build));
  expect(await out.results(2)).toEqual([1, 3]);
});

it('writes what merge has passed on at once, and refuses what comes later', async () => {
  const [topic, out] = await Promise.all([input([1]), output()]);
  startWorker({ topics: [topic] }, (task) =>
    merge(task.topic(topic), task.topic(topic)).pipe(task.sink(out.topic)),
  );
  expect(await out.results(2)).toEqual([1, 1]);
  const late = startWorker({ topics: [topic] }, (task) =>
    task.topic(topic).pipe(delay(1), task.sink(out.topic)),
  );
  expect(await failureOf(late)).toMatchObject({ code: 'NO_JOB' });
});

it("fits its batches to a topic's limit, and names the cure for a result above it", async () => {
  const sizes = Array.from({ length: 50 }, () => 400);
  const [topic, out] = await Promise.all([input(sizes), output(1, { 'max.message.bytes': 2000 })]);
  const worker = startWorker({ topics: [topic] }, (task) =>
    task.topic(topic).pipe(
      map((size) => 'x'.repeat(size)),
      task.sink(out.topic),
    ),
  );
  expect(await out.results(50)).toHaveLength(50);
  await kafka.send(topic, [{ value: 3000 }]);
  expect(await failureOf(worker)).toMatchObject({
    code: 'LIMIT_REACHED',
    message: expect.stringContaining('max.message.bytes'),
  });
  // Its transaction does not hold up the topic's other writers.
  await kafka.send(out.topic, [{ value: 0 }]);
  expect((await out.results(51)).at(-1)).toBe(0);
});

it('keeps binary keys apart with parseKey, and stops without it', async () => {
  const [topic, out] = await Promise.all([input([]), output()]);
  await kafka.send(
    topic,
    [200, 201].map((byte) => ({ key: Buffer.from([byte]), value: 1 })),
  );
  const start = (options) =>
    startWorker({ topics: [topic] }, (task) => task.records(topic, options).pipe(task.sink(out.topic)));
  expect((await failureOf(start({}))).message).toContain('needs a parseKey');
  start({ parseKey: (bytes) => `${bytes[0]}` });
  expect(await out.results(2)).toMatchObject([{ key: '200' }, { key: '201' }]);
});

it('rejects ready for a mistake in the pipeline, and not for an event that throws', async () => {
  const topic = await input([1]);
  const ready = (build) => startWorker({ topics: [topic] }, (task) => build(task.topic(topic), task)).ready;
  await expect(ready((n$) => n$.pipe(keyBy(String), aggregate(count())))).rejects.toMatchObject({
    code: 'MISSING_ID',
  });
  await expect(ready((n$, task) => (n$.pipe(task.sink(topic)), n$))).rejects.toThrow(
    /task.sink .* would do nothing/,
  );
  await ready((n$) => n$.pipe(keyBy(() => undefined)));
});

it('names a topic that is missing', async () => {
  const worker = startWorker({ topics: ['no-such-topic'] }, (task) => task.topic('no-such-topic'));
  await expect(worker.ready).rejects.toThrow(/no topic "no-such-topic" to read.*--create/);
  expect(worker.status).toMatchObject({ phase: 'failed', health: 'failed' });
});

it('says that no broker answers, and can be closed meanwhile', async () => {
  const brokers = `127.0.0.1:${await freePort()}`;
  const worker = startWorker({ topics: ['any'], brokers }, (task) => task.topic('any'));
  const [error] = await until('an error', () => worker.status.health === 'degraded' && worker.status.errors);
  expect(error).toMatchObject({ code: 'SOURCE_UNREACHABLE', message: expect.stringContaining(brokers) });
  await worker.close();
  expect(worker.status).toEqual({ phase: 'closed', health: 'ok', errors: [], tasks: [] });
});

it('refuses to go on once a topic has more partitions', async () => {
  const topic = await input([], []);
  const options = { name: uniqueName('grown'), topics: [topic] };
  const first = startWorker(options, (task) => task.topic(topic));
  await first.ready;
  await kafka.admin.createPartitions({ topics: [{ name: topic, count: 3, assignments: null }] });
  expect((await failureOf(first)).message).toMatch(/had 2 partitions, and now has 3.*new name/);
  await expect(startWorker(options, (task) => task.topic(topic)).ready).rejects.toThrow(
    /3 partitions.*made for 2.*new name/,
  );
});

it('refuses state over two topics whose numbers of partitions differ', async () => {
  const topics = await Promise.all([input([]), input([], [])]);
  const worker = startWorker({ topics }, (task) =>
    union(...topics.map((topic) => task.topic(topic))).pipe(keyBy(String), aggregate(count(), { id: 'n' })),
  );
  await expect(worker.ready).rejects.toThrow(/equal keys would not meet.*task\.shuffle/);
});

it('says that records have expired unread, and skips them if told to', async () => {
  const [topic, out] = await Promise.all([input([1]), output()]);
  const options = { name: uniqueName('gap'), topics: [topic] };
  const build = (onGap) => (task) => task.topic(topic, { onGap }).pipe(task.sink(out.topic));
  const first = startWorker(options, build());
  await out.results(1);
  await first.close();
  await kafka.send(topic, [{ value: 2 }, { value: 3 }]);
  await kafka.admin.deleteRecords({ topics: [{ name: topic, partitions: [{ partition: 0, offset: 2n }] }] });
  const second = startWorker(options, build());
  expect(await failureOf(second)).toMatchObject({
    code: 'SOURCE_GAP',
    message: expect.stringContaining("onGap: 'skip'"),
  });
  await second.close();
  startWorker(options, build('skip'));
  expect(await out.results(2)).toEqual([1, 3]);
});

it('connects with TLS and SASL, and shows no password when it is refused', async ({ skip }) => {
  skip(!kafka.secure);
  const { brokers, ca, username, password } = kafka.secure;
  const [topic, out] = await Promise.all([input([1]), output()]);
  const start = (tls, secret) =>
    startWorker(
      { topics: [topic], brokers, tls, sasl: { mechanism: 'PLAIN', username, password: secret } },
      (task) => task.topic(topic).pipe(task.sink(out.topic)),
    );
  start({ ca }, password);
  expect(await out.results(1)).toEqual([1]);

  const refusal = await start({ ca }, 'wrong-horse').ready.catch((error) => error);
  expect(refusal).toMatchObject({ code: 'SOURCE_REFUSED', message: expect.stringContaining('Check sasl') });
  expect(inspect(refusal, { depth: Infinity })).not.toContain('horse');
  await expect(start(true, password).ready).rejects.toThrow(/certificate.*Check tls/);
});
