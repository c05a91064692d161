import { show, TidemarkError } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import type { Restarts } from '../../core/runtime/job-link.js';
import type { State } from '../../state/backend.js';
import type { Settings } from '../options.js';
import type { Source } from '../source/source.js';
import { checkClaim, claim, recordPositions, storedIdentity } from './compatibility.js';
import { type AnyHost, operatorOwner, ownerOf, positionOf } from './namespaces.js';

/** The sources and operators that are subscribed to a job. They run while the job has state to give them. */
export class Topology implements Restarts {
  readonly sources = new Map<string, Source<never>>();
  /** By owner. */
  readonly hosts = new Map<string, AnyHost>();
  /** The last host of each owner that has left, kept so that its values can still be read. */
  readonly retired = new Map<string, AnyHost>();
  pauses = 0;
  readonly #running = new Set<AnyHost>();
  readonly #restartTasks = new Set<() => void>();
  /** How many events each source had given when it last left. */
  readonly #endedAt = new Map<string, number>();
  readonly #settings: Settings;
  #busyChecks: (() => boolean)[] = [];
  #state: State | undefined;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** Throws if the host cannot join. Returns the way to leave. */
  addHost(host: AnyHost): () => void {
    const owner = ownerOf(host);
    if (owner === undefined) {
      throw new TidemarkError(
        'MISSING_ID',
        `${host.label}: in a job it needs an id to store its state under. Pass { id: '…' }.`,
      );
    }
    if (this.hosts.has(owner)) throw duplicate(host.label);
    this.hosts.set(owner, host);
    return () => {
      if (host.engine) this.retired.set(owner, host);
      this.#stop(host);
      this.hosts.delete(owner);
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

  /** Starts whatever is not running yet. Call it in a turn. */
  start(state: State): void {
    if (state !== this.#state) {
      this.#state = state;
      for (const task of this.#restartTasks) task();
      for (const [owner, host] of this.retired) {
        host.engine = undefined;
        // State that has been reset stays free for whatever operator comes next.
        if (!this.hosts.has(owner) && storedIdentity(state.of(owner))?.kind)
          this.#tryOpen(host, state, owner);
        host.close();
      }
    }
    for (const [owner, host] of this.hosts) {
      if (!this.#running.has(host) && this.#tryOpen(host, state, owner)) this.#running.add(host);
    }
    this.#listBusyChecks();
    if (state === this.#state) for (const source of this.sources.values()) source.resume(state);
  }

  /** Stops everything, and leaves it subscribed. */
  pause(): void {
    this.pauses++;
    for (const host of this.#running) this.#stop(host);
    for (const source of this.sources.values()) source.pause();
    this.#state = undefined;
  }

  /** Completes every subscriber, or gives each the error. Call it in a turn, after `pause`. */
  finish(failure?: { error: unknown }): void {
    for (const host of this.hosts.values()) {
      if (failure) host.abort(failure.error);
      else host.finish(false);
    }
    for (const source of this.sources.values()) source.finish(failure);
  }

  /** Has the views emit what they are holding back. */
  publish(isLast: boolean): void {
    for (const { context, engine } of this.#running) context?.guard(() => engine?.publish?.(isLast));
  }

  recordPositions(): void {
    for (const host of this.#running) this.#record(host);
  }

  /** How many events a source has given. */
  eventsOf(id: string): number {
    return this.#state ? positionOf(this.#state, id).value.events : 0;
  }

  onRestart(task: () => void): () => void {
    this.#restartTasks.add(task);
    return () => this.#restartTasks.delete(task);
  }

  isRewound(id: string): boolean {
    return this.#endedAt.has(id) && this.#endedAt.get(id) !== this.eventsOf(id);
  }

  isBusy(): boolean {
    return this.#busyChecks.some((isBusy) => isBusy());
  }

  /** For each operator that works in the background, a way to tell whether it still has any of its present work. */
  pending(): (() => boolean)[] {
    return [...this.#running].flatMap(({ context, engine }) => {
      const isPending = engine?.pending?.();
      return isPending ? () => !context?.closed && isPending() : [];
    });
  }

  get(id: string, key: Key): unknown {
    const owner = operatorOwner(id);
    const host = this.hosts.get(owner);
    const { engine } = (host?.engine ? host : this.retired.get(owner)) ?? {};
    if (engine?.get) return engine.get(key);
    if (!engine && !host && this.retired.has(owner)) return undefined;
    if (!engine && host) {
      throw new TidemarkError(
        'NOT_READY',
        `job.get: ${host.label} starts after this tick. Await job.checkpoint() first.`,
      );
    }
    const cure = 'Give the id of a reduce, aggregate or trailing whose pipeline has been subscribed.';
    throw new TidemarkError('UNKNOWN_ID', `job.get: there is no value to read under ${show(id)}. ${cure}`);
  }

  #tryOpen(host: AnyHost, state: State, owner: string): boolean {
    // An earlier host may have failed the job.
    if (state !== this.#state) return false;
    try {
      checkClaim(host, state, owner, this.#settings);
    } catch (error) {
      host.abort(error);
      return false;
    }
    try {
      claim(host, state, owner, this.#settings);
    } catch (error) {
      host.lineage.job?.fail(error);
      return false;
    }
    host.open(state.of(owner));
    return true;
  }

  #stop(host: AnyHost): void {
    if (!this.#running.delete(host)) return;
    this.#record(host);
    host.close();
    this.#listBusyChecks();
  }

  #record({ context, lineage }: AnyHost): void {
    if (this.#state && context) recordPositions(this.#state, context.state, lineage.origins);
  }

  #listBusyChecks(): void {
    this.#busyChecks = [...this.#running].flatMap(({ engine }) => engine?.isBusy?.bind(engine) ?? []);
  }
}

function duplicate(label: string): TidemarkError {
  const cure = 'Give this one its own id, or build it once and subscribe to that as often as you like.';
  return new TidemarkError(
    'DUPLICATE_ID',
    `${label}: another that is subscribed stores its state under the same id. ${cure}`,
  );
}
