import { createHash } from 'node:crypto';
import type { Batch, Disk } from '../../../state/paged/disk.js';
import { UndoLog } from '../../../state/paged/undo-log.js';

/** In characters. The key of a Kafka record must be the very key on the disk, so no disk may need to shorten it. */
const MAX_KEY = 400;

const shortened = (key: string): string =>
  key.length > MAX_KEY ? `${key.slice(0, 32)}#${createHash('sha256').update(key).digest('base64')}` : key;

/** The undo log's own records, which concern only this copy. */
const isLocal = (key: string): boolean => key === 'head' || key.startsWith('undo ');

/** Begins the key of a list of keys which have been deleted here, and not yet in Kafka. */
const UNSENT = 'unsent ';

/** What has been written between two checkpoints. */
export interface Changes {
  readonly batch: Batch;
  /** To be deleted from the local disk once Kafka has the batch. */
  readonly receipts: readonly string[];
}

/** A local disk that notes what is written to it, for the changelog. */
export class LoggedDisk implements Disk {
  /** About how many characters have been written since the last `take`. */
  bytes = 0;
  /** Set once a write has failed. The changes may then be incomplete. */
  failure: { error: unknown } | undefined;
  readonly #local: Disk;
  #batch = new Map<string, string | undefined>();
  #receipts: string[] = [];
  #serial = 0;

  constructor(local: Disk) {
    this.#local = local;
  }

  /** Takes the disk back to its last checkpoint, which Kafka has too. */
  recover(where: string): void {
    new UndoLog({ batch: 1, backlog: 0 }).recover(this, where);
    this.take();
    this.#receipts = this.#local.keys(UNSENT, `${UNSENT}~`, 1_000_000);
    for (const receipt of this.#receipts) {
      this.#serial = Math.max(this.#serial, Number(receipt.slice(UNSENT.length)) + 1);
      for (const key of JSON.parse(this.#local.get(receipt) as string) as string[])
        this.#batch.set(key, undefined);
    }
  }

  take(): Changes {
    const changes = { batch: this.#batch, receipts: this.#receipts };
    [this.#batch, this.#receipts, this.bytes] = [new Map(), [], 0];
    return changes;
  }

  get(key: string): string | undefined {
    return this.#local.get(shortened(key));
  }

  keys(start: string, end: string, limit: number): string[] {
    return this.#local.keys(start, end, limit);
  }

  write(batch: Batch): void {
    const written = new Map<string, string | undefined>();
    for (const [fullKey, value] of batch) {
      const key = shortened(fullKey);
      written.set(key, value);
      if (isLocal(key)) continue;
      this.#batch.set(key, value);
      this.bytes += key.length + (value?.length ?? 0);
    }
    // The sweep of a dropped table goes past the undo log. After a restart it would not find these keys again.
    if (!batch.has('head')) {
      const receipt = `${UNSENT}${this.#serial++}`;
      written.set(receipt, JSON.stringify([...written.keys()]));
      this.#receipts.push(receipt);
    }
    try {
      this.#local.write(written);
    } catch (error) {
      this.failure = { error };
      throw error;
    }
  }

  sync(): Promise<void> {
    return this.#local.sync();
  }

  verify(): Promise<void> {
    return this.#local.verify();
  }

  compact(): Promise<void> {
    return this.#local.compact();
  }

  scrub(): Promise<void> {
    return this.#local.scrub();
  }

  /** Kafka would keep what this deleted. A job asks for it only when it starts without restoring. */
  clear(): void {
    throw new Error("A task's state cannot be replaced as a whole");
  }

  /** The local disk is closed by whoever has opened it. */
  async close(): Promise<void> {}
}
