import 'fake-indexeddb/auto';
import {
  appendFileSync,
  cpSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { deleteDB } from 'idb';
import localforage from 'localforage';
import { memoryStore } from 'tidemark';
import { indexedDbStore } from 'tidemark/indexeddb';
import { localForageStore } from 'tidemark/localforage';
import { fileStore } from 'tidemark/node';
import { storeContract } from 'tidemark/testing';
import { describe, expect, it } from 'vitest';
import { countingJob, statusOf, temporaryFolder } from '../../../test/support/jobs.js';

const stores = {
  memoryStore,
  fileStore: () => fileStore(temporaryFolder()),
  indexedDbStore,
  localForageStore: () => localForageStore(localforage.createInstance({ name: 'contract' })),
};

describe.each(Object.entries(stores))('%s', (_, createStore) => {
  it.each(storeContract(createStore))('$name', ({ run }) => expect(run()).resolves.toBeUndefined());

  it('carries a job over a restart', async () => {
    const store = createStore();
    for (const [event, fired] of [
      ['a@1', []],
      ['a@2', []],
      ['a@10', ['a [0,10) = 2']],
    ]) {
      const life = countingJob(store);
      life.push(event);
      await life.job.close();
      expect(life.fired()).toEqual(fired);
    }
  });
});

it.each([
  ['fileStore', (folder) => [fileStore(folder), () => rmSync(folder, { recursive: true })]],
  ['indexedDbStore', (name) => [indexedDbStore(name), () => deleteDB(name)]],
  [
    'localForageStore',
    (name, instance = localforage.createInstance({ name })) => [
      localForageStore(instance),
      () => instance.clear(),
    ],
  ],
])('%s verifies a log until its data is deleted, and again once it is replaced', async (_, prepare) => {
  const [store, deleteAll] = prepare(temporaryFolder());
  const log = await store.open('test');
  await log.read();
  await log.verify();
  await log.replace(['base']);
  await log.verify();
  await deleteAll();
  await expect(log.verify()).rejects.toThrow(/ENOENT|deleted/);
  await log.replace(['base']);
  await log.verify();
  await log.close();
});

describe('storeContract', () => {
  const broken = (change) => () => {
    const store = memoryStore();
    return { ...store, open: async (name) => change(await store.open(name), store, name) };
  };
  it.each([
    ['keeps nothing of what it has replaced', broken((log) => ({ ...log, replace: log.append }))],
    [
      'gives back any line',
      broken((log) => ({ ...log, replace: (chunks) => log.replace(chunks.map((chunk) => chunk.trim())) })),
    ],
    ['keeps all names apart', broken((_, store, name) => store.open(name.toLowerCase()))],
    [
      'refuses a second writer',
      broken((log) => ({ ...log, append: (chunks) => log.read().then(() => log.append(chunks)) })),
    ],
  ])('catches a store that does not do this: %s', async (rule, createStore) => {
    await expect(
      storeContract(createStore)
        .find(({ name }) => name.startsWith(rule))
        .run(),
    ).rejects.toThrow(/The store gave/);
  });
});

describe('fileStore', () => {
  /** A log with a base of one event and a delta of a second. */
  async function prepare() {
    const folder = temporaryFolder();
    const { job, push } = countingJob(fileStore(folder));
    push('a@1');
    await job.checkpoint();
    const path = join(folder, readdirSync(folder)[0]);
    const baseSize = readFileSync(path).length;
    push('a@2');
    await job.close();
    return { folder, path, baseSize, bytes: readFileSync(path) };
  }

  /** The restored count, or the code of the refusal, which must leave the file as it is. */
  async function reopen({ folder, path }, bytes) {
    writeFileSync(path, bytes);
    const { job } = countingJob(fileStore(folder));
    const outcome = await job.ready.then(
      () => job.get('totals', 'a'),
      (error) => (error.message.includes('"test"') ? error.code : error),
    );
    await job.close();
    if (typeof outcome === 'string') expect(readFileSync(path).equals(bytes)).toBe(true);
    return outcome;
  }

  it('falls back to the checkpoint before a record that is cut at any byte, and refuses a cut base', async () => {
    const log = await prepare();
    for (let size = 0; size <= log.bytes.length; size++) {
      const expected = size < log.baseSize ? 'STORE_DAMAGED' : size < log.bytes.length ? 1 : 2;
      expect(await reopen(log, log.bytes.subarray(0, size)), `cut to ${size}`).toBe(expected);
    }
  });

  it('never gives wrong state for a flipped bit in any byte', async () => {
    const log = await prepare();
    for (let index = 0; index < log.bytes.length; index++) {
      const flipped = Buffer.from(log.bytes);
      flipped[index] ^= 1 << (index % 8);
      const allowed = index === log.bytes.length - 1 ? [1] : ['STORE_DAMAGED', 'STORE_NEWER'];
      expect(allowed, `byte ${index}`).toContain(await reopen(log, flipped));
    }
  });

  it('goes on cleanly after a torn write', async () => {
    const { folder, path } = await prepare();
    appendFileSync(path, `tidemark 1 123 last [["${'x'.repeat(5000)}`);
    for (const expected of [3, 4]) {
      const { job, push } = countingJob(fileStore(folder));
      push('a@3');
      await job.close();
      expect(job.get('totals', 'a')).toBe(expected);
    }
  });

  it('refuses a newer format, and starts again only on a reset', async () => {
    const log = await prepare();
    expect(await reopen(log, Buffer.from(log.bytes.toString().replaceAll('tidemark 1', 'tidemark 2')))).toBe(
      'STORE_NEWER',
    );
    const { job } = countingJob(fileStore(log.folder));
    await job.reset();
    await job.ready;
    await job.close();
    expect(await reopen(log, readFileSync(log.path))).toBeUndefined();
  });

  it.each(['../escape', '/tmp/absolute', '..', 'a\\..\\b', 'CON', '\0'])(
    'keeps the job %j inside its folder',
    async (name) => {
      const parent = temporaryFolder();
      const { job, push } = countingJob(fileStore(join(parent, 'store')), { name });
      push('a@1');
      await job.close();
      expect(readdirSync(parent, { recursive: true })).toEqual([
        'store',
        expect.stringMatching(/^store.[\w-]+\.log$/),
      ]);
    },
  );

  it('does not take a copy of an open folder for locked', async () => {
    const [folder, copy] = [temporaryFolder(), temporaryFolder()];
    const first = countingJob(fileStore(folder));
    first.push('a@1');
    await first.job.checkpoint();
    cpSync(folder, copy, { recursive: true });
    const second = countingJob(fileStore(copy));
    await Promise.all([first.job.close(), second.job.close()]);
    expect(second.job.get('totals', 'a')).toBe(1);
  });

  it.each(['checkpoint', 'close'])(
    'writes everything again once a %s finds its folder deleted',
    async (finder) => {
      const folder = temporaryFolder();
      const first = countingJob(fileStore(folder));
      first.push('a@1');
      await first.job.checkpoint();
      rmSync(folder, { recursive: true });
      first.push('b@2');
      if (finder === 'checkpoint') await first.job.checkpoint().catch(() => {});
      await first.job.close();
      const second = countingJob(fileStore(folder));
      second.push('a@10');
      await second.job.close();
      expect(second.job.get('totals', 'a')).toBe(2);
      expect(second.fired()).toEqual(['a [0,10) = 1', 'b [0,10) = 1']);
    },
  );

  it('knows its log by what it holds, whatever inode that has', async () => {
    const folder = temporaryFolder();
    const log = await fileStore(folder).open('test');
    await log.read();
    await log.replace(['one']);
    const path = join(
      folder,
      readdirSync(folder).find((name) => name.endsWith('.log')),
    );
    const swapFor = (text) => (writeFileSync(`${path}.copy`, text), renameSync(`${path}.copy`, path));
    swapFor('one\n');
    await log.append(['two']);
    swapFor('one\ntwo\n');
    await log.replace(['six']);
    swapFor('ten\n');
    await expect(log.append(['more'])).rejects.toMatchObject({ code: 'STALE_WRITER' });
    await log.close();
  });

  it('fails rather than overwrite what a writer beyond the reach of its lock has stored', async () => {
    const { folder, path } = await prepare();
    const { job, push } = countingJob(fileStore(folder));
    await job.ready;
    appendFileSync(path, 'theirs\n');
    push('a@3');
    await expect(job.checkpoint()).rejects.toMatchObject({ code: 'STALE_WRITER' });
    await job.close();
    expect([statusOf(job).phase, readFileSync(path, 'utf8').endsWith('theirs\n')]).toEqual(['failed', true]);
  });
});
