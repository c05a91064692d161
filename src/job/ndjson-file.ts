import { open } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { codeOf, show, TidemarkError } from '../common/errors.js';
import { check, checkChoice, checkOptions } from '../common/options.js';
import type { Replayed } from './replayable-source.js';

/** A place in a file: how many bytes and line breaks come before it, and the CRC-32 of those bytes. */
export interface FileOffset {
  bytes: number;
  lines: number;
  checksum: number;
}

const BLOCK_BYTES = 1 << 18;
const MAX_LINE_BYTES = 64 << 20;
const POLL_MILLIS = 50;

/** How much of what has been read is read again with each block, to notice that the file is another. */
const OVERLAP_BYTES = 1024;

/**
 * A replayable source of the JSON values in a UTF-8 file, one a line. With `follow` it never ends, and reads each
 * further line once that is complete. A file that has shrunk or been replaced is a `FILE_CHANGED` error.
 *
 * @example
 * ```ts
 * job.replayable('log', ndjsonFile<{ ts: number; path: string }>('access.ndjson'), { onEnd: 'flush' });
 * ```
 */
export function ndjsonFile<T = unknown>(
  path: string | URL,
  options: { follow?: boolean | undefined } = {},
): (after?: FileOffset) => AsyncIterable<Replayed<T, FileOffset>> {
  check(
    (typeof path === 'string' && path !== '') || path instanceof URL,
    'ndjsonFile',
    'path',
    'a path or a file URL',
    path,
  );
  checkOptions('ndjsonFile', options, ['follow']);
  checkChoice('ndjsonFile', 'follow', options.follow, [true, false]);
  return (after) => ({
    [Symbol.asyncIterator]() {
      const stopping = new AbortController();
      const items = readItems<T>(path, after, options.follow ? stopping.signal : undefined);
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

async function* readItems<T>(
  path: string | URL,
  after: FileOffset | undefined,
  following: AbortSignal | undefined,
): AsyncGenerator<Replayed<T, FileOffset>, undefined> {
  const file = new GrowingFile(path);
  let offset = after ?? { bytes: 0, lines: 0, checksum: 0 };
  await file.skipTo(offset);

  const take = (line: Buffer): Replayed<T, FileOffset> | undefined => {
    const number = offset.lines + 1;
    const lines = line.at(-1) === 10 ? number : offset.lines;
    offset = { bytes: offset.bytes + line.length, lines, checksum: crc32(line, offset.checksum) };
    // `trim` also takes a BOM and a carriage return.
    const text = line.toString().trim();
    try {
      return text ? { value: JSON.parse(text) as T, offset } : undefined;
    } catch (cause) {
      const problem = `is not JSON: ${show(text)}. The file must be uncompressed UTF-8 with one JSON value a line.`;
      throw new TidemarkError('INVALID_JSON', `ndjsonFile: ${path}, line ${number} ${problem}`, { cause });
    }
  };

  let unfinished: Buffer[] = [];
  for (;;) {
    const block = await file.read(BLOCK_BYTES, following !== undefined);
    if (block.length === 0) {
      if (!following) break;
      if (await sleep(POLL_MILLIS, false, { signal: following }).catch(() => true)) return;
    }
    let start = 0;
    for (let end; (end = block.indexOf(10, start) + 1) > 0; start = end) {
      const rest = block.subarray(start, end);
      const item = take(unfinished.length > 0 ? Buffer.concat([...unfinished, rest]) : rest);
      if (start === 0) unfinished = [];
      if (item) yield item;
    }
    if (start < block.length) unfinished.push(block.subarray(start));
    if (file.position - offset.bytes > MAX_LINE_BYTES) {
      const problem = `is longer than ${MAX_LINE_BYTES >> 20} MiB. The file must have one JSON value a line.`;
      throw new TidemarkError('LIMIT_REACHED', `ndjsonFile: ${path}, line ${offset.lines + 1} ${problem}`);
    }
  }
  const last = take(Buffer.concat(unfinished));
  if (last) yield last;
}

/** Reads a file that may only grow. It is opened by its path for each block, which shows a rotation at once. */
class GrowingFile {
  position = 0;
  readonly #path: string | URL;
  #tail: Buffer = Buffer.alloc(0);

  constructor(path: string | URL) {
    this.#path = path;
  }

  /** Checks that what was read in an earlier run is still there, byte for byte. */
  async skipTo({ bytes, checksum }: FileOffset): Promise<void> {
    let found = 0;
    while (this.position < bytes) {
      const block = await this.read(Math.min(4 * BLOCK_BYTES, bytes - this.position), false);
      if (block.length === 0)
        throw this.#changed(`has shrunk to ${this.position} bytes since ${bytes} were read`);
      found = crc32(block, found);
    }
    if (found !== checksum)
      throw this.#changed(`has been replaced or edited since its first ${bytes} bytes were read`);
  }

  /** Gives no bytes at the end of the file. With `mayBeComing`, a file that has never existed is empty. */
  async read(most: number, mayBeComing: boolean): Promise<Buffer> {
    const file = await open(this.#path).catch((error: unknown) => {
      if (codeOf(error) !== 'ENOENT') throw error;
      if (this.position > 0) throw this.#changed('has been removed or renamed');
      if (!mayBeComing) throw error;
    });
    if (!file) return this.#tail;
    const overlap = this.#tail.length;
    const { buffer, bytesRead } = await file
      .read(Buffer.allocUnsafe(overlap + most), 0, overlap + most, this.position - overlap)
      .finally(() => file.close());
    if (bytesRead < overlap) throw this.#changed(`has shrunk since ${this.position} bytes were read`);
    if (!buffer.subarray(0, overlap).equals(this.#tail))
      throw this.#changed('has been replaced while it was read');
    this.#tail = buffer.subarray(Math.max(0, bytesRead - OVERLAP_BYTES), bytesRead);
    this.position += bytesRead - overlap;
    // A copy, so that a line which comes in small pieces does not pin a whole block for each.
    return Buffer.from(buffer.subarray(overlap, bytesRead));
  }

  #changed(how: string): TidemarkError {
    const cure = 'Put the old file back, or call job.reset() to count this one from its start.';
    return new TidemarkError('FILE_CHANGED', `ndjsonFile: ${this.#path} ${how}. ${cure}`);
  }
}
