// From blocks of bytes to events, whatever holds the bytes and whatever a line means.
import { type ErrorCode, TidemarkError } from '../../common/errors.js';
import { checkCallbacks, checkChoice, checkOptions } from '../../common/options.js';
import type { Replayed, ReplayContext } from '../../job/source/replay.js';

/** A place in a file: how many bytes and line breaks come before it, and the CRC-32 of those bytes. */
export interface FileOffset {
  bytes: number;
  lines: number;
  checksum: number;
  /** Of a file that is followed, to find it again after a rotation. */
  inode?: number;
  /** Of a CSV file. */
  header?: string;
}

/** What `job.replayable` takes. */
export type FileSource<T> = (
  after?: FileOffset,
  context?: Pick<ReplayContext, 'setBacklog'>,
) => AsyncIterable<Replayed<T, FileOffset>>;

export interface ReadOptions {
  /** Takes each line that cannot be read, which otherwise ends the source with that error. */
  onInvalid?: ((line: string, error: TidemarkError & { lineNumber: number }) => void) | undefined;
  /** Gives a whole number beyond 2^53 as a `bigint`, rather than rounded. */
  bigints?: boolean | undefined;
}

export function checkReadOptions(where: string, options: ReadOptions, known: readonly string[] = []): void {
  checkOptions(where, options, [...known, 'onInvalid', 'bigints']);
  checkCallbacks(where, { onInvalid: options.onInvalid });
  checkChoice(where, 'bigints', options.bigints, [true, false]);
}

export const START: FileOffset = { bytes: 0, lines: 0, checksum: 0 };

export const isGzip = (name: string): boolean => /\.gz$/i.test(name);

const MAX_LINE_BYTES = 64 << 20;

export interface Line {
  /** With its line break. They are valid until the next line is taken. */
  readonly bytes: Uint8Array;
  readonly number: number;
  /** Just past it. */
  readonly offset: FileOffset;
}

/** Reads the lines of one file, in order. */
export interface Format<T> {
  /** Just past the first line break from `from` on, or 0. A line begins at `start`. */
  endOfLine(bytes: Uint8Array, from: number, start: number): number;
  read(lines: Iterable<Line>, isLast: boolean): Iterable<Replayed<T, FileOffset>>;
}

export type Crc32 = (bytes: Uint8Array, checksum: number) => number;

/** Cuts a file's bytes from `offset` on into lines. */
export class Lines {
  offset: FileOffset;
  readonly #label: string;
  readonly #format: Format<unknown>;
  readonly #crc32: Crc32;
  /** Its first `#held` bytes are those of a line that is not complete yet. */
  #buffer = new Uint8Array(0);
  #held = 0;

  constructor(label: string, format: Format<unknown>, crc32: Crc32, offset: FileOffset) {
    this.offset = offset;
    this.#label = label;
    this.#format = format;
    this.#crc32 = crc32;
  }

  *completedBy(block: Uint8Array): Iterable<Line> {
    const held = this.#held;
    const length = held + block.length;
    if (length > this.#buffer.length) {
      const larger = new Uint8Array(2 * length);
      larger.set(this.#buffer.subarray(0, held));
      this.#buffer = larger;
    }
    const bytes = this.#buffer.subarray(0, length);
    bytes.set(block, held);
    let start = 0;
    // A line break may be four bytes long, and lie across two blocks.
    for (
      let end, from = Math.max(held - 3, 0);
      (end = this.#format.endOfLine(bytes, from, start));
      from = start = end
    )
      yield this.#take(bytes.subarray(start, end), 1);
    if (start > 0) bytes.copyWithin(0, start);
    this.#held = length - start;
    if (this.#held <= MAX_LINE_BYTES) return;
    const problem = `is longer than ${MAX_LINE_BYTES >> 20} MiB. The file must have one event a line.`;
    throw new TidemarkError('LIMIT_REACHED', `${this.#label}, line ${this.offset.lines + 1} ${problem}`);
  }

  /** The last line, if no line break ends it. */
  rest(): Line[] {
    return this.#held > 0 ? [this.#take(this.#buffer.subarray(0, this.#held), 0)] : [];
  }

  #take(bytes: Uint8Array, breaks: number): Line {
    const before = this.offset;
    const offset: FileOffset = {
      bytes: before.bytes + bytes.length,
      lines: before.lines + breaks,
      checksum: this.#crc32(bytes, before.checksum),
    };
    if (before.inode !== undefined) offset.inode = before.inode;
    return { bytes, number: before.lines + 1, offset: (this.offset = offset) };
  }
}

/** Passes over what an earlier run has read, and checks that it is still there, byte for byte. Gives the rest. */
export async function skipTo(
  label: string,
  { bytes, checksum }: FileOffset,
  crc32: Crc32,
  blocks: AsyncGenerator<Uint8Array>,
): Promise<AsyncIterable<Uint8Array>> {
  let left = bytes;
  let found = 0;
  let rest: Uint8Array = new Uint8Array(0);
  for (let step; left > 0 && !(step = await blocks.next()).done;) {
    const old = step.value.subarray(0, left);
    if (old.length > 0) found = crc32(old, found);
    left -= old.length;
    rest = step.value.subarray(old.length);
  }
  if (left > 0) throw changed(label, `has shrunk to ${bytes - left} bytes since ${bytes} were read`);
  if (found !== checksum)
    throw changed(label, `has been replaced or edited since its first ${bytes} bytes were read`);
  return (async function* () {
    yield rest;
    yield* blocks;
  })();
}

export function changed(label: string, how: string): TidemarkError {
  const cure = 'Put the old file back, or call job.reset() to count this one from its start.';
  return new TidemarkError('FILE_CHANGED', `${label} ${how}. ${cure}`);
}

export type LineError = TidemarkError & { lineNumber: number };

/** `problem` completes a sentence that starts "line 7". */
export function lineError(
  code: ErrorCode,
  label: string,
  lineNumber: number,
  problem: string,
  cause?: unknown,
): LineError {
  const error = new TidemarkError(code, `${label}, line ${lineNumber} ${problem}`, cause ? { cause } : {});
  return Object.assign(error, { lineNumber });
}

/** Hands a line that cannot be read to `onInvalid`, or else throws. */
export function reject(line: string, error: LineError, { onInvalid }: ReadOptions): void {
  if (!onInvalid) throw error;
  onInvalid(line, error);
}

/** A line as well as it can be shown, in whatever encoding it is. */
export const textOf = (bytes: Uint8Array): string => new TextDecoder().decode(bytes).trim();
