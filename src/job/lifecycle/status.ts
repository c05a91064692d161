import type { Progress } from '../../core/runtime/context.js';
import { CELLS, type State } from '../../state/backend.js';
import { storedIdentity } from '../topology/compatibility.js';
import { idIn, operatorOwner, type Position, sourceOwner, timeOwner } from '../topology/namespaces.js';
import type { Topology } from '../topology/topology.js';

/**
 * - `idle`: nothing has started it yet.
 * - `restoring`: live events wait.
 * - `running`
 * - `following`: another tab owns the shared job.
 * - `suspended`: the page is frozen or in the back/forward cache.
 * - `closed` and `failed`: it has stopped.
 */
export type JobPhase = 'idle' | 'restoring' | 'running' | 'following' | 'suspended' | 'closed' | 'failed';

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
  /** Of its `withWatermark` or `withProcessingTime`. */
  watermark: number;
  /** Events that its `withWatermark` has set aside. */
  invalid: number;
}

export interface JobStatus {
  phase: JobPhase;
  /** The last one that this job object has written: its wall time and its size. */
  lastCheckpoint: { time: number; bytes: number } | undefined;
  /** What is wrong now. An error leaves the list once the job has recovered from it. */
  errors: readonly unknown[];
  /** By id. Empty unless this tab owns the state. */
  operators: Record<string, OperatorStatus>;
  sources: Record<string, SourceStatus>;
}

/** Reads the figures without creating anything, which would be a change to checkpoint. */
export function figuresOf(
  state: State | undefined,
  topology: Topology,
): Pick<JobStatus, 'operators' | 'sources'> {
  if (!state) return { operators: {}, sources: {} };
  const cell = <V>(owner: string, name: string): Partial<V> =>
    state.of(owner).table<string, V>(CELLS).get(name) ?? {};
  const each = <V>(
    kind: (id: string) => string,
    describe: (id: string, owner: string) => V,
  ): Record<string, V> =>
    Object.fromEntries(
      state.namespaces().flatMap((owner) => {
        const id = idIn(owner, kind);
        return id === undefined ? [] : [[id, describe(id, owner)]];
      }),
    );
  return {
    operators: each(operatorOwner, (_, owner) => {
      const { watermark = -Infinity, late = 0, invalid = 0 } = cell<Progress>(owner, 'progress');
      const keys = (topology.hosts.get(owner) ?? topology.retired.get(owner))?.engine?.countKeys?.() ?? 0;
      const missed = storedIdentity(state.of(owner))?.missed ?? 0;
      return { keys, entries: state.of(owner).countRows(), watermark, late, invalid, missed };
    }),
    sources: each(sourceOwner, (id, owner) => {
      const { events = 0, offset } = cell<Position>(owner, 'position');
      const { watermark = -Infinity, invalid = 0 } = cell<Progress>(timeOwner(id), 'progress');
      return { events, offset, watermark, invalid };
    }),
  };
}

/** The status of a job, and who listens to it. */
export class StatusBoard {
  phase: JobPhase = 'idle';
  lastCheckpoint: JobStatus['lastCheckpoint'];
  readonly listeners = new Set<(status: JobStatus) => void>();
  readonly #errors = new Map<string, unknown>();
  readonly #figures: () => Pick<JobStatus, 'operators' | 'sources'>;

  constructor(figures: () => Pick<JobStatus, 'operators' | 'sources'>) {
    this.#figures = figures;
  }

  read(): JobStatus {
    const { phase, lastCheckpoint } = this;
    return { phase, lastCheckpoint, errors: [...this.#errors.values()], ...this.#figures() };
  }

  setPhase(phase: JobPhase): void {
    if (phase === this.phase) return;
    this.phase = phase;
    this.announce();
  }

  /** Posts the error that stands for a topic, or with none takes it down. Returns whether that is news. */
  note(topic: string, error?: unknown): boolean {
    if (error === undefined) return this.#errors.delete(topic);
    this.#errors.set(topic, error);
    return true;
  }

  /** The same, and tells the listeners. With none, the console hears of each new problem. */
  report(topic: string, error?: unknown): void {
    const isUnheard = error instanceof Error && !this.#errors.has(topic) && this.listeners.size === 0;
    if (isUnheard) console.warn(`Tidemark: ${error.message}`);
    if (this.note(topic, error)) this.announce();
  }

  /** Listeners are called in a microtask, so that what they do never lands in the middle of a change. */
  announce(): void {
    if (this.listeners.size === 0) return;
    const status = this.read();
    for (const listener of this.listeners) void Promise.resolve(status).then(listener);
  }
}
