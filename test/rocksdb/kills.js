// node test/rocksdb/kills.js [N]
// Sends N SIGKILLs (50 by default) to a job whose state is many times its cache, and starts it again after each.
// Whenever it gets through its input, the receiver must hold what an uninterrupted run on the heap delivers.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const wanted = Number(process.argv[2] ?? 50);
assert(Number.isInteger(wanted) && wanted > 0, 'Give the number of kills, as in: kills.js 20');

const root = mkdtempSync(join(tmpdir(), 'tidemark-kills-'));
process.on('exit', () => rmSync(root, { recursive: true }));
const figures = { kills: 0, passes: 0, repeats: 0 };

/** Runs the job once, and resolves to whether it got through. Each message from it may be its last. */
async function live(folder, received) {
  const child = fork(new URL('killed-job.js', import.meta.url), folder ? [folder] : []);
  let spared = folder && figures.kills < wanted ? Math.floor(Math.random() * 12) : Infinity;
  child.on('message', (batch) => {
    if (spared-- === 0) setTimeout(() => child.kill('SIGKILL'), Math.random() * 40);
    for (const { id, value } of batch) {
      if (received.has(id)) figures.repeats++;
      assert.deepEqual(received.get(id) ?? value, value);
      received.set(id, value);
    }
  });
  const [code, signal] = await once(child, 'close');
  assert(code === 0 || signal === 'SIGKILL', `The job ended with ${code ?? signal}.`);
  if (code !== 0) figures.kills++;
  return code === 0;
}

async function pass(folder) {
  const received = new Map();
  while (!(await live(folder, received)));
  return Array.from(received.values(), (value) => JSON.stringify(value)).sort();
}

const expected = await pass(undefined);
for (; figures.kills < wanted; figures.passes++)
  assert.deepEqual(await pass(mkdtempSync(join(root, 'store-'))), expected);
console.log(
  `${figures.kills} kills in ${figures.passes} passes. Each gave the ${expected.length} results of an uninterrupted ` +
    `run, once ${figures.repeats} repeated ids in all were ignored.`,
);
