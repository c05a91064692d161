import type { FileHandle } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { codeOf, type ErrorCode, show, TidemarkError } from '../../common/errors.js';
import { changed } from './lines.js';

/** A file's bytes. It never ends, but gives `undefined` whenever there are no more for now. */
export type Blocks = AsyncIterable<Uint8Array | undefined>;

const BLOCK_BYTES = 1 << 18;

/** How much of what has been read is read again with each block, to notice that the file has been overwritten. */
const OVERLAP_BYTES = 1024;

/** Reads a file that may only grow. A block is valid until the next is taken. */
export async function* readBlocks(label: string, file: FileHandle): Blocks {
  const buffer = Buffer.allocUnsafe(OVERLAP_BYTES + BLOCK_BYTES);
  let tail = Buffer.alloc(0);
  for (let position = 0; ;) {
    const { bytesRead } = await file.read({ buffer, position: position - tail.length });
    const bytes = buffer.subarray(0, bytesRead);
    if (bytesRead < tail.length) throw changed(label, `has shrunk since ${position} bytes were read`);
    if (!bytes.subarray(0, tail.length).equals(tail))
      throw changed(label, 'has been replaced while it was read');
    const block = bytes.subarray(tail.length);
    tail = Buffer.from(bytes.subarray(-OVERLAP_BYTES));
    position += block.length;
    yield block.length > 0 ? block : undefined;
  }
}

export async function* unzip(label: string, code: ErrorCode, file: FileHandle): Blocks {
  try {
    yield* pipeline(
      file.createReadStream({ autoClose: false }),
      createGunzip({ chunkSize: BLOCK_BYTES }),
      () => {},
    );
  } catch (cause) {
    if (!String(codeOf(cause)).startsWith('Z_')) throw cause;
    const problem = `is not a whole gzip file: ${show(cause)}. If it is plain text, take .gz off its name.`;
    throw new TidemarkError(code, `${label} ${problem}`, { cause });
  }
  for (;;) yield undefined;
}
