// What a connector gives to capture.ts, which does all that is the same for every database.
import { TidemarkError } from '../../common/errors.js';
import type { LogQueue } from './log-queue.js';
import type { TableChange, TableName } from './transaction.js';

/** How far a database's changes have been read. */
export interface DatabaseOffset {
  /** Tells the database from another that takes its address. */
  server: string;
  /** A place in the log, as the server writes it. `null` until the first snapshot is complete. */
  position: string | null;
  /** A digest of the tables' definitions. `null` while a snapshot is under way. */
  shape: string | null;
  /** Of the last transaction. */
  time: number;
}

export interface Connector {
  /** The public name, for messages. */
  readonly name: string;
  /** Connects, and checks that the log can be read from `position`. Aborting `session` closes all that it opened. */
  open(position: string | null, session: AbortController): Promise<Database>;
  /** Whether an error of the driver's will stay, however often the connection is reopened. */
  isLasting(error: unknown): boolean;
}

export interface Database {
  readonly server: string;
  readonly tables: readonly TableName[];
  /** The tables' definitions, in any form that JSON can hold. When it differs, they are read again. */
  readonly definitions: unknown;
  /** Where the log ends now. */
  end(): Promise<string>;
  /** Puts positions in order. */
  rank(position: string): bigint;
  snapshot(): Promise<Snapshot>;
  /** Starts to fill the queue with what comes after `position`. A failure aborts the session. */
  stream(position: string, queue: LogQueue): Promise<void>;
}

/** It holds every transaction up to `from`, and none past `to`. Replaying those between makes it exact. */
export interface Snapshot {
  readonly from: string;
  readonly to: string;
  readonly time: number;
  readonly pieces: AsyncIterable<TableChange[]>;
}

/** A piece of a snapshot ends at about either. */
export const PIECE = { rows: 2000, bytes: 4 * 2 ** 20 };

export function refusal(where: string, problem: string): TidemarkError {
  return new TidemarkError('SOURCE_REFUSED', `${where}: ${problem}`);
}

export function gap(where: string, problem: string): TidemarkError {
  const cure = 'Changes may be missing, so call job.reset() to start from a new snapshot.';
  return new TidemarkError('SOURCE_GAP', `${where}: ${problem} ${cure}`);
}

/** Calls back once the signal is aborted, at once if it has been. */
export function onAbort(signal: AbortSignal, callback: () => void): void {
  if (signal.aborted) callback();
  else signal.addEventListener('abort', callback, { once: true });
}
