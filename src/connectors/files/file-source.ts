// Reads a file in Node, and follows it as it grows and is rotated.
import { type FileHandle, open } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { crc32 } from 'node:zlib';
import { codeOf, type ErrorCode } from '../../common/errors.js';
import { check, checkChoice } from '../../common/options.js';
import type { Replayed } from '../../job/source/replay.js';
import { type Blocks, readBlocks, unzip } from './blocks.js';
import {
  changed,
  type FileOffset,
  type FileSource,
  type Format,
  isGzip,
  Lines,
  type ReadOptions,
  skipTo,
  START,
} from './lines.js';
import { type Entry, entryOf, placesOf, successorsOf } from './rotation.js';

export interface FileOptions extends ReadOptions {
  /** Never ends: reads each further line once it is complete, and goes on through a rotation. */
  follow?: boolean | undefined;
}

export interface FileKind<T> {
  /** The public name, for messages. */
  readonly name: string;
  /** The code for content that cannot be read. */
  readonly invalid: ErrorCode;
  formatOf(label: string, after: FileOffset): Format<T> | Promise<Format<T>>;
}

const POLL_MILLIS = 50;

/** For how many polls a rotated file must stay as it is, once the next has begun. A writer may be slow to move on. */
const QUIET_POLLS = 5;

/** How often a file is looked for, since a rotation may move it during the search. */
const SEARCH_ROUNDS = 4;

export function fileSource<T>(kind: FileKind<T>, path: string | URL, { follow }: FileOptions): FileSource<T> {
  const isPath = path instanceof URL ? path.protocol === 'file:' : typeof path === 'string' && path !== '';
  check(isPath, kind.name, 'path', 'a path or a file URL', path);
  checkChoice(kind.name, 'follow', follow, [true, false]);
  const log = path instanceof URL ? fileURLToPath(path) : path;
  check(!(follow && isGzip(log)), kind.name, 'follow', 'false for a .gz file', follow);
  return (after = START, context) => ({
    [Symbol.asyncIterator]() {
      const stopping = new AbortController();
      const items = new Reading(kind, log, follow ? stopping.signal : undefined, context?.setBacklog).from(
        after,
      );
      return {
        next: () => items.next(),
        // A generator that waits for the file to grow would not hear of `return` until it does.
        return() {
          stopping.abort();
          return items.return(undefined);
        },
      };
    },
  });
}

interface Opened {
  readonly label: string;
  readonly file: FileHandle;
  /** From the offset on. */
  readonly blocks: AsyncIterable<Uint8Array>;
  readonly offset: FileOffset;
}

/** One pass over a file and, while `following`, over those that take its place. */
class Reading<T> {
  readonly #kind: FileKind<T>;
  readonly #log: string;
  readonly #following: AbortSignal | undefined;
  readonly #setBacklog: (isBehind: boolean) => void;
  /** The file that comes after the one that has just been read to its end. */
  #next: Entry | undefined;

  constructor(
    kind: FileKind<T>,
    log: string,
    following: AbortSignal | undefined,
    setBacklog: (isBehind: boolean) => void = () => {},
  ) {
    this.#kind = kind;
    this.#log = log;
    this.#following = following;
    this.#setBacklog = setBacklog;
  }

  async *from(after: FileOffset): AsyncGenerator<Replayed<T, FileOffset>, undefined> {
    this.#setBacklog(true);
    for (let found; (found = await this.#find(after));) {
      const { label, file, blocks, offset } = found;
      try {
        const format = await this.#kind.formatOf(label, (after = offset));
        const lines = new Lines(label, format, crc32, offset);
        for await (const block of blocks) {
          for (const item of format.read(lines.completedBy(block), false)) {
            after = item.offset;
            yield item;
          }
        }
        if (this.#following?.aborted) return;
        yield* format.read(lines.rest(), true);
        if (!this.#next) return;
        after = { ...START, inode: this.#next.inode };
      } catch (error) {
        // A copy may have been kept, and is looked for as after a restart.
        if (!this.#following || codeOf(error) !== 'FILE_CHANGED') throw error;
        await this.#pause();
      } finally {
        await file.close();
      }
    }
  }

  /** Opens the file in which the offset lies. While following, it waits for one that has never existed. */
  async #find(after: FileOffset): Promise<Opened | undefined> {
    const log = this.#log;
    if (!this.#following) return this.#open(log, after);
    for (let round = 1; !this.#following.aborted; round++, await this.#pause()) {
      const isPatient = round < SEARCH_ROUNDS;
      let failure: unknown;
      for await (const path of placesOf(log, after)) {
        try {
          const opened = await this.#open(path, after);
          // With nothing read from it yet, only its inode tells the file.
          const isSure = after.bytes > 0 || after.inode === undefined || after.inode === opened.offset.inode;
          if (isSure || !isPatient) return opened;
          await opened.file.close();
        } catch (error) {
          if (path === log) failure = error;
        }
      }
      if (isPatient || this.#following.aborted) continue;
      if (codeOf(failure) !== 'ENOENT') throw failure;
      this.#setBacklog(false);
    }
    return undefined;
  }

  async #open(path: string, after: FileOffset): Promise<Opened> {
    const { name } = this.#kind;
    const label = `${name}: ${path}`;
    const file = await open(path).catch((error: unknown) => {
      throw codeOf(error) === 'ENOENT' && after.bytes > 0
        ? changed(label, 'has been removed or renamed')
        : error;
    });
    try {
      const stats = await file.stat();
      check(!stats.isDirectory(), name, 'path', 'a file, not a folder', path);
      const all = isGzip(path) ? unzip(label, this.#kind.invalid, file) : readBlocks(label, file);
      const blocks = await skipTo(label, after, crc32, this.#watch(label, all, stats.ino, after.bytes));
      return { label, file, blocks, offset: this.#following ? { ...after, inode: stats.ino } : after };
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  /** Passes the blocks on. At the end of a file that is followed, it waits until that grows or another takes over. */
  async *#watch(label: string, blocks: Blocks, inode: number, known: number): AsyncGenerator<Uint8Array> {
    let polls = 0;
    let quietPolls = 0;
    for await (const block of blocks) {
      if (this.#following?.aborted) return;
      if (block) {
        this.#setBacklog(true);
        quietPolls = 0;
        known -= block.length;
        yield block;
        continue;
      }
      if (!this.#following || known > 0) return;
      const present = await entryOf(this.#log);
      // While the new file is empty the writer may well be using the old, and a look at the whole folder is slow.
      const mayBeOver = present?.inode !== inode && (present?.size || quietPolls > 0 || polls++ % 20 === 0);
      const successors = mayBeOver ? await successorsOf(this.#log, inode) : [];
      if (!successors) throw changed(label, 'has been removed or renamed');
      const next = successors.find(({ size }) => size > 0);
      quietPolls = next ? (next.inode === this.#next?.inode ? quietPolls : 0) + 1 : 0;
      this.#next = next;
      if (quietPolls > QUIET_POLLS) return;
      this.#setBacklog(next !== undefined);
      await this.#pause();
    }
  }

  async #pause(): Promise<void> {
    await sleep(POLL_MILLIS, undefined, { signal: this.#following }).catch(() => {});
  }
}
