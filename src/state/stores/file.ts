import { createHash } from 'node:crypto';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { type FileHandle, mkdir, open, readdir, readFile, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { codeOf, show, TidemarkError } from '../../common/errors.js';
import { checkName } from '../../common/options.js';
import { type FileLock, lockIn } from './process-lock.js';
import { staleWriter, type Store, type StoredInbox, type StoredLog } from './store.js';

/**
 * A store in a folder, which is created when first used. Each job has one log file, synced to disk at every
 * checkpoint, and one writer: a second process is refused with `STORE_LOCKED`.
 */
export function fileStore(directory: string): Store {
  checkName('fileStore', 'directory', directory);
  const location = resolve(directory);
  return {
    location,
    open: async (name) => new FileLog(location, name, await lockJob(location, name)),
    inbox: (name) => inboxIn(join(location, `${fileName(name)}.inbox`)),
  };
}

export async function lockJob(location: string, name: string): Promise<FileLock> {
  await mkdir(location, { recursive: true });
  const lock = await lockIn(location, fileName(name));
  if (lock) return lock;
  const problem = 'is open in another process. Stop that one, or give this one another name or folder.';
  throw new TidemarkError('STORE_LOCKED', `The job ${show(name)} in ${location} ${problem}`);
}

/** Recognisable, and safe and distinct on every file system whatever the name. */
export function fileName(name: string): string {
  const hash = createHash('sha256').update(name, 'utf16le').digest('hex').slice(0, 16);
  return `${name.replaceAll(/[^a-z0-9]+/gi, '_').slice(0, 40)}-${hash}`;
}

function ifMissing<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (codeOf(error) === 'ENOENT') return fallback;
    throw error;
  };
}

async function withFile<R>(path: string, flags: string, use: (file: FileHandle) => Promise<R>): Promise<R> {
  const file = await open(path, flags);
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

/** Writes chunks as lines from `position` on, syncs them, and returns the new size. */
async function writeLines(file: FileHandle, chunks: readonly string[], position: number): Promise<number> {
  for (let from = 0; from < chunks.length; from += 16) {
    const bytes = Buffer.from(`${chunks.slice(from, from + 16).join('\n')}\n`);
    for (let done = 0; done < bytes.length;) {
      done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
    }
    position += bytes.length;
  }
  await file.datasync();
  return position;
}

/**
 * The start of a file's last whole line, whose checksum covers every line before. It tells one file from another
 * where an inode cannot: on FUSE, a rename may change that.
 */
interface Mark {
  readonly bytes: Buffer;
  readonly position: number;
}

function markOf(line: Buffer, end: number): Mark {
  return { bytes: Buffer.from(line.subarray(0, 64)), position: end - line.length };
}

/** One chunk a line. A delta is appended; a base is written beside the file and renamed over it. */
class FileLog implements StoredLog {
  readonly #location: string;
  readonly #name: string;
  readonly #path: string;
  #lock: FileLock | undefined;
  /** The file as we left it. Its size is unknown after a failed append. */
  #seen: { mark: Mark; size: number | undefined } | undefined;
  /** Where the last whole line ends. */
  #end = 0;

  constructor(location: string, name: string, lock: FileLock) {
    this.#location = location;
    this.#name = name;
    this.#path = join(location, `${fileName(name)}.log`);
    this.#lock = lock;
  }

  async read(): Promise<string[]> {
    const bytes = await readFile(this.#path).catch(ifMissing(undefined));
    if (!bytes) return [];
    const chunks: string[] = [];
    let start = 0;
    for (let end; (end = bytes.indexOf('\n', this.#end)) >= 0; this.#end = end + 1) {
      chunks.push(bytes.toString('utf8', (start = this.#end), end));
    }
    this.#seen = { mark: markOf(bytes.subarray(start, this.#end), this.#end), size: bytes.length };
    // An unfinished line is a torn append, unless it is the first: that one came by a rename, and is damaged.
    return chunks.length > 0 ? chunks : [''];
  }

  async append(chunks: readonly string[]): Promise<void> {
    const seen = this.#seen;
    if (chunks.length === 0) return;
    if (!seen) return this.replace(chunks);
    await this.#keepLock();
    await withFile(this.#path, 'r+', async (file) => {
      await this.#checkUnchanged(file);
      const isTorn = seen.size !== this.#end;
      seen.size = undefined;
      if (isTorn) await file.truncate(this.#end);
      this.#wrote(chunks, await writeLines(file, chunks, this.#end));
    });
  }

  async replace(chunks: readonly string[]): Promise<void> {
    await this.#keepLock();
    await withFile(this.#path, 'r', (file) => this.#checkUnchanged(file)).catch(ifMissing(undefined));
    const temporary = `${this.#path}.new`;
    try {
      const size = await withFile(temporary, 'w', (file) => writeLines(file, chunks, 0));
      await rename(temporary, this.#path);
      this.#wrote(chunks, size);
    } finally {
      await rm(temporary, { force: true });
    }
    // The rename is durable only once the folder is. Windows cannot sync a folder.
    if (process.platform !== 'win32') await withFile(this.#location, 'r', (folder) => folder.sync());
  }

  async verify(): Promise<void> {
    if (this.#seen) await withFile(this.#path, 'r', (file) => this.#checkUnchanged(file));
  }

  async close(): Promise<void> {
    const lock = this.#lock;
    this.#lock = undefined;
    await lock?.release();
  }

  #wrote(chunks: readonly string[], size: number): void {
    this.#end = size;
    this.#seen = { mark: markOf(Buffer.from(chunks.length > 0 ? `${chunks.at(-1)}\n` : ''), size), size };
  }

  /** A folder that has been deleted is made, and locked, anew. */
  async #keepLock(): Promise<void> {
    if (await this.#lock?.isCurrent().catch(ifMissing(false))) return;
    await this.close();
    this.#lock = await lockJob(this.#location, this.#name);
  }

  /** The lock does not reach another network namespace or machine that shares the folder. */
  async #checkUnchanged(file: FileHandle): Promise<void> {
    const { size } = await file.stat();
    if (this.#seen && size === (this.#seen.size ?? size)) {
      const { bytes, position } = this.#seen.mark;
      const { buffer } = await file.read(Buffer.alloc(bytes.length), 0, bytes.length, position);
      if (buffer.equals(bytes)) return;
    }
    throw staleWriter(this.#location, this.#name);
  }
}

/** One file a record. */
function inboxIn(folder: string): StoredInbox {
  const pathOf = (id: string): string => join(folder, `${id}.txt`);
  return {
    // Synchronous, since a job writes here when it fails, and its error may be about to end the process.
    async put(records) {
      mkdirSync(folder, { recursive: true });
      for (const [id, text] of records) {
        writeFileSync(`${pathOf(id)}.new`, text, { flush: true });
        renameSync(`${pathOf(id)}.new`, pathOf(id));
      }
    },
    async read() {
      const records = new Map<string, string>();
      for (const name of await readdir(folder).catch(ifMissing([]))) {
        // A crash has cut this one short. Nothing else would ever erase the events in it.
        if (name.endsWith('.new')) await rm(join(folder, name), { force: true });
        if (name.endsWith('.txt')) records.set(name.slice(0, -4), await readFile(join(folder, name), 'utf8'));
      }
      return records;
    },
    async delete(ids) {
      for (const id of ids) await rm(pathOf(id), { force: true });
    },
  };
}
