import { createHash } from 'node:crypto';
import { renameSync, rmSync } from 'node:fs';
import { access } from 'node:fs/promises';
import { join } from 'node:path';
import type { RocksDatabase, RocksDatabaseOptions } from '@harperfast/rocksdb-js';
import { TidemarkError } from '../../common/errors.js';
import type { Batch, Disk } from '../../state/paged/disk.js';
import type { FileLock } from '../../state/stores/process-lock.js';

/** In characters of up to 3 bytes. Both ends of a range must fit in the driver's buffer of 4 kB. */
const MAX_KEY = 600;

/** A long key keeps its start, and so its range. */
const shortened = (key: string): string =>
  key.length > MAX_KEY ? `${key.slice(0, 32)}#${createHash('sha256').update(key).digest('base64')}` : key;

/** The driver's way to pass a part of a buffer that is used again. */
type Slice = Buffer & { start?: number; end?: number };

const scratch: Slice = Object.assign(Buffer.allocUnsafeSlow(16_384), { start: 0, end: 0 });

function encode(text: string): Slice {
  if (3 * text.length > scratch.length) return Buffer.from(text);
  scratch.end = scratch.write(text);
  return scratch;
}

export const OPTIONS = {
  keyEncoder: {
    writeKey: (key: string, target: Buffer, start: number) => start + target.write(shortened(key), start),
    readKey: (source: Buffer, start: number, end: number) => source.toString('utf8', start, end),
  },
  encoder: {
    encode,
    decode: (bytes: Slice) => bytes.toString('utf8', 0, bytes.end),
  },
  // A pessimistic database allows two-phase commits, and so never recovers from a compaction that has filled the disk.
  pessimistic: false,
  // With one writer there are no conflicts to look for, so no history need be kept to find them in.
  maxWriteBufferSizeToMaintain: 1,
  maxWriteBufferNumber: 16,
  // Only headers. Other lines of the LOG file may quote keys, which `scrub` could not erase.
  infoLogLevel: 5,
} as RocksDatabaseOptions;

const RETRY_MILLIS = 1000;

/** By path, the databases whose jobs have gone while the disk took no writes. The next job there takes one over. */
const unclosed = new Map<string, RocksDatabase>();

/** A closing that fails would leave the driver refusing the path for as long as this process lives. */
function closeWhenAble(path: string, database: RocksDatabase): void {
  try {
    resume(database);
    database.flushSync({ allowWriteStall: true });
    database.close();
    unclosed.delete(path);
  } catch {
    unclosed.set(path, database);
    setTimeout(() => unclosed.get(path) === database && closeWhenAble(path, database), RETRY_MILLIS).unref();
  }
}

/** After an error RocksDB takes no writes until it is told to, or finds by itself that the disk has room again. */
function resume(database: RocksDatabase): void {
  try {
    database.resume();
  } catch {
    // The write that follows gives the cause, and this only says that RocksDB is still waiting.
  }
}

/**
 * RocksDB makes a write or a closing wait, for as long as the disk is full, once 15 write buffers wait for their flush
 * or 19 files for their compaction. The driver cannot limit that wait, so writes stop short of it.
 */
const isBehind = (database: RocksDatabase): boolean =>
  Number(database.getDBIntProperty('rocksdb.num-immutable-mem-table')) >= 3 ||
  Number(database.getDBProperty('rocksdb.num-files-at-level0')) >= 14;

/** How many flushes and compactions have failed. One that waits for room counts anew every second. */
const failuresOf = (database: RocksDatabase): number =>
  Number(database.getDBIntProperty('rocksdb.background-errors'));

const sleep = (millis: number): unknown =>
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, millis);

/** One job's database, in a folder that it has locked. */
export class RocksDbDisk implements Disk {
  readonly #driver: typeof RocksDatabase;
  readonly #path: string;
  #lock: FileLock | undefined;
  #opened: RocksDatabase | undefined;
  #hasFailed = false;
  /** As `failuresOf` was at the last write. */
  #failures = 0;

  constructor(driver: typeof RocksDatabase, path: string, lock: FileLock) {
    this.#driver = driver;
    this.#path = path;
    this.#lock = lock;
    this.#opened = unclosed.get(path);
    this.#hasFailed = unclosed.delete(path);
    this.#dropOld();
  }

  get(key: string): string | undefined {
    try {
      return this.#database.getSync(key) as string | undefined;
    } catch (error) {
      throw this.#explain(error);
    }
  }

  keys(start: string, end: string, limit: number): string[] {
    return [...this.#database.getKeys({ start, end, limit })] as string[];
  }

  write(batch: Batch): void {
    const database = this.#database;
    if (this.#hasFailed) resume(database);
    this.#letCatchUp(database);
    this.#hasFailed = true;
    database.transactionSync(
      (transaction) => {
        // In order, each key's place in the memtable is near the last one's.
        for (const key of [...batch.keys()].sort()) {
          const value = batch.get(key);
          if (value === undefined) transaction.removeSync(key);
          else transaction.putSync(key, value);
        }
      },
      { disableSnapshot: true },
    );
    this.#hasFailed = false;
  }

  sync(): Promise<void> {
    return this.#database.syncWal();
  }

  /** RocksDB would go on writing to files that have been deleted. */
  async verify(): Promise<void> {
    await access(join(this.#path, 'CURRENT'));
    if (!(await this.#lock?.isCurrent())) throw new Error(`${this.#path} has been replaced`);
  }

  async compact(): Promise<void> {
    await this.#database.flush({ allowWriteStall: true });
    await this.#database.compact({ bottommost: true });
  }

  /** The manifest has the first and last key of each file that there has been. An opening writes a new one. */
  async scrub(): Promise<void> {
    await this.compact();
    this.#shut();
    await this.sync();
  }

  /** By a rename, so that a crash leaves all of it or nothing. */
  clear(): void {
    this.#shut();
    renameSync(this.#path, `${this.#path}.old`);
    this.#dropOld();
  }

  async close(): Promise<void> {
    const [lock, database] = [this.#lock, this.#opened];
    this.#lock = this.#opened = undefined;
    if (database) closeWhenAble(this.#path, database);
    await lock?.release();
  }

  /** Without the lock it is open only to be read, and only for this tick. */
  get #database(): RocksDatabase {
    if (this.#opened) return this.#opened;
    const readOnly = !this.#lock;
    this.#opened = this.#driver.open(this.#path, { ...OPTIONS, readOnly });
    if (readOnly) queueMicrotask(() => this.#shut());
    return this.#opened;
  }

  /** Waits for the work in the background for as long as that succeeds. */
  #letCatchUp(database: RocksDatabase): void {
    for (; isBehind(database); sleep(5)) {
      if (!this.#hasFailed && failuresOf(database) <= this.#failures) continue;
      this.#hasFailed = true;
      throw database.getLastError() ?? new Error('RocksDB cannot flush or compact its files');
    }
    this.#failures = failuresOf(database);
  }

  #shut(): void {
    this.#opened?.flushSync({ allowWriteStall: true });
    this.#opened?.close();
    this.#opened = undefined;
  }

  #dropOld(): void {
    rmSync(`${this.#path}.old`, { recursive: true, force: true });
  }

  #explain(cause: unknown): unknown {
    // The second is a database that has lost its CURRENT file.
    if (!/Corruption|existing log files/.test(String(cause))) return cause;
    const cure = 'Restore a backup, or call job.reset() to start again.';
    return new TidemarkError('STORE_DAMAGED', `${this.#path} is damaged: ${String(cause)}. ${cure}`, {
      cause,
    });
  }
}
