import { type FileOptions, fileSource } from './file-source.js';
import { checkReadOptions, type FileSource } from './lines.js';
import { ndjson } from './ndjson.js';

/**
 * A replayable source of the JSON values in a UTF-8 file, one a line. With `follow` it never ends, reads each further
 * line once that is complete, and goes on through a rotation. A file that has otherwise shrunk or been replaced is a
 * `FILE_CHANGED` error. A name that ends in `.gz` is read through gzip.
 *
 * @example
 * ```ts
 * job.replayable('log', ndjsonFile<{ ts: number; path: string }>('access.ndjson'), { onEnd: 'flush' });
 * ```
 */
export function ndjsonFile<T = unknown>(path: string | URL, options: FileOptions = {}): FileSource<T> {
  const name = 'ndjsonFile';
  checkReadOptions(name, options, ['follow']);
  return fileSource(
    { name, invalid: 'INVALID_JSON', formatOf: (label) => ndjson<T>(label, options) },
    path,
    options,
  );
}
