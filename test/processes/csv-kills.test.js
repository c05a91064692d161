import { fork } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, renameSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { csvFile } from 'tidemark/csv';
import { expect, it, onTestFinished, vi } from 'vitest';
import { fileOf, valuesOf } from '../support/files.js';
import { temporaryFolder } from '../support/jobs.js';

const rowsFrom = (first, length) =>
  Array.from({ length }, (_, n) => ({ n: first + n, text: `é"\r\n;${first + n}` }));
const bytesOf = (rows) =>
  Buffer.from(
    `\ufeffTitle\r\nN;Text\r\n${rows.map(({ n, text }) => `${n};"${text.replace('"', '""')}"\r\n`).join('')}`,
  );

it('goes on exactly from a file whose writer had stopped at any byte', async () => {
  const rows = rowsFrom(0, 3);
  const [bytes, path] = [bytesOf(rows), fileOf('', 'a.csv')];
  async function readToTheEnd(after) {
    const items = [];
    const replay = csvFile(path, { columns: { n: 'number', text: 'string' }, follow: true });
    const reader = replay(after, { setBacklog: (isBehind) => isBehind || void reader.return() })[
      Symbol.asyncIterator
    ]();
    for (let step; !(step = await reader.next()).done;) items.push(step.value);
    return items;
  }
  for (let cut = 0; cut <= bytes.length; cut++) {
    writeFileSync(path, bytes.subarray(0, cut));
    const before = await readToTheEnd();
    appendFileSync(path, bytes.subarray(cut));
    expect(valuesOf([...before, ...(await readToTheEnd(before.at(-1)?.offset))])).toEqual(rows);
  }
});

it('has each row once, though it is killed again and again as the file grows and is rotated', async () => {
  const [path, folder] = [fileOf('', 'a.csv'), temporaryFolder()];
  let held = [];
  async function start() {
    const child = fork(new URL('csv-follower.js', import.meta.url), [path, folder]);
    onTestFinished(() => child.kill('SIGKILL'));
    child.on('message', (rows) => rows.length > 0 && (held = rows));
    await once(child, 'message');
    return child;
  }
  const kills = Number(process.env.KILLS ?? 2);
  for (const first of [0, 100]) {
    const bytes = bytesOf(rowsFrom(first, 100));
    const piece = Math.ceil(bytes.length / kills / 10);
    for (let at = 0; at < bytes.length;) {
      const child = await start();
      for (let pieces = 0; pieces < 10; pieces++) {
        appendFileSync(path, bytes.subarray(at, (at += piece)));
        await sleep(Math.random() * 30);
      }
      child.kill('SIGKILL');
      expect(await once(child, 'exit')).toEqual([null, 'SIGKILL']);
    }
    renameSync(path, `${path}-2026010${first / 100}`);
  }
  writeFileSync(path, bytesOf(rowsFrom(200, 1)));
  await start();
  await vi.waitUntil(() => held.at(-1)?.n === 200, { timeout: 60_000 });
  expect(held).toEqual(rowsFrom(0, 201));
});
