// What `deliver` and its `send` say to each other.

/** A result, with the names that it keeps for good. */
export interface Delivery<T> {
  id: string;
  value: T;
  /** Stands for the state that gave the result. It lasts over restarts, until a reset. */
  sender: string;
  /** Higher for each later result of a sender, with gaps. It needs 53 bits. */
  sequence: number;
}

export interface SendContext {
  signal: AbortSignal;
  /** The page may be gone by the next task, so send at once, by `keepalive` or `sendBeacon`. */
  unloading?: boolean;
}

interface Details {
  cause?: unknown;
  /** The receiver's answer, if there was one. */
  status?: number | undefined;
  /** The same request may succeed later. */
  isTemporary: boolean;
  /** How long the receiver wants to be left alone. */
  retryAfter?: number;
}

/** The failure of a `send` that knows more than that it has failed. */
export class SendError extends Error {
  readonly status: number | undefined;
  readonly isTemporary: boolean;
  readonly retryAfter: number;
  /** The ids of the results that have arrived all the same. */
  delivered = new Set<string>();
  /** The ids of those that it is about. The rest of the batch has not been tried. */
  failed = new Set<string>();

  constructor(message: string, { cause, status, isTemporary, retryAfter = 0 }: Details) {
    super(message, { cause });
    this.status = status;
    this.isTemporary = isTemporary;
    this.retryAfter = retryAfter;
  }
}
