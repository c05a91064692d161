// Workers on a real broker: beside the bare client's transactional loop, beside each other, moving a task, and at 100
// partitions. It needs Node 22.22. SCALE multiplies the events, and KAFKA is the URL of a broker that runs already.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, uniqueName, until } from '../test/servers/kafka/client.js';
import { startServer } from '../test/servers/server.js';
import { atLeast, printTable } from './measure.js';

const EVENTS = 400_000 * Number(process.env.SCALE ?? 1);
const PATIENCE = 900_000;
const server = process.env.KAFKA ? { url: process.env.KAFKA } : await startServer('kafka');
const kafka = connect(server.url);
const output = await kafka.createTopic('out', 4);

const records = (count, partitions, keys, from = 0) =>
  Array.from({ length: count }, (_, index) => ({
    partition: index % partitions,
    value: { ts: Date.UTC(2020, 0, 1) + from + index, key: `key-${(index * 7919) % keys}`, v: index % 100 },
  }));

/** Resolves once each partition has a running task. `ask` adds up the figures of all the processes. */
async function startGroup(size, partitions, options) {
  const settings = JSON.stringify({ name: uniqueName('bench'), brokers: server.url, output, ...options });
  const children = Array.from({ length: size }, () =>
    fork(new URL('kafka-process.js', import.meta.url), [settings]),
  );
  await Promise.all(children.map((child) => once(child, 'message')));
  const each = (request) =>
    Promise.all(children.map(async (child) => (child.send(request), (await once(child, 'message'))[0])));
  async function ask(request = 'figures') {
    const answers = await each(request);
    const sum = (figure) => answers.reduce((total, answer) => total + answer[figure], 0);
    return { results: sum('results'), millis: sum('millis'), time: performance.now() };
  }
  const loaded = await ask();
  const isBalanced = async () =>
    (await each('tasks')).every(({ tasks }) => tasks.length === partitions / size);
  await until('the tasks', isBalanced, PATIENCE);
  return {
    ask,
    loaded,
    async finish(count) {
      await until('the results', async () => (await ask()).results >= count, PATIENCE);
      return ask('commit');
    },
    async close() {
      await ask('close');
      for (const child of children) child.disconnect();
    },
  };
}

/** Each process warms up on as many events. Then an open transaction holds the backlog back until all of it is written. */
async function throughput(kind, size) {
  const input = await kafka.createTopic('in', 4);
  const warmUp = (EVENTS / 4) * size;
  const group = await startGroup(size, kind === 'bare' ? 1 : 4, { kind, input, batch: EVENTS / 80 });
  await kafka.send(input, records(warmUp, 4, 10_000));
  await group.finish(warmUp);
  const release = await kafka.begin(input, records(4, 4, 1));
  await kafka.send(input, records(EVENTS, 4, 10_000, warmUp));
  const before = await group.ask();
  await release('abort');
  const after = await group.finish(warmUp + EVENTS);
  await group.close();
  return {
    cpu: (1000 * EVENTS) / (after.millis - before.millis),
    wall: (1000 * EVENTS) / (after.time - before.time),
  };
}

async function rates() {
  const bare = await throughput('bare', 1);
  const rows = [
    { Run: 'Bare client, copy', 'For each CPU second': bare.cpu, 'For each second': bare.wall, Share: '' },
  ];
  for (const [kind, size] of [
    ['copy', 1],
    ['totals', 1],
    ['totals', 2],
    ['totals', 4],
  ]) {
    const { cpu, wall } = await throughput(kind, size);
    const Share = size === 1 ? atLeast(cpu / bare.cpu, 0.5) : cpu / bare.cpu;
    rows.push({
      Run: `${size} × worker, ${kind}`,
      'For each CPU second': cpu,
      'For each second': wall,
      Share,
    });
  }
  printTable(`Events over 4 partitions. The CPU time is that of all workers, without the broker`, rows);
}

async function moves() {
  const keys = EVENTS / 2;
  const folder = mkdtempSync(join(tmpdir(), 'tidemark-bench-'));
  const options = { name: uniqueName('bench'), kind: 'totals', input: await kafka.createTopic('in', 1) };
  await kafka.send(options.input, records(keys, 1, keys));
  const first = await startGroup(1, 1, { ...options, folder: join(folder, 'warm') });
  await first.finish(keys);
  await first.close();
  const rows = [];
  for (const [State, place] of [['Local RocksDB', 'warm'], ['Empty RocksDB', 'cold'], ['In memory']]) {
    const group = await startGroup(1, 1, { ...options, folder: place && join(folder, place) });
    const { time, millis } = await group.ask();
    await group.close();
    rows.push({ State, ms: time - group.loaded.time, 'CPU ms': millis - group.loaded.millis });
  }
  printTable(`From a worker's start until it runs a task of ${keys} keys`, rows);
  rmSync(folder, { recursive: true });
}

async function watermarks() {
  const [partitions, rounds] = [100, 5];
  const rows = [];
  for (const kind of ['untimed', 'totals']) {
    const options = { name: uniqueName('bench'), kind, input: await kafka.createTopic('in', partitions) };
    const topics = [`${options.name}-shuffle-keys`];
    const group = await startGroup(1, partitions, options);
    const offsets = async () =>
      Number((await kafka.consumer.listOffsets({ topics })).get(topics[0]).reduce((a, b) => a + b));
    let before;
    // The first round is left out: in it every task introduces itself.
    for (let round = 0; round <= rounds; round++) {
      await kafka.send(options.input, records(partitions, partitions, 10_000, round * 1000));
      await group.finish((round + 1) * partitions);
      await sleep(2000);
      before ??= { ...(await group.ask('commit')), offsets: await offsets() };
    }
    const { millis } = await group.ask('commit');
    rows.push({
      Shuffle: kind === 'totals' ? 'With watermarks' : 'Without',
      'Records and markers': ((await offsets()) - before.offsets) / rounds,
      'CPU ms': (millis - before.millis) / rounds,
    });
    await group.close();
  }
  printTable(`One event in each of ${partitions} partitions, through a shuffle`, rows);
}

const parts = { rates, moves, watermarks };
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) await parts[name]();
await kafka.close();
await server.stop?.();
