import { errorOf, type TidemarkError, VERBOSE } from '../../common/errors.js';
import { HeapState } from '../heap/state.js';
import type { StoredLog } from '../stores/store.js';
import { BodyWriter, readChanges, writeChanges } from './changes.js';
import { FIRST_CHECKSUM, seal, unseal } from './chunk.js';
import type { Codec } from './codec.js';

/** The chunks of one checkpoint. */
export class Cut {
  readonly chunks: string[] = [];
  readonly writer = new BodyWriter();
  declare readonly isBase: boolean;
  declare checksum: number;
  bytes = 0;

  /** A delta goes on from the checksum of the checkpoint before it. A base has none. */
  constructor(previous?: number) {
    this.isBase = previous === undefined;
    this.checksum = previous ?? FIRST_CHECKSUM;
  }

  add(body: string, isLast = false): string {
    const { text, checksum } = seal(body, isLast, this.checksum);
    this.checksum = checksum;
    this.bytes += text.length;
    return text;
  }
}

/** So many changed rows take about a millisecond to encode. */
const FEW_ROWS = 2000;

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
  /** What `prepare` has encoded. */
  #draft: Cut | undefined;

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
    this.#draft = undefined;
  }

  /**
   * Encodes most of the next checkpoint while turns go on. Each pass takes what changed during the one before,
   * for as long as that shrinks. A restore applies them in order, so the result is the state at the cut.
   */
  *prepare(): Generator<void> {
    const { state } = this;
    if (!state.hasChanges && !this.#isOwed) return;
    const canAppend = this.#isIntact;
    // The changes are about to be marked as saved, so unless `commit` follows, only a base has them.
    this.invalidate();
    let draft = (this.#draft = new Cut(this.#checksum));
    let written = canAppend ? yield* this.#write(draft, false) : 0;
    if (!canAppend || this.#bytes + draft.bytes + draft.writer.size > 2 * state.bytes + SLACK_BYTES)
      written = yield* this.#write((draft = this.#draft = new Cut()), true);
    while (state.changes > FEW_ROWS && state.changes < written * 0.75)
      written = yield* this.#write(draft, false);
  }

  /** Gives `undefined` if there is nothing to write. No turn may run until it is done. */
  *cut(): Generator<void, Cut | undefined> {
    if (!this.#draft) yield* this.prepare();
    const cut = this.#draft;
    if (!cut) return undefined;
    this.#draft = undefined;
    yield* this.#write(cut, false);
    cut.chunks.push(cut.add(cut.writer.take(), true));
    return cut;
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
    const base = new Cut();
    for (const body of writeChanges(this.state, this.#codec, base.writer, true)) yield base.add(body);
    yield base.add(base.writer.take(), true);
  }

  /** One pass. Returns how many rows it has written. */
  *#write(cut: Cut, everything: boolean): Generator<void, number> {
    const { writer } = cut;
    writer.count = 0;
    for (const body of writeChanges(this.state, this.#codec, writer, everything)) {
      cut.chunks.push(cut.add(body));
      yield;
    }
    return writer.count;
  }
}

function damaged(where: string, reason: string | false): TidemarkError {
  const cure = VERBOSE && 'It is left untouched: restore a backup, or call job.reset() to start again.';
  return errorOf('STORE_DAMAGED', VERBOSE && `${where} is damaged: ${reason}. ${cure}`, where);
}
