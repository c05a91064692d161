import { createHash } from 'node:crypto';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import {
  type FileHandle,
  mkdir,
  open,
  readdir,
  readFile,
  realpath,
  rename,
  rm,
  stat,
} from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { codeOf, show, TidemarkError } from '../../common/errors.js';
import { checkName } from '../../common/options.js';
import { lockPath } from './process-lock.js';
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
    async open(name) {
      await mkdir(location, { recursive: true });
      const unlock = await lockPath(join(await realpath(location), fileName(name)));
      if (unlock) return new FileLog(location, name, unlock);
      const problem = 'is open in another process. Stop that one, or give this one another name or folder.';
      throw new TidemarkError('STORE_LOCKED', `The job ${show(name)} in ${location} ${problem}`);
    },
    inbox: (name) => inboxIn(join(location, `${fileName(name)}.inbox`)),
  };
}

/** Recognisable, and safe and distinct on every file system whatever the name. */
function fileName(name: string): string {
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

/** One chunk a line. A delta is appended; a base is written beside the file and renamed over it. */
class FileLog implements StoredLog {
  readonly close: () => Promise<void>;
  readonly #location: string;
  readonly #name: string;
  readonly #path: string;
  /** The file as we left it. Its size is unknown after a failed append. */
  #seen: { ino: number; size: number | undefined } | undefined;
  /** Where the last whole line ends. */
  #end = 0;

  constructor(location: string, name: string, unlock: () => Promise<void>) {
    this.close = unlock;
    this.#location = location;
    this.#name = name;
    this.#path = join(location, `${fileName(name)}.log`);
  }

  async read(): Promise<string[]> {
    this.#seen = await stat(this.#path).catch(ifMissing(undefined));
    if (!this.#seen) return [];
    const bytes = await readFile(this.#path);
    const chunks: string[] = [];
    for (let end; (end = bytes.indexOf('\n', this.#end)) >= 0; this.#end = end + 1) {
      chunks.push(bytes.toString('utf8', this.#end, end));
    }
    // An unfinished line is a torn append, unless it is the first: that one came by a rename, and is damaged.
    return chunks.length > 0 ? chunks : [''];
  }

  async append(chunks: readonly string[]): Promise<void> {
    const seen = this.#seen;
    if (chunks.length === 0) return;
    if (!seen) return this.replace(chunks);
    await this.#checkOwnership();
    await withFile(this.#path, 'r+', async (file) => {
      const isTorn = seen.size !== this.#end;
      seen.size = undefined;
      if (isTorn) await file.truncate(this.#end);
      seen.size = this.#end = await writeLines(file, chunks, this.#end);
    });
  }

  async replace(chunks: readonly string[]): Promise<void> {
    await mkdir(this.#location, { recursive: true });
    await this.#checkOwnership();
    const temporary = `${this.#path}.new`;
    try {
      const written = await withFile(temporary, 'w', async (file) => {
        return { size: await writeLines(file, chunks, 0), ino: (await file.stat()).ino };
      });
      await rename(temporary, this.#path);
      this.#seen = written;
      this.#end = written.size;
    } finally {
      await rm(temporary, { force: true });
    }
    // The rename is durable only once the folder is. Windows cannot sync a folder.
    if (process.platform !== 'win32') await withFile(this.#location, 'r', (folder) => folder.sync());
  }

  /** The lock does not reach into another container or machine that shares the folder. */
  async #checkOwnership(): Promise<void> {
    const found = await stat(this.#path).catch(ifMissing(undefined));
    if (found && (found.ino !== this.#seen?.ino || found.size !== (this.#seen.size ?? found.size))) {
      throw staleWriter(this.#location, this.#name);
    }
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
        if (name.endsWith('.txt')) records.set(name.slice(0, -4), await readFile(join(folder, name), 'utf8'));
      }
      return records;
    },
    async delete(ids) {
      for (const id of ids) await rm(pathOf(id), { force: true });
    },
  };
}
