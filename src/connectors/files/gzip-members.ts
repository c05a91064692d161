// A gzip file may be several members in a row, as `cat a.gz b.gz` makes. A browser's `DecompressionStream` takes only
// one, and does not say where that ended. So the bytes are cut wherever they look like the header of another.
import { blocksOf } from './stream-blocks.js';

/** As much of a header as is looked at. */
const HEADER_BYTES = 9;

/** Compressed bytes look like a header once in 8 GB. */
const MAX_FALSE_HEADERS = 16;

const isHeader = (bytes: Uint8Array, at: number): boolean =>
  bytes[at + 1] === 0x8b &&
  bytes[at + 2] === 8 &&
  (bytes[at + 3] as number) < 32 &&
  ((bytes[at + 8] as number) & ~6) === 0;

/** Unpacks every member. A cut in the wrong place fails the member before it, and `open` is then called again. */
export async function* gunzip(open: () => ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const falseHeaders = new Set<number>();
  let given = 0;
  for (;;) {
    const reader = open().getReader();
    const pieces = cutAtHeaders(reader, falseHeaders);
    let cut: number | undefined;
    let unpacked = 0;
    async function pull(member: ReadableStreamDefaultController): Promise<void> {
      const { value } = await pieces.next();
      if (typeof value === 'object') return member.enqueue(value);
      cut = value;
      member.close();
    }
    try {
      do {
        cut = undefined;
        const member = new ReadableStream({ pull }).pipeThrough(new DecompressionStream('gzip'));
        for await (const block of blocksOf(member)) {
          const fresh = block.subarray(given - unpacked);
          unpacked += block.length;
          given += fresh.length;
          yield fresh;
        }
      } while (cut !== undefined);
      return;
    } catch (error) {
      if (cut === undefined || falseHeaders.add(cut).size > MAX_FALSE_HEADERS) throw error;
    } finally {
      reader.cancel().catch(() => {});
    }
  }
}

/** Gives the bytes, and before each header but the first its position. */
async function* cutAtHeaders(
  reader: ReadableStreamDefaultReader<Uint8Array>,
  falseHeaders: Set<number>,
): AsyncGenerator<Uint8Array | number, undefined> {
  /** What may be the beginning of a header, from `position` on. */
  let held = new Uint8Array(0);
  let position = 0;
  for (let step; !(step = await reader.read()).done;) {
    const bytes = new Uint8Array(held.length + step.value.length);
    bytes.set(held);
    bytes.set(step.value, held.length);
    let from = 0;
    let at = -1;
    while ((at = bytes.indexOf(0x1f, at + 1)) >= 0 && at + HEADER_BYTES <= bytes.length) {
      if (position + at === 0 || !isHeader(bytes, at) || falseHeaders.has(position + at)) continue;
      if (at > from) yield bytes.subarray(from, at);
      yield position + (from = at);
    }
    const end = at < 0 ? bytes.length : at;
    held = bytes.slice(end);
    position += end;
    if (end > from) yield bytes.subarray(from, end);
  }
  if (held.length > 0) yield held;
}
