// Workers in processes of their own, to which things happen while a log is fed to them.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { firstValueFrom, from, merge, toArray } from 'rxjs';
import { uniqueName, until } from './client.js';

/**
 * `scenario` names a module with `topics`, `pipelines` and `outcomeOf`. Without a task, its pipelines are those of one process.
 * `steps` are names of the actions below. Two workers in three keep their state in RocksDB under `folder`.
 * Resolves to the number of results, once a `read_committed` reader has seen the outcome of one process.
 */
export async function chaos({
  kafka,
  scenario,
  records,
  partitions,
  workers: count,
  steps,
  folder,
  log = () => {},
}) {
  const { topics, pipelines, outcomeOf } = await import(new URL(`${scenario}.js`, import.meta.url).href);
  const inputs = {};
  for (const [topic, settings] of Object.entries(topics))
    inputs[topic] = await kafka.createTopic(topic, partitions, settings);
  const output = await kafka.createTopic('results', 3);
  const options = { name: uniqueName('chaos'), brokers: kafka.url, scenario, inputs, output };
  const everyone = [];
  /** The oldest first. */
  const workers = [];
  let fed = 0;

  function start(seat = everyone.length) {
    const settings = { ...options, folder: seat % 3 === 1 ? undefined : join(folder, `${seat}`) };
    const child = fork(new URL('worker-process.js', import.meta.url), [JSON.stringify(settings)], {
      execArgv: [],
    });
    const worker = { child, seat, running: [], errors: [], exit: once(child, 'exit') };
    child.on('message', (status) => Object.assign(worker, status));
    everyone.push(worker);
    workers.push(worker);
  }

  const statuses = () => JSON.stringify(workers.map(({ running, errors }) => ({ running, errors })));
  const balanced = () =>
    until(
      () => `each task to run once: ${statuses()}`,
      () => {
        assert(
          workers.every(({ health }) => health !== 'failed'),
          statuses(),
        );
        const tasks = workers.flatMap(({ running }) => running);
        return (
          tasks.length === partitions &&
          new Set(tasks).size === partitions &&
          workers.every(({ running }) => running.length > 0)
        );
      },
    );

  /** Feeds the log on up to that line, in small parts, so that there are commits to disturb. */
  async function feed(end, parts = 10) {
    for (const size = Math.ceil((end - fed) / parts); fed < end; await sleep(100)) {
      const part = records.slice(fed, Math.min(end, fed + size));
      for (const [name, topic] of Object.entries(inputs))
        await kafka.send(
          topic,
          part.filter((record) => record.topic === name).map((record) => ({ ...record, topic })),
        );
      fed += part.length;
    }
  }

  const kill = (when) => async (feeding) => {
    const victim = workers.shift();
    if (when) victim.child.send({ signal: 'SIGKILL', when });
    await feeding(when ? undefined : () => victim.child.kill('SIGKILL'));
    await victim.exit;
    start(victim.seat);
  };
  const actions = {
    kill: kill(),
    'kill before a commit': kill('before'),
    'kill after a commit': kill('after'),
    async 'pause before a commit'(feeding) {
      const victim = workers.shift();
      victim.child.send({ signal: 'SIGSTOP', when: 'before' });
      await feeding();
      await balanced();
      victim.running = [];
      victim.child.kill('SIGCONT');
      workers.push(victim);
    },
    add: (feeding) => feeding(() => start()),
    async remove(feeding) {
      const leaver = workers.shift();
      await feeding(() => leaver.child.kill('SIGTERM'));
      assert.deepEqual(await leaver.exit, [0, null]);
    },
    async 'restart the broker'(feeding) {
      await feeding();
      await kafka.restart();
    },
  };

  try {
    while (workers.length < count) start();
    await balanced();
    for (const [index, step] of steps.entries()) {
      const end = Math.floor((records.length * (index + 1)) / (steps.length + 1));
      await actions[step](async (halfway) => {
        await feed(Math.floor((fed + end) / 2), 5);
        halfway?.();
        await feed(end, 5);
      });
      await balanced();
      log(`${step}: ${fed} lines fed, tasks ${JSON.stringify(workers.map(({ running }) => running))}`);
    }
    await feed(records.length, 1);

    const alone = pipelines((name) => from(records.filter(({ topic }) => topic === name)));
    const results = await firstValueFrom(merge(...alone).pipe(toArray()));
    const expected = outcomeOf(results.map((result) => JSON.stringify(result)));
    const read = kafka.reader(output);
    const outcome = async () => outcomeOf((await read()).map(({ text }) => text));
    await until(
      () => `the outcome of one process: ${statuses()}`,
      async () => isDeepStrictEqual(await outcome(), expected),
    );
    for (const { child } of workers) child.kill('SIGTERM');
    for (const { exit } of workers) assert.deepEqual(await exit, [0, null]);
    assert.deepEqual(await outcome(), expected);
    return (await read()).length;
  } finally {
    for (const { child } of everyone) child.kill('SIGKILL');
  }
}
