import { errorOf, type TidemarkError, VERBOSE } from '../../common/errors.js';
import type { Engine } from '../../core/runtime/engine.js';
import type { Operator, Restarts } from '../../core/runtime/job-link.js';
import type { Mailbox } from '../../core/runtime/mailbox.js';
import type { State } from '../../state/backend.js';
import type { StatusBoard } from '../lifecycle/status.js';
import type { Settings } from '../options.js';
import type { Reading } from '../source/reading.js';
import type { Source } from '../source/source.js';
import { hasChanged, identityCell, recordOwner, recordPositions, storedIdentity } from './compatibility.js';
import { namespaceOf, positionOf, sourceNamespace } from './namespaces.js';
import { Fanout } from './share.js';
import { Tape } from './tape.js';

/** Gives stored state to operators that have changed, by migrating or resetting it, or refuses them. */
export interface Upgrades {
  /** Returns whether all of them have their state. `areFirst` if no operator has been open on it yet. */
  admit(waiting: readonly [string, Operator][], areFirst: boolean): boolean;
  /** The same for one that has left, and so hears of no refusal. */
  readmit(namespace: string, operator: Operator): boolean;
}

/** The sources and operators that are subscribed to a job. They run while the job has state to give them. */
export class Topology implements Restarts {
  readonly sources = new Map<string, Source<never>>();
  /** The latest of each replayable source, by id. */
  readonly readings = new Map<string, Reading>();
  /** By namespace. */
  readonly operators = new Map<string, Operator>();
  /** The last operator of each namespace that has left, kept so that its values can still be read. */
  readonly retired = new Map<string, Operator>();
  /** The namespaces of all that have ever been subscribed. */
  readonly known = new Set<string>();
  declare readonly tape: Tape;
  pauses = 0;
  /** Whether a new version of the job has been refused its state. Nothing is written then, so that the old one can go on. */
  isRefused = false;
  /** Whether a replayable source should rest. The first to ask works it out from those that are `running`. */
  mustWait: ((sourceId: string) => boolean) | undefined;
  readonly running = new Set<Operator>();
  /** The namespaces of the operators that have been open on the present state. */
  readonly #opened = new Set<string>();
  readonly #restartTasks = new Set<() => void>();
  /** How many events each source had given when it last left. */
  readonly #endedAt = new Map<string, number>();
  readonly #settings: Settings;
  readonly #status: StatusBoard;
  #state: State | undefined;

  constructor(settings: Settings, status: StatusBoard, mailbox: Mailbox) {
    this.#settings = settings;
    this.#status = status;
    this.tape = new Tape(mailbox, () => this.outputs());
  }

  /** Throws if the operator cannot join. Returns the way to leave. `onChange` hears of both. */
  addOperator(operator: Operator, onChange: (namespace: string) => void): () => void {
    const namespace = namespaceOf(operator);
    if (namespace === undefined) {
      const message =
        VERBOSE && `${operator.label}: in a job it needs an id to store its state under. Pass { id: '…' }.`;
      throw errorOf('MISSING_ID', message, operator.label);
    }
    if (this.operators.has(namespace)) throw duplicate(operator.label);
    this.operators.set(namespace, operator);
    this.known.add(namespace);
    onChange(namespace);
    return () => {
      if (operator.engine) this.retired.set(namespace, operator);
      this.#stop(operator);
      this.operators.delete(namespace);
      onChange(namespace);
    };
  }

  addSource(source: Source<never>): () => void {
    if (this.sources.has(source.id)) throw duplicate(source.label);
    this.sources.set(source.id, source);
    this.known.add(sourceNamespace(source.id));
    return () => {
      if (this.#state) this.#endedAt.set(source.id, this.eventsOf(source.id));
      source.pause();
      this.sources.delete(source.id);
    };
  }

  /** That of the subscribed operator, or else of the last one to have left. */
  engineOf(namespace: string): Engine<never> | undefined {
    return this.operators.get(namespace)?.engine ?? this.retired.get(namespace)?.engine;
  }

  /** Of each source and operator, by namespace. */
  outputs(): Map<string, Fanout<unknown>> {
    const sources = [...this.sources].map(([id, source]) => [sourceNamespace(id), source] as const);
    return new Map(
      [...sources, ...this.operators].flatMap(([namespace, { out }]) =>
        out instanceof Fanout ? [[namespace, out]] : [],
      ),
    );
  }

  /** Whether `start` needs `upgrades` for this state. */
  hasChanged(state: State): boolean {
    return [...new Map([...this.retired, ...this.operators])].some(
      ([namespace, operator]) =>
        !this.running.has(operator) && hasChanged(operator, state, namespace, this.#settings.version),
    );
  }

  /** Starts whatever is not running yet. Call it in a turn, and again in the next if it returns `false`. */
  start(state: State, upgrades: Upgrades | undefined): boolean {
    if (this.tape.isDue) return false;
    if (state !== this.#state) this.#restart(state, upgrades);
    const waiting = [...this.operators].filter(([, operator]) => !this.running.has(operator));
    // The rest of a refused pipeline leaves after this turn, and must not have touched its state.
    if (state !== this.#state || upgrades?.admit(waiting, this.#opened.size === 0) === false) return false;
    for (const [namespace, operator] of waiting)
      recordOwner(operator, state, namespace, this.#settings.version);
    const newcomers = waiting.filter(([namespace]) => !this.#opened.has(namespace));
    const playsTape = newcomers.length > 0 && this.tape.count() > 0;
    for (const [namespace, operator] of playsTape ? newcomers : waiting) {
      // An earlier operator may have failed the job.
      if (state !== this.#state) return true;
      this.#opened.add(namespace);
      this.#status.post(`refused ${namespace}`);
      operator.open(state.of(namespace));
      this.running.add(operator);
      if (playsTape) this.#creditTape(state, namespace, operator);
    }
    if (playsTape) {
      this.tape.play(newcomers.flatMap(([, { lineage }]) => lineage.parents ?? []));
      return false;
    }
    this.mustWait = undefined;
    if (this.sources.size > 0) this.isRefused = false;
    for (const output of this.outputs().values()) output.newcomers = [];
    if (state === this.#state) for (const source of this.sources.values()) source.resume(state);
    return true;
  }

  /** Stops everything, and leaves it subscribed. */
  pause(): void {
    this.pauses++;
    for (const operator of this.running) this.#stop(operator);
    for (const source of this.sources.values()) source.pause();
    this.#state = undefined;
    this.#opened.clear();
    this.tape.clear();
  }

  /** Has the unions forget their inputs' time, as after a pause. Every operator must then announce its own. */
  resetTime(): void {
    this.pauses++;
    for (const task of this.#restartTasks) task();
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
    for (const { context, engine } of this.running)
      if (engine?.publish) context?.guard(() => engine.publish?.(isLast));
  }

  recordPositions(): void {
    for (const operator of this.running) this.#record(operator);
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

  /** Opens the operators that have left for a moment, so that their values can be read from this state. */
  #restart(state: State, upgrades: Upgrades | undefined): void {
    this.#state = state;
    for (const task of this.#restartTasks) task();
    for (const [namespace, operator] of this.retired) {
      operator.engine = undefined;
      // State that has been reset stays free for whatever operator comes next.
      if (this.operators.has(namespace) || !storedIdentity(state, namespace)?.kind) continue;
      if (upgrades?.readmit(namespace, operator) === false) continue;
      recordOwner(operator, state, namespace, this.#settings.version);
      operator.open(state.of(namespace));
      operator.close();
    }
  }

  /** What an operator gets from the tape, it has not missed. */
  #creditTape(state: State, namespace: string, { lineage }: Operator): void {
    const { value: identity } = identityCell(state.of(namespace));
    for (const { id } of lineage.origins)
      identity.missed = Math.max(0, identity.missed - this.tape.count(sourceNamespace(id)));
  }

  #stop(operator: Operator): void {
    if (!this.running.delete(operator)) return;
    this.#record(operator);
    operator.close();
    this.mustWait = undefined;
  }

  #record({ context, lineage }: Operator): void {
    if (this.#state && context) recordPositions(this.#state, context.state, lineage.origins);
  }
}

function duplicate(label: string): TidemarkError {
  const message =
    VERBOSE &&
    `${label}: another that is subscribed stores its state under the same id. ` +
      'Give this one its own id, or build it once and subscribe to that as often as you like.';
  return errorOf('DUPLICATE_ID', message, label);
}
