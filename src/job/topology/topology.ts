import { TidemarkError } from '../../common/errors.js';
import type { Engine } from '../../core/runtime/engine.js';
import type { Operator, Restarts } from '../../core/runtime/job-link.js';
import type { State } from '../../state/backend.js';
import type { StatusBoard } from '../lifecycle/status.js';
import type { Settings } from '../options.js';
import type { Reading } from '../source/reading.js';
import type { Source } from '../source/source.js';
import { pacing } from './pacing.js';
import { checkCompatibility, recordPositions, storedIdentity, takeOver } from './compatibility.js';
import { namespaceOf, positionOf } from './namespaces.js';

/** The sources and operators that are subscribed to a job. They run while the job has state to give them. */
export class Topology implements Restarts {
  readonly sources = new Map<string, Source<never>>();
  /** The latest of each replayable source, by id. */
  readonly readings = new Map<string, Reading>();
  /** By namespace. */
  readonly operators = new Map<string, Operator>();
  /** The last operator of each namespace that has left, kept so that its values can still be read. */
  readonly retired = new Map<string, Operator>();
  pauses = 0;
  /** Whether a replayable source should rest. */
  mustWait = pacing([], this.readings);
  readonly #running = new Set<Operator>();
  readonly #restartTasks = new Set<() => void>();
  /** How many events each source had given when it last left. */
  readonly #endedAt = new Map<string, number>();
  readonly #settings: Settings;
  readonly #status: StatusBoard;
  #state: State | undefined;

  constructor(settings: Settings, status: StatusBoard) {
    this.#settings = settings;
    this.#status = status;
  }

  /** Throws if the operator cannot join. Returns the way to leave. */
  addOperator(operator: Operator): () => void {
    const namespace = namespaceOf(operator);
    if (namespace === undefined) {
      throw new TidemarkError(
        'MISSING_ID',
        `${operator.label}: in a job it needs an id to store its state under. Pass { id: '…' }.`,
      );
    }
    if (this.operators.has(namespace)) throw duplicate(operator.label);
    this.operators.set(namespace, operator);
    return () => {
      if (operator.engine) this.retired.set(namespace, operator);
      this.#stop(operator);
      this.operators.delete(namespace);
    };
  }

  addSource(source: Source<never>): () => void {
    if (this.sources.has(source.id)) throw duplicate(source.label);
    this.sources.set(source.id, source);
    return () => {
      if (this.#state) this.#endedAt.set(source.id, this.eventsOf(source.id));
      source.pause();
      this.sources.delete(source.id);
    };
  }

  /** The subscribed operators that feed this one, each before its children. */
  upstreamOf({ lineage }: Pick<Operator, 'lineage'>): Operator[] {
    const parents = (lineage.parents ?? []).flatMap((namespace) => this.operators.get(namespace) ?? []);
    return [...new Set(parents.flatMap((parent) => [...this.upstreamOf(parent), parent]))];
  }

  /** That of the subscribed operator, or else of the last one to have left. */
  engineOf(namespace: string): Engine<never> | undefined {
    return this.operators.get(namespace)?.engine ?? this.retired.get(namespace)?.engine;
  }

  /** Starts whatever is not running yet. Call it in a turn. */
  start(state: State): void {
    if (state !== this.#state) {
      this.#state = state;
      for (const task of this.#restartTasks) task();
      for (const [namespace, operator] of this.retired) {
        operator.engine = undefined;
        // State that has been reset stays free for whatever operator comes next.
        if (!this.operators.has(namespace) && storedIdentity(state, namespace)?.kind)
          this.#tryOpen(operator, state, namespace);
        operator.close();
      }
    }
    for (const [namespace, operator] of this.operators) {
      if (!this.#running.has(operator) && this.#tryOpen(operator, state, namespace))
        this.#running.add(operator);
    }
    this.#pace();
    if (state === this.#state) for (const source of this.sources.values()) source.resume(state);
  }

  /** Stops everything, and leaves it subscribed. */
  pause(): void {
    this.pauses++;
    for (const operator of this.#running) this.#stop(operator);
    for (const source of this.sources.values()) source.pause();
    this.#state = undefined;
  }

  stopReading(): void {
    for (const source of this.sources.values()) source.stopReading();
  }

  /** Completes every subscriber, or gives each the error. Call it in a turn, after `pause`. */
  finish(failure?: { error: unknown }): void {
    for (const operator of this.operators.values()) {
      if (failure) operator.abort(failure.error);
      else operator.finish(false);
    }
    for (const source of this.sources.values()) source.finish(failure);
  }

  /** Has the views emit what they are holding back. */
  publish(isLast: boolean): void {
    for (const { context, engine } of this.#running) context?.guard(() => engine?.publish?.(isLast));
  }

  recordPositions(): void {
    for (const operator of this.#running) this.#record(operator);
  }

  /** How many events a source has given. */
  eventsOf(id: string): number {
    return this.#state ? positionOf(this.#state, id).events : 0;
  }

  onRestart(task: () => void): () => void {
    this.#restartTasks.add(task);
    return () => this.#restartTasks.delete(task);
  }

  isRewound(id: string): boolean {
    return this.#endedAt.has(id) && this.#endedAt.get(id) !== this.eventsOf(id);
  }

  /** For each operator that works in the background, a way to tell whether it still has any of its present work. */
  pending(): (() => boolean)[] {
    return [...this.#running].flatMap(({ context, engine }) => {
      const isPending = engine?.pending?.();
      return isPending ? () => !context?.closed && isPending() : [];
    });
  }

  #tryOpen(operator: Operator, state: State, namespace: string): boolean {
    // An earlier operator may have failed the job.
    if (state !== this.#state) return false;
    try {
      checkCompatibility(operator, state, namespace, this.#settings);
    } catch (error) {
      if (this.operators.has(namespace)) this.#status.post(`refused ${namespace}`, error);
      operator.abort(error);
      return false;
    }
    try {
      takeOver(operator, state, namespace, this.#settings);
    } catch (error) {
      operator.lineage.job?.fail(error);
      return false;
    }
    this.#status.post(`refused ${namespace}`);
    operator.open(state.of(namespace));
    return true;
  }

  #stop(operator: Operator): void {
    if (!this.#running.delete(operator)) return;
    this.#record(operator);
    operator.close();
    this.#pace();
  }

  #record({ context, lineage }: Operator): void {
    if (this.#state && context) recordPositions(this.#state, context.state, lineage.origins);
  }

  #pace(): void {
    this.mustWait = pacing([...this.#running], this.readings);
  }
}

function duplicate(label: string): TidemarkError {
  const cure = 'Give this one its own id, or build it once and subscribe to that as often as you like.';
  return new TidemarkError(
    'DUPLICATE_ID',
    `${label}: another that is subscribed stores its state under the same id. ${cure}`,
  );
}
