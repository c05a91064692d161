import { TidemarkError } from '../../common/errors.js';
import { check } from '../../common/options.js';
import { gunzip } from './gzip-members.js';
import {
  checkReadOptions,
  type FileSource,
  isGzip,
  Lines,
  type ReadOptions,
  skipTo,
  START,
} from './lines.js';
import { ndjson } from './ndjson.js';
import { blocksOf } from './stream-blocks.js';

/**
 * A replayable source of the JSON values in a `Blob`, a `File` or a `Response`, one a line, as `ndjsonFile` reads
 * them. To go on from an offset it needs the same bytes again. A name that ends in `.gz` is read through gzip.
 *
 * @example
 * ```ts
 * job.replayable('log', ndjsonBlob<{ ts: number }>(await fetch('/access.ndjson')), { onEnd: 'flush' });
 * ```
 */
export function ndjsonBlob<T = unknown>(data: Blob | Response, options: ReadOptions = {}): FileSource<T> {
  const where = 'ndjsonBlob';
  // Not `instanceof`, which fails for those of another frame.
  const isUsable = typeof data?.text === 'function' && ('stream' in data || !data.bodyUsed);
  check(isUsable, where, 'data', 'a Blob, a File, or a Response whose body has not been read', data);
  checkReadOptions(where, options);
  // A query may hold a secret.
  const name = 'stream' in data ? (data as Partial<File>).name : data.url.split('?')[0];
  const label = `${where}: ${name || 'the data'}`;
  if ('ok' in data) check(data.ok, label, 'the status of the response', 'from 200 to 299', data.status);
  const isPacked = isGzip(name ?? '') && ('stream' in data || !data.headers.has('content-encoding'));
  const open = () => ('stream' in data ? data.stream() : (data.clone().body ?? new Blob().stream()));

  return async function* (after = START, context) {
    context?.setBacklog(true);
    const format = ndjson<T>(label, options);
    const lines = new Lines(label, format, crc32, after);
    const blocks = isPacked ? unzip(label, open) : blocksOf(open());
    try {
      for await (const block of await skipTo(label, after, crc32, blocks))
        for (const item of format.read(lines.completedBy(block), false)) yield item;
      yield* format.read(lines.rest(), true);
    } finally {
      await blocks.return(undefined);
    }
  };
}

async function* unzip(label: string, open: () => ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  try {
    yield* gunzip(open);
  } catch (cause) {
    throw new TidemarkError('INVALID_JSON', `${label} could not be read as a whole gzip file.`, { cause });
  }
}

let table: Uint32Array | undefined;

/** The same as zlib's, which a browser does not offer. */
function crc32(bytes: Uint8Array, checksum: number): number {
  table ??= Uint32Array.from({ length: 256 }, (_, entry) => {
    for (let bit = 0; bit < 8; bit++) entry = (entry >>> 1) ^ (entry & 1 ? 0xedb88320 : 0);
    return entry;
  });
  let crc = ~checksum;
  for (let index = 0; index < bytes.length; index++)
    crc = (crc >>> 8) ^ (table[(crc ^ (bytes[index] as number)) & 0xff] as number);
  return ~crc >>> 0;
}
