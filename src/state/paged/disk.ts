// All that the paged backend asks of a database. Everything above this file is free of any driver.

/** The new value of each key, or `undefined` to delete it. */
export type Batch = ReadonlyMap<string, string | undefined>;

/** Text by key, for one writer. It may still be read once it is closed. */
export interface Disk {
  get(key: string): string | undefined;
  /** The first few keys from `start` on and before `end`, in order. */
  keys(start: string, end: string, limit: number): string[];
  /** All or nothing. A crash may lose the batches since the last `sync`, but only from some batch on. */
  write(batch: Batch): void;
  sync(): Promise<void>;
  /** Rejects if the data has been taken away. */
  verify(): Promise<void>;
  /** Gives back the space of what has been deleted. */
  compact(): Promise<void>;
  /** Leaves no byte of what has been deleted or overwritten. */
  scrub(): Promise<void>;
  /** Deletes everything, readable or not. */
  clear(): void;
  close(): Promise<void>;
}
