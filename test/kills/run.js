// npm run kills [-- N]
// Sends N SIGKILLs (200 by default) to a job that delivers results from a log, and starts it again after each.
// Whenever it gets through the log, the receiver must hold exactly what an uninterrupted run delivers.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync, statSync, watch, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hasData, madeUpRequests, readText, toNdjson } from '../support/data.js';

const wanted = Number(process.argv[2] ?? 200);
assert(Number.isInteger(wanted) && wanted > 0, 'Give the number of kills, as in: npm run kills -- 20');

const root = mkdtempSync(join(tmpdir(), 'tidemark-kills-'));
process.on('exit', () => rmSync(root, { recursive: true }));
const log = join(root, 'log.ndjson');
writeFileSync(log, hasData ? readText('nasa-http') : toNdjson(madeUpRequests(30_000)));

const figures = { kills: 0, inCompaction: 0, passes: 0, repeats: 0 };
const upTo = (most) => Math.floor(Math.random() * (most + 1));

/** Ignores an id that it has seen, which must come with the same value. */
class Receiver {
  results = { minutes: [], totals: [], sessions: [] };
  #seen = new Map();

  take({ topic, batch }) {
    for (const { id, value } of batch) {
      if (this.#seen.has(id)) {
        assert.deepEqual(value, this.#seen.get(id));
        figures.repeats++;
      } else {
        this.#seen.set(id, value);
        this.results[topic].push(value);
      }
    }
  }
}

/** Each picks the moment of a kill. They take turns. */
const KILLERS = [
  function afterStart(child, kill) {
    child.once('message', () => setTimeout(() => kill(), upTo(200)));
  },
  function inCompaction(child, kill, folder) {
    let spared = upTo(4);
    const watcher = watch(folder, (_, name) => name?.endsWith('.new') && spared-- === 0 && kill());
    child.once('exit', () => watcher.close());
  },
  function inDelivery(child, kill) {
    let spared = upTo(12);
    child.on('message', ({ batch }) => batch && spared-- === 0 && kill());
  },
];

/** Runs the job once. Resolves to whether it got through. */
async function live(folder, receiver, killer) {
  const began = Date.now();
  const child = fork(new URL('job.js', import.meta.url), [log, folder]);
  killer?.(child, () => child.kill('SIGKILL'), folder);
  child.on('message', (message) => {
    if (!message.batch) return;
    receiver.take(message);
    child.send(message.topic, () => {});
  });
  const [code, signal] = await once(child, 'exit');
  assert(code === 0 || signal === 'SIGKILL', `The job ended with ${code ?? signal}.`);
  if (code === 0) return true;
  figures.kills++;
  const isHalfMade = (name) => name.endsWith('.new') && statSync(join(folder, name)).mtimeMs > began;
  if (readdirSync(folder).some(isHalfMade)) figures.inCompaction++;
  return false;
}

/** Takes the job through the log from an empty folder, and resolves to what the receiver then holds. */
async function pass(nextKiller) {
  const folder = mkdtempSync(join(root, 'store-'));
  const receiver = new Receiver();
  while (!(await live(folder, receiver, nextKiller())));
  return receiver.results;
}

const expected = await pass(() => undefined);
const sizes = Object.entries(expected).map(([topic, { length }]) => `${length} ${topic}`);
console.log(`Uninterrupted, on ${hasData ? 'the NASA' : 'a made-up'} log: ${sizes.join(', ')}.`);

for (; figures.kills < wanted; figures.passes++) {
  const received = await pass(() =>
    figures.kills < wanted ? KILLERS[figures.kills % KILLERS.length] : undefined,
  );
  assert.deepEqual(received, expected);
}
console.log(
  `${figures.kills} kills, ${figures.inCompaction} of them with a new base half made, in ${figures.passes} passes. ` +
    `Each pass gave the same results in the same order, once ${figures.repeats} repeated ids in all were ignored.`,
);
