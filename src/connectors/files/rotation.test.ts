import {
  appendFileSync,
  copyFileSync,
  existsSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { createJob, memoryStore } from 'tidemark';
import { csvFile } from 'tidemark/csv';
import { ndjsonFile } from 'tidemark/node';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { failure, fileOf, readAll } from '../../../test/support/files.js';
import { observe } from '../../../test/support/streams.js';

function follow(replay, store) {
  const job = createJob('test', { store });
  onTestFinished(() => job.close());
  const seen = observe(job.replayable('log', replay));
  const has = (length) =>
    vi.waitUntil(() => seen.error ?? seen.values.length >= length, { timeout: 60_000, interval: 5 });
  return { job, seen, has };
}

/** As logrotate does it. */
function rotate(log) {
  for (let number = 3; number > 0; number--)
    for (const end of ['', '.gz'])
      if (existsSync(`${log}.${number}${end}`))
        renameSync(`${log}.${number}${end}`, `${log}.${number + 1}${end}`);
  renameSync(log, `${log}.1`);
}

function compress(path) {
  writeFileSync(`${path}.gz`, gzipSync(readFileSync(path)));
  rmSync(path);
}

/** Each begins with 1, 2 and 3 read, and goes on to 8. */
const ROTATIONS = {
  'by rename, with the writer still at the old file'(log) {
    rotate(log);
    appendFileSync(`${log}.1`, '4\n5\n6\n');
    writeFileSync(log, '7\n8\n');
  },
  'to any name, and within a line'(log) {
    appendFileSync(log, '4\n5');
    renameSync(log, join(dirname(log), 'old'));
    writeFileSync(log, '6\n7\n8\n');
  },
  'three times, beside older files and other logs'(log) {
    for (const text of ['4\n', '', '5\n6\n']) {
      appendFileSync(log, text);
      rotate(log);
    }
    writeFileSync(join(dirname(log), 'app-error.log.1'), '0\n');
    writeFileSync(log, '7\n8\n');
  },
  'twice, under dates'(log) {
    renameSync(log, `${log}-20260109`);
    writeFileSync(`${log}-20260110`, '4\n5\n');
    writeFileSync(log, '6\n7\n8\n');
  },
  'twice, under numbers that rise'(log) {
    renameSync(log, `${log}.2`);
    writeFileSync(`${log}.3`, '4\n5\n');
    for (const number of [1, 2, 3]) utimesSync(`${log}.${number}`, number, number);
    writeFileSync(log, '6\n7\n8\n');
  },
  'twice, with compression'(log) {
    for (const text of ['4\n', '5\n6\n']) {
      appendFileSync(log, text);
      rotate(log);
    }
    compress(`${log}.2`);
    writeFileSync(log, '7\n8\n');
  },
  'by copy and truncation'(log) {
    appendFileSync(log, '4\n');
    renameSync(`${log}.1`, `${log}.2`);
    copyFileSync(log, `${log}.1`);
    truncateSync(log);
    appendFileSync(log, '5\n6\n7\n8\n');
  },
};

describe.each(['running', 'stopped'])('a log that is rotated while the job is %s', (state) => {
  it.each(Object.entries(ROTATIONS))('gives each line once: %s', async (_, change) => {
    const [log, store] = [fileOf('0\n', 'app.log'), memoryStore()];
    rotate(log);
    writeFileSync(log, '1\n2\n3\n');
    const replay = ndjsonFile(log, { follow: true });
    const first = follow(replay, store);
    await first.has(3);
    if (state === 'stopped') await first.job.close();
    change(log);
    if (state === 'running') await first.has(8).then(() => first.job.close());
    appendFileSync(log, '9\n');
    const second = follow(replay, store);
    await second.has(9 - first.seen.values.length);
    expect([first.seen.error, second.seen.error]).toEqual([undefined, undefined]);
    expect([...first.seen.values, ...second.seen.values]).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
  });
});

it('stays with the old file for as long as the new one is empty', async () => {
  const log = fileOf('1\n', 'app.log');
  const { seen, has } = follow(ndjsonFile(log, { follow: true }), memoryStore());
  await has(1);
  rotate(log);
  writeFileSync(log, '');
  await sleep(500);
  appendFileSync(`${log}.1`, '2\n');
  await has(2);
  appendFileSync(log, '3\n');
  await has(3);
  expect(seen.values).toEqual([1, 2, 3]);
});

it('waits a little for a writer that is still at the old file once the new one has begun', async () => {
  const log = fileOf('1\n', 'app.log');
  const values = [];
  let polls = 0;
  // The source says at each poll whether it is behind.
  const setBacklog = () => values.length === 1 && ++polls === 2 && appendFileSync(`${log}.1`, '2\n');
  for await (const { value } of ndjsonFile(log, { follow: true })(undefined, { setBacklog })) {
    values.push(value);
    if (value === 3) break;
    if (value === 2) continue;
    rotate(log);
    writeFileSync(log, '3\n');
  }
  expect(values).toEqual([1, 2, 3]);
});

it('tells the old file from a new one that begins alike, and reads the header of each', async () => {
  const [log, store] = [fileOf('a,b\n1,0\n', 'app.csv'), memoryStore()];
  const replay = csvFile(log, { columns: { a: 'number' }, follow: true });
  const first = follow(replay, store);
  await first.has(1);
  await first.job.close();
  appendFileSync(log, '2,0\n');
  rotate(log);
  writeFileSync(log, 'a,b\n1,0\n');
  rotate(log);
  writeFileSync(log, 'b;a\n0;3\n');
  const { seen, has } = follow(replay, store);
  await has(3);
  expect(seen.values).toEqual([{ a: 2 }, { a: 1 }, { a: 3 }]);
});

it('finds the old file from an offset that has no inode', async () => {
  const log = fileOf('1\n2\n', 'app.log');
  const [{ offset }] = await readAll(ndjsonFile(log));
  expect(Object.keys(offset)).toEqual(['bytes', 'lines', 'checksum']);
  rotate(log);
  writeFileSync(log, '3\n');
  const values = [];
  for await (const { value } of ndjsonFile(log, { follow: true })(offset))
    if (values.push(value) === 2) break;
  expect(values).toEqual([2, 3]);
});

it("does not take an editor's backup for a rotation", async () => {
  const log = fileOf('1\n', 'app.log');
  const { seen, has } = follow(ndjsonFile(log, { follow: true }), memoryStore());
  await has(1);
  renameSync(log, `${log}~`);
  writeFileSync(log, '7\n2\n');
  await has(2);
  expect(seen).toMatchObject({ values: [1], error: failure('FILE_CHANGED', /has been replaced or edited/) });
});
