import { cpSync, createReadStream, createWriteStream, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import { memoryStore } from 'tidemark';
import { fileStore } from 'tidemark/node';
import { rocksDbStore } from 'tidemark/rocksdb';
import { beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { FIXTURES, folderOf, IN_INBOX, NOW, startJob, VALUES } from '../format/job.js';
import { countingJob, temporaryFolder } from '../support/jobs.js';

const onRocksDb = (folder = temporaryFolder()) => rocksDbStore(folder, { cache: 8 });

function closing(life) {
  onTestFinished(() => life.job.close());
  return life;
}

describe.each(Object.keys(FIXTURES))('the stored fixture %s, of every operator,', (fixture) => {
  beforeEach(() => void vi.useFakeTimers({ now: NOW }));

  /** Runs a job on a store through the rest of the input, two seconds of wall time, and a flush. */
  async function finish(store) {
    vi.setSystemTime(NOW);
    const { job, outputs, errors, release, push, end } = startJob(store, fixture);
    push(IN_INBOX);
    await job.checkpoint();
    release();
    await job.drain();
    await vi.advanceTimersByTimeAsync(2000);
    end();
    await job.drain();
    expect(errors).toEqual([]);
    expect(VALUES.map((_, offset) => job.get('values', offset).value)).toStrictEqual(VALUES);
    await job.close();
    return { ...outputs, toView: outputs.toView.slice(-1) };
  }

  /** Gives the store, once a job on it has imported a stream. */
  async function importInto(store, snapshot) {
    vi.setSystemTime(NOW);
    const { job } = startJob(store, fixture);
    await job.importStream(snapshot);
    await job.close();
    return store;
  }

  async function move(from, to) {
    const { job } = startJob(from, fixture);
    await importInto(to, job.exportStream());
    await job.close();
    return to;
  }

  it('goes on the same on RocksDB, and back in files', async () => {
    const folder = temporaryFolder();
    cpSync(folderOf(fixture), folder, { recursive: true });
    const rocksDb = await move(fileStore(folder), onRocksDb());
    const back = await move(rocksDb, fileStore(temporaryFolder()));
    const expected = await finish(fileStore(folder));
    expect(await finish(rocksDb)).toStrictEqual(expected);
    expect(await finish(back)).toStrictEqual(expected);
  });

  it('is imported straight from its log, with the deltas in it', async () => {
    const name = readdirSync(folderOf(fixture)).find((entry) => entry.endsWith('.log'));
    const read = () => createReadStream(new URL(name, folderOf(fixture)), { highWaterMark: 1001 });
    const expected = await finish(await importInto(memoryStore(), read()));
    expect(await finish(await importInto(onRocksDb(), read()))).toStrictEqual(expected);
  });
});

describe.each([
  ['RocksDB', onRocksDb],
  ['the heap', memoryStore],
])('on %s', (_, newStore) => {
  /** Long, so that a few hundred make several lines. */
  const keyOf = (n) => `${n}`.padEnd(200, 'é');

  async function filled(keys) {
    const life = closing(countingJob(newStore()));
    await life.job.ready;
    life.push(...Array.from({ length: keys }, (__, key) => `${keyOf(key)}@1`));
    return life;
  }

  it('a snapshot goes through a file, and as text', async () => {
    const [from, to, asText] = [await filled(300), await filled(0), await filled(0)];
    const path = join(temporaryFolder(), 'snapshot');
    await pipeline(from.job.exportStream(), createWriteStream(path));
    await to.job.importStream(createReadStream(path));
    await asText.job.import(await to.job.export());
    asText.push('end@20');
    expect(asText.windows.values.map(({ key }) => key)).toEqual(from.job.keys('totals'));
  });

  it('a byte order mark, CRLF and blank lines make no difference', async () => {
    const [from, to] = [await filled(3), await filled(0)];
    const text = `\uFEFF${(await from.job.export()).replaceAll('\n', '\r\n\r\n')}`;
    await to.job.importStream(Readable.from(Array.from(Buffer.from(text), (byte) => Uint8Array.of(byte))));
    expect(to.job.keys('totals')).toEqual([0, 1, 2].map(keyOf));
  });

  it('a snapshot that is cut short, empty or unreadable changes nothing', async () => {
    const [from, { job }] = [await filled(300), await filled(1)];
    const lines = await Array.fromAsync(from.job.exportStream());
    for (const pieces of [lines.slice(0, -1), lines.slice(1), [], ['text']])
      await expect(job.importStream(Readable.from(pieces))).rejects.toMatchObject({ code: 'STORE_DAMAGED' });
    await expect(job.importStream(createReadStream('no such file'))).rejects.toMatchObject({
      code: 'ENOENT',
    });
    await expect(job.importStream(lines.join(''))).rejects.toThrow('For text, call job.import');
    expect(job.keys('totals')).toEqual([keyOf(0)]);
  });

  it('events wait during an export, and go on once its reader leaves', async () => {
    const { job, push } = await filled(300);
    for await (const line of job.exportStream()) {
      push(`${keyOf(0)}@2`);
      await setImmediate();
      expect([line.at(-1), job.get('totals', keyOf(0))]).toEqual(['\n', 1]);
      break;
    }
    await job.checkpoint();
    expect(job.get('totals', keyOf(0))).toBe(2);
  });
});
