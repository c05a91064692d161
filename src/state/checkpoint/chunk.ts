// The envelope of all stored text: "tidemark <format> <checksum> <more|last> <body>".
import { errorOf, VERBOSE } from '../../common/errors.js';

const FORMAT = 1;

/** The checksum that the first chunk builds on. */
export const FIRST_CHECKSUM = 0x811c9dc5;

export interface Chunk {
  readonly text: string;
  readonly body: string;
  /** Whether it completes a checkpoint. */
  readonly isLast: boolean;
  readonly checksum: number;
}

/** FNV-1a over UTF-16 code units. Each chunk goes on from the one before, so a missing or moved one shows too. */
export function checksumOf(text: string, previous: number): number {
  let hash = previous | 0;
  for (let index = 0; index < text.length; index++)
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash >>> 0;
}

export function seal(body: string, isLast = true, previous = FIRST_CHECKSUM): Chunk {
  const payload = `${isLast ? 'last' : 'more'} ${body}`;
  const checksum = checksumOf(payload, previous);
  return { text: `tidemark ${FORMAT} ${checksum} ${payload}`, body, isLast, checksum };
}

/** Gives `undefined` for a damaged chunk, and throws for one of a newer format. */
export function unseal(where: string, text: unknown, previous = FIRST_CHECKSUM): Chunk | undefined {
  if (typeof text !== 'string') return undefined;
  const [head, format, expected] = /^tidemark (\d+) (\d+ )?/.exec(text) ?? [''];
  if (Number(format) > FORMAT) {
    const message =
      VERBOSE &&
      `${where} is in format ${format}, and this release reads format ${FORMAT}. Upgrade Tidemark. It is left untouched.`;
    throw errorOf('STORE_NEWER', message, where, format);
  }
  const payload = text.slice(head.length);
  const checksum = checksumOf(payload, previous);
  if (format !== `${FORMAT}` || expected !== `${checksum} `) return undefined;
  return { text, body: payload.slice(5), isLast: payload.startsWith('last'), checksum };
}
