// What the author of a replayable source writes, and what they are given.
import type { Observable } from 'rxjs';

/** An event of a replayable source. Its offset is plain data from which the source can go on after it. */
export interface Replayed<T, Offset = number> {
  value: T;
  offset: Offset;
}

/** For one reading of a source. What it is told takes effect after the events that were given before. */
export interface ReplayContext<Offset = number> {
  /** Aborted when the job stops reading. An error that follows is ignored. */
  readonly signal: AbortSignal;
  /**
   * Calls back with each new offset that a checkpoint has made durable, so that it can be acknowledged upstream.
   * The last checkpoint of `job.close()` comes after the abort, and a promise that is returned then is awaited.
   */
  onCommit(this: void, listener: (offset: Offset) => unknown): void;
  /**
   * Says whether there is more to read right now, however long that takes. The first `false` means that the source
   * has caught up. One that never says has caught up once it ends, or has nothing to give for half a second.
   */
  setBacklog(this: void, isBehind: boolean): void;
  /** Moves the offset on without an event. */
  setOffset(this: void, offset: Offset): void;
  /** Shows on the job's status a problem that the source is trying to overcome. With none, takes it down. */
  setError(this: void, error?: unknown): void;
}

/** Gives a source's events from just past `after`, which is `undefined` at first. */
export type Replay<T, Offset> = (
  after: NoInfer<Offset> | undefined,
  context: ReplayContext<NoInfer<Offset>>,
) => Observable<Replayed<T, Offset>> | Iterable<Replayed<T, Offset>> | AsyncIterable<Replayed<T, Offset>>;
