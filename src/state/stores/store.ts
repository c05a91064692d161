import { errorOf, show, type TidemarkError, VERBOSE } from '../../common/errors.js';

/**
 * Where jobs keep their checkpoints. A store holds opaque text by name; names may be any string.
 * Creating one must touch no storage. `storeContract` in `tidemark/testing` checks an implementation.
 */
export interface Store {
  /** Says where the data is. Stores with the same data must give the same location. */
  readonly location: string;
  /** Set if the other tabs of a browser reach the same data, so that jobs must coordinate with them. */
  readonly spansTabs?: boolean;
  /**
   * Opens a log, and changes nothing. May reject with `STORE_LOCKED` while another has it open.
   * `onLost` is for news that comes between calls, such as that the data has been deleted.
   * A store with a lease may wait for that instead of rejecting, until `signal` is aborted.
   */
  open(name: string, onLost?: (reason: unknown) => void, signal?: AbortSignal): Promise<StoredLog>;
  /** The inbox of that name. It needs no open log, and many may write to it. */
  inbox(name: string): StoredInbox;
}

/**
 * A list of chunks: lines of text, without line breaks. A write resolves only once it is durable.
 * It rejects with `STALE_WRITER`, and changes nothing, if another has written since this one last read or wrote.
 */
export interface StoredLog {
  /** Called once, before any write. */
  read(): Promise<string[]>;
  /** A crash may keep some leading chunks, each whole. With no chunks it only shuts out earlier writers. */
  append(chunks: readonly string[]): Promise<void>;
  /** All or nothing. It must work after a failed write, and after the data has been deleted from outside. */
  replace(chunks: readonly string[]): Promise<void>;
  /** Writes nothing, and rejects if the data is no longer as this log last read or wrote it. */
  verify?(): Promise<void>;
  close(): Promise<void>;
}

/** Small records of live events that no checkpoint has yet. Ids are short, and made of `0-9`, `a-z` and `-`. */
export interface StoredInbox {
  /** With `unloading`, the page may be gone by the next task, so only what is begun at once will last. */
  put(records: ReadonlyMap<string, string>, unloading: boolean): Promise<void>;
  read(): Promise<Map<string, string>>;
  delete(ids: readonly string[]): Promise<void>;
}

export function staleWriter(location: string, name: string): TidemarkError {
  const problem =
    VERBOSE && 'was written by another tab or process, so this checkpoint is refused. Give it one writer.';
  return errorOf(
    'STALE_WRITER',
    VERBOSE && `The job ${show(name)} in ${location} ${problem}`,
    location,
    name,
  );
}
