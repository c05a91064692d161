import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { memoryStore } from 'tidemark';
import { rocksDbStore } from 'tidemark/rocksdb';
import { expect, it, onTestFinished } from 'vitest';
import { cli, filesOf } from '../support/cli.js';
import { countingJob, temporaryFolder } from '../support/jobs.js';
import { databaseIn } from './support.js';

const bin = fileURLToPath(new URL('../../dist/tools/cli/bin.js', import.meta.url));
const exported = async (folder) =>
  (await promisify(execFile)(process.execPath, [bin, 'export', folder])).stdout;
const keys = Array.from({ length: 200 }, (_, key) => `k${key}`);

function open(folder) {
  const run = countingJob(rocksDbStore(folder, { cache: 8 }));
  onTestFinished(() => run.job.close());
  return { job: run.job, pushAll: () => run.push(...keys.map((key) => `${key}@1`)) };
}

/** The different totals that the keys have. */
async function totalsIn(snapshot) {
  const { job } = countingJob(memoryStore());
  await job.import(snapshot);
  const totals = new Set(keys.map((key) => job.get('totals', key)));
  await job.close();
  return [...totals];
}

it('exports the last checkpoint of a running job, not what has spilled since, and touches no file', async () => {
  const folder = temporaryFolder();
  const { job, pushAll } = open(folder);
  pushAll();
  await job.checkpoint();
  pushAll();
  expect(await totalsIn(await exported(folder))).toEqual([1]);
  await job.close();
  const before = filesOf(folder);
  const [report] = JSON.parse((await cli('inspect', folder, '--json')).out).jobs;
  expect(report).toMatchObject({
    name: 'test',
    store: 'rocksdb',
    operators: [{ id: 'totals', entries: 200 }, {}],
  });
  expect(await totalsIn((await cli('export', folder)).out)).toEqual([2]);
  expect(filesOf(folder)).toEqual(before);
});

it('reads whole checkpoints while the job flushes and compacts', async () => {
  const folder = temporaryFolder();
  const { job, pushAll } = open(folder);
  pushAll();
  await job.checkpoint();
  let isWriting = true;
  const writing = (async () => {
    while (isWriting) {
      pushAll();
      // An erasure compacts the database, and opens it anew.
      await job.forget('nobody');
    }
  })();
  try {
    for (let round = 0; round < 4; round++)
      expect(await totalsIn(await exported(folder))).toEqual([expect.any(Number)]);
  } finally {
    isWriting = false;
    await writing;
  }
});

it('names a damaged database', async () => {
  const folder = temporaryFolder();
  const { job, pushAll } = open(folder);
  pushAll();
  await job.close();
  rmSync(join(databaseIn(folder), 'CURRENT'));
  expect(await cli('export', folder)).toEqual({
    code: 1,
    out: '',
    err: expect.stringContaining('is damaged'),
  });
});
