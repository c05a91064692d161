// How a job's state is restored and made durable. With backend.ts, it is all that a job knows of a state backend.
import type { State } from '../backend.js';
import type { Codec } from './codec.js';

/** The changes since the last checkpoint, as of one moment between two turns. */
export interface Checkpoint {
  readonly bytes: number;
  /** All or nothing. If it fails or is never called, the next checkpoint has these changes too. */
  commit(): Promise<void>;
}

/** One writer's hold on the stored state of a job. No turn may run while `cut` or `export` is under way. */
export interface Checkpoints {
  /** Empty until `restore`. It works in memory while the store is not open. */
  readonly state: State;
  readonly isOpen: boolean;
  /**
   * Changes nothing. Resolves to whether there is a checkpoint. `onLost` hears that the data may be gone.
   * With a signal it may wait for another writer to let go, until that aborts.
   */
  open(onLost?: (reason: unknown) => void, signal?: AbortSignal): Promise<boolean>;
  /** Makes `state` that of the last checkpoint. `where` names the data in an error. */
  restore(where: string): Promise<void>;
  /** Shuts out earlier writers. */
  fence(): Promise<void>;
  /** Rejects if the last checkpoint is no longer in the store. */
  verify(): Promise<void>;
  /** Does what it can of the next `cut` ahead of it. Turns may run between its steps. */
  prepare?(): Generator<unknown>;
  /** Gives `undefined` if there is nothing to write. */
  cut(): Generator<unknown, Checkpoint | undefined>;
  /** Has the next checkpoint replace all that is stored, so that no trace is left of what has been deleted. */
  invalidate(): void;
  /** All the state as lines of text, in the one format that every backend reads. */
  export(): Generator<string>;
  /** Reads such lines into a state that stands apart from this one. */
  stage(where: string, lines: readonly string[]): Promise<State>;
  /** The same for more lines than memory holds. `install` moves the namespaces that are left there into `state`. */
  stageStream?(where: string, lines: AsyncIterable<string>): Promise<{ state: State; install(): void }>;
  /** Gives a backend with a cache the moments between turns, at which no operator is using a row. */
  attach?(turns: { between(chore: () => void): void }): void;
  close(): Promise<void>;
}

/** What a store has besides, if it keeps the state itself in place of a log of the heap's. */
export interface Backend {
  checkpointsOf?(name: string, codec: Codec): Checkpoints;
}
