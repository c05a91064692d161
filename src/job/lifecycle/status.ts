import { TidemarkError } from '../../common/errors.js';
import type { Lifecycle, JobPhase } from './lifecycle.js';

export interface OperatorStatus {
  /** How many keys have state, or for a view, rows. 0 until the operator has been subscribed. */
  keys: number;
  /** How many rows and timers it stores. */
  entries: number;
  /** Of its input. `-Infinity` at first. */
  watermark: number;
  late: number;
  /** Events that a `withWatermark` with this id has set aside. */
  invalid: number;
  /** Events of its sources that went by while it was not subscribed. */
  missed: number;
}

export interface SourceStatus {
  /** How many events have been handled, over all restarts. */
  events: number;
  /** Of the last one, for a replayable source. */
  offset: unknown;
  /** The offset that the last checkpoint holds. */
  committed: unknown;
  /** Whether a replayable source has read its backlog. A live source has none. */
  caughtUp: boolean;
  /** Events that `onEventError` has skipped. They count among `events` too. */
  skipped: number;
  /** Of its `withWatermark` or `withProcessingTime`. */
  watermark: number;
  /** Events that its `withWatermark` has set aside. */
  invalid: number;
}

export interface JobStatus {
  phase: JobPhase;
  /** `'degraded'` while there are `errors` but the job goes on, and `'failed'` once one has stopped it. */
  health: 'ok' | 'degraded' | 'failed';
  /** The last one that this job object has written: its wall time and its size. */
  lastCheckpoint: { time: number; bytes: number } | undefined;
  /** What is wrong now. An error leaves the list once the job has recovered from it. */
  errors: readonly unknown[];
  /** By id. Empty unless this tab has the state. */
  operators: Record<string, OperatorStatus>;
  sources: Record<string, SourceStatus>;
}

export type Figures = Pick<JobStatus, 'operators' | 'sources'>;

/** A structured clone of a native error loses its `code`. One of this copy keeps it, and leaves out the `cause`. */
function cloneable({ name, code, message, stack, cause }: TidemarkError): TidemarkError {
  const copy = Object.create(TidemarkError.prototype, { cause: { value: cause } }) as TidemarkError;
  return Object.assign(copy, { name, code, message, stack });
}

/** The status of a job, and who listens to it. */
export class StatusBoard {
  lastCheckpoint: JobStatus['lastCheckpoint'];
  readonly listeners = new Set<(status: JobStatus) => void>();
  readonly #errors = new Map<string, unknown>();
  readonly #lifecycle: Lifecycle;
  readonly #figures: () => Figures;

  constructor(lifecycle: Lifecycle, figures: () => Figures) {
    this.#lifecycle = lifecycle;
    this.#figures = figures;
  }

  read(): JobStatus {
    const { phase } = this.#lifecycle;
    const errors = [...this.#errors.values()];
    const health = phase === 'failed' ? phase : errors.length > 0 ? 'degraded' : 'ok';
    return { phase, health, lastCheckpoint: this.lastCheckpoint, errors, ...this.#figures() };
  }

  /** Posts the error that stands for a topic, or with none takes it down. Returns whether that is news. */
  note(topic: string, error?: unknown): boolean {
    if (error === undefined) return this.#errors.delete(topic);
    this.#errors.set(topic, error instanceof TidemarkError ? cloneable(error) : error);
    return true;
  }

  /** The same, and tells the listeners. */
  post(topic: string, error?: unknown): void {
    if (this.note(topic, error)) this.announce();
  }

  /** The same, for an error that no subscriber gets. Without listeners, the console hears of each new problem. */
  report(topic: string, error?: unknown): void {
    const isUnheard = error instanceof Error && !this.#errors.has(topic) && this.listeners.size === 0;
    if (isUnheard) console.warn(`Tidemark: ${error.message}`);
    this.post(topic, error);
  }

  clear(topics: RegExp): void {
    for (const topic of this.#errors.keys()) if (topics.test(topic)) this.#errors.delete(topic);
  }

  /** Listeners are called in a microtask, so that what they do never lands in the middle of a change. */
  announce(): void {
    if (this.listeners.size === 0) return;
    const status = this.read();
    for (const listener of this.listeners) void Promise.resolve(status).then(listener);
  }
}
