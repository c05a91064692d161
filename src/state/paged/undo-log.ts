import { codeOf, show, TidemarkError } from '../../common/errors.js';
import type { Disk } from './disk.js';

const FORMAT = 1;

/** Holds `[format, first, end]`: the undo records from `first` up to `end` belong to no checkpoint. */
const HEAD = 'head';
const undoKey = (serial: number): string => `undo ${serial}`;

/** A batch is written once it has this many characters. */
const BATCH_SIZE = 500_000;
/** What a write takes in memory besides its text. */
const WRITE_SIZE = 64;

export interface LogLimits {
  /** How many writes make a batch. */
  readonly batch: number;
  /** How many characters may wait in memory for a disk that takes none. */
  readonly backlog: number;
}

/**
 * Lets changes go to the disk before their checkpoint does, however many there are. Each batch has a record of what
 * it has overwritten. A commit deletes those records, and a restore plays back the ones that are left.
 */
export class UndoLog {
  /** How many characters have been put since the last cut. */
  written = 0;
  /** Set once the state may be half changed. No checkpoint may follow. */
  fault: TidemarkError | undefined;
  disk: Disk | undefined;
  readonly #limits: LogLimits;
  #batch = new Map<string, string | undefined>();
  /** Each key of the batch, and then what the disk has for it. */
  #undo: (string | null)[] = [];
  #size = 0;
  #first = 0;
  #end = 0;
  /** Why the last batch was refused. It stays in memory, and is tried again at the next cut. */
  #refusal: { error: unknown } | undefined;
  #isReleased = false;

  constructor(limits: LogLimits) {
    this.#limits = limits;
  }

  /** Takes a disk back to its last checkpoint. Until then, the log works in memory. */
  recover(disk: Disk, where: string): void {
    const [format, first, end] = JSON.parse(disk.get(HEAD) ?? this.#head(0, 0)) as [number, number, number];
    if (format > FORMAT) {
      const problem = `is in format ${format}, and this release reads format ${FORMAT}. Upgrade Tidemark.`;
      throw new TidemarkError('STORE_NEWER', `${where} ${problem} It is left untouched.`);
    }
    for (let serial = end - 1; serial >= first; serial--) {
      const undo = JSON.parse(disk.get(undoKey(serial)) as string) as (string | null)[];
      const batch = new Map<string, string | undefined>();
      for (let at = 0; at < undo.length; at += 2) batch.set(undo[at] as string, undo[at + 1] ?? undefined);
      disk.write(batch.set(undoKey(serial), undefined).set(HEAD, this.#head(first, serial)));
    }
    this.#first = this.#end = first;
  }

  get(key: string): string | undefined {
    const value = this.#batch.get(key);
    if (value !== undefined || this.#batch.has(key)) return value;
    if (this.#isReleased) return this.#getAfterRelease(key);
    try {
      return this.disk?.get(key);
    } catch (cause) {
      throw this.#fail(`Could not read the state: ${show(cause)}.`, cause);
    }
  }

  /** The first keys on the disk with a prefix that ends in a comma, and all that wait. Some may have been deleted. */
  keysAfter(prefix: string, limit: number): string[] {
    const written = this.disk?.keys(prefix, `${prefix.slice(0, -1)}-`, limit + this.#batch.size) ?? [];
    return [...written, ...[...this.#batch.keys()].filter((key) => key.startsWith(prefix))];
  }

  /** `before` is what `get` would give. It never throws, since any change to the state may lead here. */
  put(key: string, before: string | undefined, after: string | undefined): void {
    const batch = this.#batch;
    const { size } = batch;
    if (batch.set(key, after).size > size) {
      this.#undo.push(key, before ?? null);
      this.#size += WRITE_SIZE + key.length + (before?.length ?? 0);
    } else this.#size -= before?.length ?? 0;
    this.#size += after?.length ?? 0;
    this.written += key.length + (after?.length ?? 0);
    if (this.#size > this.#limits.backlog) this.#lastTry();
    else if (!this.#refusal && (this.#size > BATCH_SIZE || batch.size >= this.#limits.batch)) this.#flush();
  }

  /** Gives the way to make all that has been put so far, and nothing later, the last checkpoint. */
  cut(): () => Promise<void> {
    this.#flush();
    this.written = 0;
    const [disk, refusal, end] = [this.disk as Disk, this.#refusal, this.#end];
    return async () => {
      if (refusal) throw refusal.error;
      const batch = new Map<string, string | undefined>([[HEAD, this.#head(end, this.#end)]]);
      for (let serial = this.#first; serial < end; serial++) batch.set(undoKey(serial), undefined);
      disk.write(batch);
      this.#first = end;
      await disk.sync();
    };
  }

  /** From now on the disk is only read, and may have another writer. */
  release(): void {
    this.#isReleased = true;
  }

  #flush(): void {
    if (!this.disk || this.#isReleased || this.#batch.size === 0) return;
    const batch = this.#batch;
    try {
      batch.set(undoKey(this.#end), JSON.stringify(this.#undo));
      this.disk.write(batch.set(HEAD, this.#head(this.#first, this.#end + 1)));
    } catch (error) {
      batch.delete(undoKey(this.#end));
      this.#refusal = { error };
      return;
    }
    this.#end++;
    this.#batch = new Map();
    this.#undo = [];
    this.#size = 0;
    this.#refusal = undefined;
  }

  #lastTry(): void {
    if (!this.fault) this.#flush();
    if (this.#size === 0) return;
    const cause = this.#refusal?.error;
    this.#fail(
      `The store takes no writes, and no more changes fit in memory: ${show(cause ?? 'it is not open')}.`,
      cause,
    );
  }

  #getAfterRelease(key: string): string | undefined {
    if (!this.disk || this.disk.get(HEAD) === this.#head(this.#first, this.#end)) return this.disk?.get(key);
    throw new TidemarkError(
      'JOB_CLOSED',
      'This job is closed, and a later one has changed its state. Read that one.',
    );
  }

  #fail(problem: string, cause: unknown): TidemarkError {
    const code = codeOf(cause) === 'STORE_DAMAGED' ? 'STORE_DAMAGED' : 'STORE_FAILED';
    const cure = 'Mend the disk, and start the job again from its last checkpoint.';
    return (this.fault ??= new TidemarkError(code, `${problem} ${cure}`, { cause }));
  }

  #head(first: number, end: number): string {
    return `[${FORMAT},${first},${end}]`;
  }
}
