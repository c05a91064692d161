// Reads a checkpoint beside its writer: with no lock, and with no write to the store.
import { mkdtemp, readFile, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { RocksDatabase } from '@harperfast/rocksdb-js';
import { codeOf, show, TidemarkError } from '../../common/errors.js';
import { inSlices } from '../../common/slices.js';
import { OPTIONS } from '../../connectors/rocksdb/rocksdb-disk.js';
import { loadRocksDb } from '../../connectors/rocksdb/rocksdb-store.js';
import type { State } from '../../state/backend.js';
import type { Codec } from '../../state/checkpoint/codec.js';
import { Log } from '../../state/checkpoint/log.js';
import { HeapState } from '../../state/heap/state.js';
import type { Disk } from '../../state/paged/disk.js';
import { PagedCheckpoints } from '../../state/paged/paged-checkpoints.js';
import type { StoredJob } from './find.js';

type Use<R> = (state: State) => R | Promise<R>;

/** The state may be read until `use` is done. It is empty if there is no checkpoint. */
export async function readCheckpoint<R>({ store, path }: StoredJob, codec: Codec, use: Use<R>): Promise<R> {
  return store === 'file' ? use(await readLog(path, codec)) : readDatabase(path, codec, use);
}

/** A compaction renames a whole file into place, and an append that is under way counts as one that a crash has torn. */
async function readLog(path: string, codec: Codec, before?: Buffer): Promise<State> {
  const bytes = await readFile(path).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw error;
  });
  if (!bytes) return new HeapState();
  const lines: string[] = [];
  for (let start = 0, end; (end = bytes.indexOf('\n', start)) >= 0; start = end + 1)
    lines.push(bytes.toString('utf8', start, end));
  try {
    return (await inSlices(new Log(codec).read(path, lines.length > 0 ? lines : ['']))).state;
  } catch (error) {
    // The job may have been writing over a torn end. Damage is what stays.
    if (before?.equals(bytes.subarray(0, before.length))) throw error;
    return readLog(path, codec, bytes);
  }
}

async function readDatabase<R>(path: string, codec: Codec, use: Use<R>): Promise<R> {
  const driver = await loadRocksDb(`${path} is a RocksDB database`);
  const workspace = await mkdtemp(join(tmpdir(), 'tidemark-'));
  let database: RocksDatabase | undefined;
  try {
    const disk = overlay((database = await follow(driver, path, workspace)));
    const checkpoints = new PagedCheckpoints(codec, {
      open: async () => disk,
      where: path,
      cache: 10_000,
      backlog: Infinity,
    });
    await checkpoints.open();
    await checkpoints.restore();
    checkpoints.attach({ between: queueMicrotask });
    return await use(checkpoints.state);
  } finally {
    database?.close();
    await rm(workspace, { recursive: true, force: true });
  }
}

const MAX_OPENINGS = 50;

/**
 * Opens a secondary instance, which holds its files against the writer's compactions. It reads the manifest and then
 * the write-ahead logs, so a flush in between would leave a gap. The manifest shows whether there has been one.
 */
async function follow(
  driver: typeof RocksDatabase,
  path: string,
  secondaryPath: string,
): Promise<RocksDatabase> {
  for (let openings = 0; openings < MAX_OPENINGS; openings++) {
    const before = await manifestOf(path);
    try {
      const database = driver.open(path, { ...OPTIONS, secondaryPath });
      if (before === (await manifestOf(path))) return database;
      database.close();
    } catch (cause) {
      await setTimeout(100);
      if (before !== (await manifestOf(path))) continue;
      const isDamaged = before === undefined || /Corruption/.test(String(cause));
      const problem = isDamaged ? 'is damaged' : 'cannot be opened for reading';
      throw new TidemarkError(
        isDamaged ? 'STORE_DAMAGED' : 'STORE_FAILED',
        `${path} ${problem}: ${show(cause)}.`,
        { cause },
      );
    }
  }
  throw new TidemarkError(
    'TIMEOUT',
    `${path} changes too fast to be opened. Try again, or call job.exportStream().`,
  );
}

async function manifestOf(path: string): Promise<string | undefined> {
  try {
    const name = (await readFile(join(path, 'CURRENT'), 'utf8')).trim();
    return `${name} ${(await stat(join(path, name))).size}`;
  } catch {
    return undefined;
  }
}

/** A restore undoes what has been written since the last checkpoint. Here it does so in memory. */
function overlay(database: RocksDatabase): Disk {
  const undone = new Map<string, string | undefined>();
  const reader: Pick<Disk, 'get' | 'write'> = {
    get: (key) => (undone.has(key) ? undone.get(key) : (database.getSync(key) as string | undefined)),
    write: (batch) => batch.forEach((value, key) => undone.set(key, value)),
  };
  return reader as Disk;
}
