import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { crc32, createGunzip } from 'node:zlib';
import { codeOf, show, TidemarkError } from '../../common/errors.js';
import { check, checkChoice, checkOptions } from '../../common/options.js';
import type { Reader, Replayed } from '../../job/source/replayable-source.js';

/** A place in a file: how many bytes and line breaks come before it, and the CRC-32 of those bytes. */
export interface FileOffset {
  bytes: number;
  lines: number;
  checksum: number;
}

const START: FileOffset = { bytes: 0, lines: 0, checksum: 0 };
const BLOCK_BYTES = 1 << 18;
const MAX_LINE_BYTES = 64 << 20;
const POLL_MILLIS = 50;

/** How much of what has been read is read again with each block, to notice that the file is another. */
const OVERLAP_BYTES = 1024;

/**
 * A replayable source of the JSON values in a UTF-8 file, one a line. With `follow` it never ends, and reads each
 * further line once that is complete. A file that has shrunk or been replaced is a `FILE_CHANGED` error.
 * A name that ends in `.gz` is read through gzip.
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
  const isGzip = `${path}`.endsWith('.gz');
  check(!(isGzip && options.follow), 'ndjsonFile', 'follow', 'false for a .gz file', options.follow);
  return (after = START) => ({
    [Symbol.asyncIterator](): Reader<Replayed<T, FileOffset>> {
      const stopping = new AbortController();
      const following = options.follow ? stopping.signal : undefined;
      let isBehind = true;
      const blocks = isGzip
        ? unzip(path)
        : readBlocks(path, after.bytes, following, (hasMore) => (isBehind = hasMore));
      const items = readItems<T>(path, skipTo(path, after, named(path, blocks)), after, !following);
      return {
        isBehind: () => isBehind,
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
  blocks: AsyncIterable<Buffer>,
  offset: FileOffset,
  isComplete: boolean,
): AsyncGenerator<Replayed<T, FileOffset>, undefined> {
  const take = (line: Buffer): Replayed<T, FileOffset> | undefined => {
    const number = offset.lines + 1;
    const lines = line.at(-1) === 10 ? number : offset.lines;
    offset = { bytes: offset.bytes + line.length, lines, checksum: crc32(line, offset.checksum) };
    // `trim` also takes a BOM and a carriage return.
    const text = line.toString().trim();
    try {
      if (!isUtf8(line)) throw new Error('It is not UTF-8');
      return text ? { value: JSON.parse(text) as T, offset } : undefined;
    } catch (cause) {
      const problem = `is not JSON in UTF-8: ${show(text)}. The file must have one JSON value a line.`;
      throw new TidemarkError('INVALID_JSON', `ndjsonFile: ${path}, line ${number} ${problem}`, { cause });
    }
  };

  let unfinished: Buffer[] = [];
  let position = offset.bytes;
  for await (const block of blocks) {
    let start = 0;
    for (let end; (end = block.indexOf(10, start) + 1) > 0; start = end) {
      const rest = block.subarray(start, end);
      const item = take(unfinished.length > 0 ? Buffer.concat([...unfinished, rest]) : rest);
      if (start === 0) unfinished = [];
      if (item) yield item;
    }
    if (start < block.length) unfinished.push(block.subarray(start));
    position += block.length;
    if (position - offset.bytes > MAX_LINE_BYTES) {
      const problem = `is longer than ${MAX_LINE_BYTES >> 20} MiB. The file must have one JSON value a line.`;
      throw new TidemarkError('LIMIT_REACHED', `ndjsonFile: ${path}, line ${offset.lines + 1} ${problem}`);
    }
  }
  const last = isComplete && take(Buffer.concat(unfinished));
  if (last) yield last;
}

/** Passes over what an earlier run has read, and checks that it is still there, byte for byte. */
async function* skipTo(
  path: string | URL,
  { bytes, checksum }: FileOffset,
  blocks: AsyncIterable<Buffer>,
): AsyncGenerator<Buffer> {
  let left = bytes;
  let found = 0;
  for await (const block of blocks) {
    const old = block.subarray(0, left);
    if (left > 0) found = crc32(old, found);
    left -= old.length;
    if (left > 0) continue;
    if (found !== checksum)
      throw changed(path, `has been replaced or edited since its first ${bytes} bytes were read`);
    yield block.subarray(old.length);
  }
  if (left > 0) throw changed(path, `has shrunk to ${bytes - left} bytes since ${bytes} were read`);
}

/**
 * Reads a file that may only grow, and had `known` bytes once. It is opened by its path for each block, which shows
 * a rotation at once. While `following`, it waits for more, and for a file that has never existed.
 */
async function* readBlocks(
  path: string | URL,
  known: number,
  following: AbortSignal | undefined,
  onRead: (hasMore: boolean) => void,
): AsyncGenerator<Buffer> {
  const buffer = Buffer.allocUnsafe(OVERLAP_BYTES + BLOCK_BYTES);
  let tail = Buffer.alloc(0);
  let position = 0;
  while (!following?.aborted) {
    const file = await open(path).catch((error: unknown) => {
      if (codeOf(error) !== 'ENOENT') throw error;
      if (position + known > 0) throw changed(path, 'has been removed or renamed');
      if (!following) throw error;
    });
    const read = await file?.read({ buffer, position: position - tail.length }).finally(() => file.close());
    // A copy, so that a line which comes in small pieces does not pin a whole block for each.
    const bytes = Buffer.from(buffer.subarray(0, read?.bytesRead ?? 0));
    if (bytes.length < tail.length) throw changed(path, `has shrunk since ${position} bytes were read`);
    if (!bytes.subarray(0, tail.length).equals(tail))
      throw changed(path, 'has been replaced while it was read');
    const block = bytes.subarray(tail.length);
    tail = bytes.subarray(-OVERLAP_BYTES);
    position += block.length;
    onRead(block.length > 0);
    if (block.length > 0) yield block;
    else if (!following || position < known) return;
    else await sleep(POLL_MILLIS, undefined, { signal: following }).catch(() => {});
  }
}

async function* unzip(path: string | URL): AsyncGenerator<Buffer> {
  try {
    yield* pipeline(createReadStream(path), createGunzip({ chunkSize: BLOCK_BYTES }), () => {});
  } catch (cause) {
    if (!String(codeOf(cause)).startsWith('Z_')) throw cause;
    const problem = `is not a whole gzip file: ${show(cause)}. If it is plain text, take .gz off its name.`;
    throw new TidemarkError('INVALID_JSON', `ndjsonFile: ${path} ${problem}`, { cause });
  }
}

/** The system's error for a folder does not say which. */
async function* named(path: string | URL, blocks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  try {
    yield* blocks;
  } catch (error) {
    check(codeOf(error) !== 'EISDIR', 'ndjsonFile', 'path', 'a file, not a folder', `${path}`);
    throw error;
  }
}

function changed(path: string | URL, how: string): TidemarkError {
  const cure = 'Put the old file back, or call job.reset() to count this one from its start.';
  return new TidemarkError('FILE_CHANGED', `ndjsonFile: ${path} ${how}. ${cure}`);
}
