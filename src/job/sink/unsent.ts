import { errorOf, VERBOSE } from '../../common/errors.js';
import { isKey, type Key } from '../../common/keys.js';
import type { Table, Tables } from '../../state/backend.js';
import { seal } from '../../state/checkpoint/chunk.js';
import type { Codec } from '../../state/checkpoint/codec.js';
import type { Delivery } from './delivery.js';
import { type Names, Numbering, parseId, type Sent } from './numbering.js';

/** What is kept in memory of an undelivered result. */
export interface Entry extends Readonly<Names> {
  /** Counts the entries of this run. */
  readonly place: number;
  readonly bytes: number;
  readonly continuesTurn: boolean;
  isGone: boolean;
}

/** The results by id. */
const RESULTS = 'outbox';
/** By id, the key of a result that no longer shows it, as after a `map`. */
const KEYS = 'outbox keys';
/** By id, the sequence number of a result that Tidemark 0.1 stored. */
const SEQUENCES = 'outbox sequences';

/** More than this fails the job. */
const MAX_RESULTS = 1_000_000;
const MAX_BYTES = 64_000_000;

/** The undelivered results of one `deliver`, oldest first. Change it only in a turn. */
export class Unsent<T> {
  /** The place of the next entry. */
  end = 0;
  /** The entries before this place are stored or sent, and keep their ids. */
  sealed = 0;
  readonly numbering: Numbering;
  readonly #label: string;
  readonly #encode: (value: T) => string;
  readonly #results: Table<string, T>;
  readonly #keys: Table<string, Key>;
  readonly #sequences: Table<string, number>;
  /** Consecutive, and none before `#head` is left. */
  #entries: Entry[] = [];
  #head = 0;
  /** Of the values. */
  #bytes = 0;
  #lastSequence = NaN;

  constructor(state: Tables, codec: Codec, label: string) {
    this.numbering = new Numbering(state);
    this.#label = label;
    this.#encode = (value) => codec.encode(value, () => `A result of ${label}`);
    this.#results = state.table(RESULTS);
    this.#keys = state.table(KEYS);
    this.#sequences = state.table(SEQUENCES);
    // Tidemark 0.1 knows only the results, and may have delivered some since.
    for (const table of [this.#keys, this.#sequences])
      for (const { key } of table.rows()) if (!this.#results.row(key)) table.delete(key);
    for (const { key, value } of this.#results.rows()) this.#enter(this.#namesOf(key), value);
    this.seal();
  }

  get size(): number {
    return this.#results.size;
  }

  /** Whether replayable sources should wait. */
  get isCrowded(): boolean {
    return this.size >= MAX_RESULTS / 10 || this.#bytes >= MAX_BYTES / 4;
  }

  /** The place of the oldest entry, or else `end`. */
  get start(): number {
    return this.#entries[this.#head]?.place ?? this.end;
  }

  *between(from: number, to: number): Generator<Entry, void> {
    const entries = this.#entries;
    for (let at = this.#head + Math.max(0, from - this.start), entry; (entry = entries[at]); at++) {
      if (entry.place >= to) return;
      if (!entry.isGone) yield entry;
    }
  }

  deliveryOf({ id, sender, sequence }: Entry): Delivery<T> {
    return { id, value: this.#results.get(id) as T, sender, sequence };
  }

  add(value: T, continuesTurn: boolean, key: Key | undefined): void {
    // One turn may exceed the bytes, as a flush does, since no source could have been held back to prevent it.
    if (this.size >= MAX_RESULTS || (this.#bytes >= MAX_BYTES && !continuesTurn)) {
      const problem = `${this.size} results of ${this.#bytes} bytes are undelivered. Mend the receiver, or have onError drop batches.`;
      throw errorOf(
        'LIMIT_REACHED',
        VERBOSE && `${this.#label}: ${problem}`,
        this.#label,
        this.size,
        this.#bytes,
      );
    }
    this.#insert(
      this.numbering.next(continuesTurn, () => this.#checksumOf(value)),
      value,
      key,
    );
  }

  /** Moves another state's results here, under the ids that they have. */
  adopt(other: Tables): void {
    const keys = other.table<string, Key>(KEYS);
    for (const { key: id, value } of other.table<string, T>(RESULTS).rows())
      if (!this.#results.row(id)) this.#insert(this.#namesOf(id), value, keys.get(id));
    for (const name of [RESULTS, KEYS, SEQUENCES]) other.drop(name);
    this.seal();
  }

  remove(entries: Iterable<Entry>): void {
    for (const entry of entries) {
      if (entry.isGone) continue;
      entry.isGone = true;
      this.#bytes -= entry.bytes;
      this.#results.delete(entry.id);
      this.#keys.delete(entry.id);
      this.#sequences.delete(entry.id);
    }
    while (this.#entries[this.#head]?.isGone) this.#head++;
    if (this.#head * 2 < this.#entries.length) return;
    this.#entries = this.#entries.slice(this.#head);
    this.#head = 0;
  }

  seal(): void {
    this.sealed = this.end;
    this.numbering.seal();
  }

  /** What a replay needs in order to give the results from a place on their ids again. */
  describe(from: number): Sent[] {
    return Array.from(this.between(from, this.end), ({ id }) => [
      id,
      this.#checksumOf(this.#results.get(id) as T),
    ]);
  }

  /** Names the unsealed results anew, and those still to come, after what an earlier run has sent. */
  rename(sent: readonly Sent[]): void {
    const entries = [...this.between(this.sealed, this.end)];
    this.numbering.expect(sent);
    const results = this.numbering
      .inOrderSent(entries, ({ id }) => this.#checksumOf(this.#results.get(id) as T))
      .map(
        ({ id, continuesTurn }) => [this.#results.get(id) as T, continuesTurn, this.#keys.get(id)] as const,
      );
    this.remove(entries);
    for (const result of results) this.add(...result);
    this.seal();
  }

  /** With the key that each was emitted under, where it no longer shows that. */
  results(): { entry: Entry; value: T; key: Key | undefined }[] {
    return Array.from(this.between(0, this.end), (entry) => ({
      entry,
      value: this.#results.get(entry.id) as T,
      key: this.#keys.get(entry.id),
    }));
  }

  /** Keeps only a part of a result, whose bytes count as before. */
  replace({ id }: Entry, part: T): void {
    this.#results.set(id, part);
  }

  #insert(names: Names, value: T, key: Key | undefined): void {
    this.#enter(names, value);
    this.#results.insert(names.id, value);
    if (key !== undefined && key !== keyIn(value)) this.#keys.insert(names.id, key);
  }

  #enter({ id, sender, sequence }: Names, value: T): void {
    const bytes = this.#bytesOf(value);
    const continuesTurn = sequence === this.#lastSequence + 1;
    this.#entries.push({ id, sender, sequence, place: this.end++, bytes, continuesTurn, isGone: false });
    this.#lastSequence = sequence;
    this.#bytes += bytes;
  }

  /** Of a stored result. One from Tidemark 0.1 is numbered when it is first seen. */
  #namesOf(id: string): Names {
    const names = parseId(id);
    if (names) return names;
    const row = this.#sequences.row(id) ?? this.#sequences.insert(id, this.numbering.nextSequence(false));
    return { id, sender: this.numbering.sender, sequence: row.value };
  }

  #checksumOf(value: T): number {
    return seal(this.#encode(value)).checksum;
  }

  /** As JSON, which is quick. What that cannot write, or writes as `{}` like a `Map`, counts as it is stored. */
  #bytesOf(value: T): number {
    let text;
    try {
      text = JSON.stringify(value) as string | undefined;
    } catch {
      // It holds a bigint.
    }
    if (text === undefined || text.includes('{}')) text = this.#encode(value);
    return /[\u0080-\uffff]/.test(text) ? new TextEncoder().encode(text).length : text.length;
  }
}

export function keyIn(value: unknown): Key | undefined {
  const key = (value as { key?: unknown } | null | undefined)?.key;
  return isKey(key) ? key : undefined;
}
