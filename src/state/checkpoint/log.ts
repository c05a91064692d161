import { errorOf, type TidemarkError, VERBOSE } from '../../common/errors.js';
import { HeapState } from '../heap/state.js';
import type { StoredLog } from '../stores/store.js';
import { readChanges, writeChanges } from './changes.js';
import { type Chunk, FIRST_CHECKSUM, seal, unseal } from './chunk.js';
import type { Codec } from './codec.js';

/** One checkpoint, ready to be committed. */
export interface Cut {
  readonly chunks: readonly string[];
  readonly isBase: boolean;
  readonly bytes: number;
  readonly checksum: number;
}

/** So that a small state is not rewritten at every checkpoint. */
const SLACK_BYTES = 4096;

/**
 * A job's state and its place in the store: a base that holds everything, then a delta for each checkpoint.
 * A new base replaces them when they would come to twice the live state. The generators rest after each chunk.
 */
export class Log {
  readonly state = new HeapState();
  readonly #codec: Codec;
  #checksum = FIRST_CHECKSUM;
  #bytes = 0;
  /** Whether the store is known to hold exactly the chunks that this log has read and written. */
  #isIntact = false;
  #isOwed = false;

  constructor(codec: Codec) {
    this.#codec = codec;
  }

  /** Restores a fresh log. `where` names the data in an error. */
  *read(where: string, chunks: readonly string[]): Generator<void, this> {
    const bodies: string[] = [];
    let hasBase = false;
    for (const [index, text] of chunks.entries()) {
      const chunk = unseal(where, text, this.#checksum);
      if (!chunk)
        throw damaged(where, VERBOSE && `chunk ${index + 1} of ${chunks.length} fails its checksum`);
      this.#checksum = chunk.checksum;
      this.#bytes += text.length;
      bodies.push(chunk.body);
      yield;
      // A checkpoint counts only once its last chunk is there, which drops a write that a crash has torn.
      if (!chunk.isLast) continue;
      hasBase = true;
      for (const body of bodies.splice(0)) yield readChanges(this.state, this.#codec, body);
    }
    if (bodies.length > 0 && !hasBase) throw damaged(where, VERBOSE && 'it is cut short');
    this.#isIntact = hasBase && bodies.length === 0;
    return this;
  }

  /** Makes the next checkpoint a base, whether or not anything changes. */
  invalidate(): void {
    this.#isIntact = false;
    this.#isOwed = true;
  }

  /** Gives `undefined` if there is nothing to write. No turn may run until it is done. */
  *cut(): Generator<void, Cut | undefined> {
    if (!this.state.hasChanges && !this.#isOwed) return undefined;
    const canAppend = this.#isIntact;
    // The changes are about to be marked as saved, so unless `commit` follows, only a base has them.
    this.invalidate();
    const delta = canAppend ? yield* this.#write(false) : undefined;
    if (delta && this.#bytes + delta.bytes <= 2 * this.state.bytes + SLACK_BYTES) return delta;
    return yield* this.#write(true);
  }

  async commit(cut: Cut, stored: StoredLog): Promise<void> {
    await (cut.isBase ? stored.replace(cut.chunks) : stored.append(cut.chunks));
    this.#checksum = cut.checksum;
    this.#bytes = (cut.isBase ? 0 : this.#bytes) + cut.bytes;
    this.#isIntact = true;
    this.#isOwed = false;
  }

  /** The chunks of a base that is not for the store. No turn may run until it is done. */
  *export(): Generator<string> {
    this.invalidate();
    for (const { text } of this.#chunks(true)) yield text;
  }

  *#write(isBase: boolean): Generator<void, Cut> {
    const cut = { chunks: [] as string[], isBase, bytes: 0, checksum: 0 };
    for (const { text, checksum, isLast } of this.#chunks(isBase)) {
      cut.chunks.push(text);
      cut.bytes += text.length;
      cut.checksum = checksum;
      if (!isLast) yield;
    }
    return cut;
  }

  *#chunks(isBase: boolean): Generator<Chunk> {
    let checksum = isBase ? FIRST_CHECKSUM : this.#checksum;
    let pending: string | undefined;
    for (const body of writeChanges(this.state, this.#codec, isBase)) {
      if (pending !== undefined) {
        const chunk = seal(pending, false, checksum);
        checksum = chunk.checksum;
        yield chunk;
      }
      pending = body;
    }
    yield seal(pending ?? '[]', true, checksum);
  }
}

function damaged(where: string, reason: string | false): TidemarkError {
  const cure = 'It is left untouched: restore a backup, or call job.reset() to start again.';
  return errorOf('STORE_DAMAGED', VERBOSE && `${where} is damaged: ${reason}. ${cure}`, where);
}
