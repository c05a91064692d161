import { randomBytes } from 'node:crypto';
import { cpSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RocksDatabase } from '@harperfast/rocksdb-js';
import { Subject } from 'rxjs';
import * as t from 'tidemark';
import { rocksDbStore } from 'tidemark/rocksdb';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { countingJob, temporaryFolder } from '../support/jobs.js';
import { startNode } from '../support/processes.js';
import { observe } from '../support/streams.js';
import { databaseIn, filesIn } from './support.js';

const range = (length) => Array.from({ length }, (_, index) => index);

async function counting(folder, cache = 8) {
  const life = countingJob(rocksDbStore(folder, { cache }));
  onTestFinished(() => life.job.close().catch(() => {}));
  await life.job.ready;
  return life;
}

/** A job on one live source of `{ key, ts }`. */
async function running(folder, pipeline, { cache = 8, ...options } = {}) {
  const store = rocksDbStore(folder, { cache });
  const job = t.createJob('test', { store, checkpointEvery: Infinity, ...options });
  onTestFinished(() => job.close().catch(() => {}));
  const event$ = new Subject();
  const keyed$ = job.source('events', event$).pipe(
    t.withWatermark({ timestamp: (e) => e.ts ?? 0 }),
    t.keyBy((e) => e.key),
  );
  const outputs = [pipeline(keyed$)].flat().map((result$) => observe(result$));
  await job.ready;
  return { job, output: outputs[0], push: (event) => event$.next(event) };
}

const latest = (keyed$) => keyed$.pipe(t.reduce((_, event) => event, { id: 'latest' }));

it('refuses a bad option when it is called, and touches no storage', () => {
  const folder = temporaryFolder();
  expect(() => rocksDbStore('')).toThrow('rocksDbStore: directory must be');
  expect(() => rocksDbStore(folder, { cache: '64MB' })).toThrow('cache must be a whole number');
  expect(() => rocksDbStore(folder, { cach: 1 })).toThrow('got "cach"');
  t.createJob('test', { store: rocksDbStore(folder) });
  expect(readdirSync(folder)).toEqual([]);
});

it('goes on after a restart, timers included, having read no more for 1,000 keys than for 3', async () => {
  const readsOf = async (keys) => {
    const folder = temporaryFolder();
    const first = await counting(folder);
    first.push(...range(keys).map((key) => `k${key}@1`));
    await first.job.close();
    const reads = vi.spyOn(RocksDatabase.prototype, 'getSync');
    const second = await counting(folder);
    const count = reads.mock.calls.length;
    reads.mockRestore();
    second.push('k1@2', 'end@20');
    expect(second.job.get('totals', 'k1')).toBe(2);
    expect(second.windows.values).toHaveLength(keys);
    return count;
  };
  expect(await readsOf(1000)).toBe(await readsOf(3));
});

it('keeps apart keys that are long, or that differ only in type or in half a surrogate pair', async () => {
  const long = '€'.repeat(5000);
  const keys = [
    1,
    '1',
    1n,
    '1n',
    [1],
    '\0[1]',
    '\0#0',
    null,
    'null',
    '',
    '\ud800',
    '\ud801',
    long,
    `${long}x`,
  ];
  const folder = temporaryFolder();
  const first = await running(folder, latest, { cache: 1 });
  keys.forEach((key, n) => first.push({ key, n }));
  await first.job.close();
  const { job } = await running(folder, latest);
  expect(keys.map((key) => job.get('latest', key).n)).toEqual(range(keys.length));
  expect(job.keys('latest')).toEqual(keys);
  await job.reset();
  expect(job.keys('latest')).toEqual([]);
});

it('restores exactly the last checkpoint from a disk that later changes have reached', async () => {
  const [folder, copy] = [temporaryFolder(), temporaryFolder()];
  const first = await counting(folder);
  first.push(...range(200).map((key) => `k${key}@1`));
  await first.job.checkpoint();
  first.push(...range(400).map((key) => `k${key}@2`), ...range(400).map((key) => `k${key}@30`));
  cpSync(folder, copy, { recursive: true });
  expect(filesIn(copy).some(({ bytes }) => bytes.includes('k300'))).toBe(true);

  const second = await counting(copy);
  expect(second.job.keys('totals').map((key) => second.job.get('totals', key))).toEqual(Array(200).fill(1));
  second.push('end@20');
  expect(second.windows.values.map(({ value }) => value)).toEqual(Array(200).fill(1));
});

it('keeps a change that a handler makes in place after it has read more than the cache holds', async () => {
  const state = { total: t.valueState(() => ({ sum: 0 })), seen: t.mapState() };
  function onEvent({ n }, { state: { total, seen } }) {
    const held = total.get();
    total.set(held);
    seen.set(n, n);
    for (const [, value] of seen.entries()) held.sum += value;
    return [held.sum];
  }
  const life = await running(temporaryFolder(), (keyed$) =>
    keyed$.pipe(t.keyedProcess({ state, onEvent }, { id: 'sums' })),
  );
  for (const n of range(50)) life.push({ key: 'a', n });
  expect(life.output.values.at(-1).value).toBe((49 * 50 * 51) / 6);
});

it('can be read once it is closed, until a later job changes the state', async () => {
  const folder = temporaryFolder();
  const first = await counting(folder);
  first.push(...range(100).map((key) => `k${key}@1`));
  await first.job.close();
  expect(first.job.get('totals', 'k1')).toBe(1);
  const second = await counting(folder);
  second.push('k2@2');
  await second.job.checkpoint();
  expect(() => first.job.get('totals', 'k2')).toThrow(expect.objectContaining({ code: 'JOB_CLOSED' }));
});

it('fails at the checkpoint on a value that cannot be stored, however long ago it left the cache', async () => {
  const { job, push } = await running(temporaryFolder(), (keyed$) =>
    keyed$.pipe(
      t.aggregate({ create: () => 0, add: (_, { key }) => key || Symbol(), result: String }, { id: 'a' }),
    ),
  );
  for (const key of range(100)) push({ key });
  await expect(job.checkpoint()).rejects.toMatchObject({ code: 'UNSTORABLE' });
});

it('migrates every row, and leaves the state to the old version if the new one is refused', async () => {
  const folder = temporaryFolder();
  const first = await running(folder, latest);
  for (const key of range(100)) first.push({ key, n: 1 });
  await first.job.close();
  const failing = (value) => (value.key < 90 ? { ...value, n: 5 } : undefined);
  await running(folder, latest, { version: 2, migrate: failing })
    .then(({ job }) => job.close(), String)
    .catch(String);
  const migrate = (value) => ({ ...value, n: value.n + 1 });
  const { job } = await running(folder, latest, { version: 2, migrate });
  expect(range(100).map((key) => job.get('latest', key).n)).toEqual(Array(100).fill(2));
});

it('refuses a second process with STORE_LOCKED', async () => {
  const folder = temporaryFolder();
  await counting(folder);
  const { stderr } = await startNode(new URL('full-disk.js', import.meta.url), [folder, 'log']).ended;
  expect(stderr).toContain('STORE_LOCKED');
});

it('fails a checkpoint once its folder has been deleted', async () => {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const folder = temporaryFolder();
  const { job, push } = await counting(folder);
  rmSync(databaseIn(folder), { recursive: true });
  push('a@1');
  await expect(job.checkpoint()).rejects.toMatchObject({ code: 'STORE_FAILED' });
});

it('waits for a compaction that is behind, and refuses a write only if that is failing', async () => {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const { job, push } = await running(temporaryFolder(), latest);
  const save = (key) => (push({ key }), job.checkpoint());
  // No real disk can be made to fall behind at will, so only these two figures are staged.
  const files = vi.spyOn(RocksDatabase.prototype, 'getDBProperty');
  const figures = vi.spyOn(RocksDatabase.prototype, 'getDBIntProperty');
  files.mockReturnValueOnce('14').mockReturnValueOnce('14');
  await save('a');
  files.mockReturnValue('14');
  figures.mockImplementation((name) => Number(name === 'rocksdb.background-errors'));
  await expect(save('b')).rejects.toMatchObject({ code: 'STORE_FAILED' });
  files.mockReturnValue('13');
  await save('c');
  expect([job.keys('latest'), job.status.health]).toEqual([['a', 'b', 'c'], 'ok']);
});

it.each(['MANIFEST', 'CURRENT', '.sst'])(
  'refuses a database with a damaged %s, until it is reset',
  async (part) => {
    const folder = temporaryFolder();
    const first = await counting(folder);
    first.push('a@1');
    await first.job.close();
    const database = databaseIn(folder);
    writeFileSync(
      join(
        database,
        readdirSync(database).find((name) => name.includes(part)),
      ),
      'damaged',
    );
    const { job } = countingJob(rocksDbStore(folder));
    await expect(job.ready).rejects.toMatchObject({ code: 'STORE_DAMAGED' });
    await job.reset();
    await job.close();
    expect((await counting(folder)).job.keys('totals')).toEqual([]);
  },
);

describe('leaves no byte of a key', () => {
  // Random, and not next to like text, so that compression cannot hide it. The keys come first and last in a file.
  const secrets = ['!', '~'].map((first) => first + randomBytes(12).toString('hex'));
  const pipeline = (keyed$) => [
    latest(keyed$),
    keyed$.pipe(t.windowBy(t.session('1h'), t.count(), { id: 'sessions' })),
    keyed$.pipe(t.trailing({ n: { span: '1h', of: t.count() } }, { id: 'recent' })),
  ];
  const holders = (folder) =>
    filesIn(folder).filter(({ bytes }) => secrets.some((secret) => bytes.includes(secret.slice(-12))));

  it.each([
    ['forget', (job) => job.forget((key) => secrets.includes(key)), 300],
    ['reset', (job) => job.reset(), 0],
    ['destroy', (job) => job.destroy(), 0],
  ])('after %s', async (_, erase, keysLeft) => {
    const folder = temporaryFolder();
    let life;
    // Each life leaves files of its own. RocksDB keeps a large value in a blob file, with others that outlive it.
    for (const round of range(3)) {
      await life?.job.close();
      life = await running(folder, pipeline);
      for (const key of [...secrets, ...range(100).map((n) => `${round} ${n}`)])
        life.push({ key, text: randomBytes(3000).toString('hex') + key });
      await life.job.checkpoint();
    }
    expect(holders(folder).length).toBeGreaterThan(1);
    await erase(life.job);
    expect(holders(folder).map(({ name }) => name)).toEqual([]);
    expect((await running(folder, pipeline)).job.keys('sessions')).toHaveLength(keysLeft);
  });
});

it.each([
  ['a time to live', t.aggregate(t.count(), { id: 'state', ttl: 100 })],
  ['a tumbling window', t.windowBy(t.tumbling(100), t.count(), { id: 'state' })],
  ['a session', t.windowBy(t.session(100), t.count(), { id: 'state' })],
])('gives the disk back what %s has ended, while the job runs', async (_, operator) => {
  const folder = temporaryFolder();
  const sizeOf = (path) =>
    readdirSync(path).reduce(
      (sum, name) => sum + (statSync(join(path, name), { throwIfNoEntry: false })?.size ?? 0),
      0,
    );
  const { job, push } = await running(folder, (keyed$) => keyed$.pipe(operator), { cache: 500 });
  for (const key of range(5000)) push({ key: key + randomBytes(50).toString('hex') });
  await job.checkpoint();
  const full = sizeOf(databaseIn(folder));
  push({ key: 'end', ts: 1000 });
  await job.checkpoint();
  await vi.waitUntil(() => sizeOf(databaseIn(folder)) < full / 10);
  expect(full).toBeGreaterThan(1_000_000);
});
