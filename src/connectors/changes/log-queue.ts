import { Queue } from '../../common/queue.js';
import type { TableChange } from './transaction.js';

/** A transaction, or with no changes a place that the log has reached. */
export interface Entry {
  position: string;
  time: number;
  changes: TableChange[];
  bytes: number;
  /** From here on the log alone cannot keep the tables right, and they must be read again. */
  isStale: boolean;
}

/** A transaction is held in memory until its commit. */
const LIMIT = { changes: 2_000_000, bytes: 512 * 2 ** 20 };
/** How much of the log may wait for the job before the socket is paused. */
const READ_AHEAD_BYTES = 2 ** 20;
/** Both servers are asked for a heartbeat each second. */
const SILENT_SECONDS = 60;

/** Gathers what a driver pushes into whole transactions, which the job pulls. */
export class LogQueue {
  /** The driver's connection. */
  socket: { pause(): unknown; resume(): unknown } | undefined;
  readonly #where: string;
  readonly #entries = new Queue<Entry>();
  #waitingBytes = 0;
  #isPaused = false;
  #silentSeconds = 0;
  #wake: (() => void) | undefined;
  /** Of the open transaction. `undefined` once it has been given up. */
  #changes: TableChange[] | undefined = [];
  #bytes = 0;
  #isStale = false;

  constructor(where: string, session: AbortController) {
    this.#where = where;
    session.signal.throwIfAborted();
    // Counting ticks, a turn that blocks the thread for long is not taken for a dead server.
    const watchdog = setInterval(() => {
      if (!this.#isPaused && ++this.#silentSeconds >= SILENT_SECONDS)
        session.abort(new Error(`the server has been silent for ${SILENT_SECONDS} s`));
    }, 1000);
    session.signal.addEventListener('abort', () => {
      clearInterval(watchdog);
      this.#wake?.();
    });
  }

  get hasOpenChanges(): boolean {
    return this.#changes?.length !== 0;
  }

  /** Notes any sign of life, with its size if it is about a followed table. */
  heard(bytes: number): void {
    this.#silentSeconds = 0;
    this.#bytes += bytes;
  }

  add(change: TableChange): void {
    if (!this.#changes) return;
    if (this.#changes.push(change) > LIMIT.changes || this.#bytes > LIMIT.bytes)
      this.giveUp(`has over ${LIMIT.changes} changes or ${LIMIT.bytes / 2 ** 20} MB`);
  }

  /** Asks for a new snapshot at the next commit. */
  markStale(): void {
    this.#isStale = true;
  }

  /** Leaves the open transaction out, for a snapshot to make up for. */
  giveUp(reason: string): void {
    if (!this.#changes) return;
    console.warn(
      `Tidemark: ${this.#where}: a transaction ${reason}, so the tables are read again in its place.`,
    );
    this.#changes = undefined;
    this.#isStale = true;
  }

  rollBack(): void {
    this.#changes = [];
  }

  /** Ends the open transaction, which may be empty. */
  commit(position: string, time: number): void {
    const bytes = this.#bytes + position.length;
    this.#entries.push({ position, time, changes: this.#changes ?? [], bytes, isStale: this.#isStale });
    this.#changes = [];
    this.#bytes = 0;
    this.#isStale = false;
    if ((this.#waitingBytes += bytes) > READ_AHEAD_BYTES && !this.#isPaused) {
      this.#isPaused = true;
      this.socket?.pause();
    }
    this.#wake?.();
    this.#wake = undefined;
  }

  peek(): Entry | undefined {
    return this.#entries.peek();
  }

  shift(): void {
    this.#waitingBytes -= this.#entries.shift()?.bytes ?? 0;
  }

  /** For when it is empty. Resolves at the next entry, or at the end of the session. */
  wait(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
      if (!this.#isPaused) return;
      this.#isPaused = false;
      this.socket?.resume();
    });
  }
}
