import { Observable } from 'rxjs';
import { show, TidemarkError } from '../common/errors.js';
import { invalidKey, isKey, type Key } from '../common/keys.js';
import { check, checkChoice, checkFunction, checkName } from '../common/options.js';
import type { Sink } from '../core/runtime/channel.js';
import type { Origin } from '../core/runtime/lineage.js';
import { Stream } from '../core/rxjs/stream.js';
import { Runtime } from './lifecycle/runtime.js';
import type { JobStatus } from './lifecycle/status.js';
import { wipe } from './lifecycle/task.js';
import {
  checkSourceOptions,
  type JobOptions,
  type LiveSourceOptions,
  type SourceOptions,
  toSettings,
} from './options.js';
import { LiveSource } from './source/live-source.js';
import { type Replay, ReplayableSource } from './source/replayable-source.js';
import type { Source } from './source/source.js';

/** Keeps the state of the operators that are piped from its sources, and saves all of it together. */
export interface Job {
  readonly name: string;
  /** Resolves once the state is restored. Reading it starts the job, as a subscription to a source does. */
  readonly ready: Promise<void>;
  /** Emits at once, and then on each change of phase, checkpoint and error. It does not start the job. */
  readonly status$: Observable<JobStatus>;
  /** A live source: what is missed cannot be read again. Its events must be plain data. */
  source<T>(id: string, event$: Observable<T>, options?: LiveSourceOptions): Observable<T>;
  /** A source that can be read again from an offset, and so is counted exactly whatever happens. */
  replayable<T, Offset = number>(
    id: string,
    replay: Replay<T, Offset>,
    options?: SourceOptions,
  ): Observable<T>;
  /** Resolves once everything pushed so far is processed and durable. */
  checkpoint(): Promise<void>;
  /** The same, and every result is delivered. */
  drain(): Promise<void>;
  /** Takes a checkpoint, completes the subscribers and releases the store. It fires no window. */
  close(): Promise<void>;
  /** The present value of a `reduce`, `aggregate` or `trailing` for a key, or `undefined` if it has none. */
  get<V = unknown>(id: string, key: Key): V | undefined;
  /** All the state as text, which any store in any platform can import. */
  export(): Promise<string>;
  /** Replaces all the state with a snapshot's. Subscribers stay, and go on from it. */
  import(snapshot: string): Promise<void>;
  /** Empties the state of one operator or source, or all of it. Subscribers stay. */
  reset(id?: string): Promise<void>;
}

/** Where the Playwright fixture, if it is installed in the page, listens for jobs. */
const FIXTURE = 'tidemark.playwright';

/**
 * Creates a job. It touches no storage until something subscribes or awaits it.
 * A later job with the same name and store goes on from this one's state.
 *
 * @example
 * ```ts
 * const job = createJob('analytics');
 * job.source('clicks', click$).pipe(keyBy((e) => e.target), aggregate(count(), { id: 'totals' })).subscribe(render);
 * ```
 */
export function createJob<Classes>(name: string, options: JobOptions<Classes> = {}): Job {
  const runtime = new Runtime(toSettings(name, options as JobOptions));
  const { mailbox, topology, status, settings } = runtime;
  let ready: Promise<void> | undefined;

  function toSource<T, S extends Source<T>>(
    origin: Origin,
    create: (out: Sink<T>) => S,
    read?: (source: S) => void,
  ): Observable<T> {
    return new Stream<T>(
      { job: runtime, origins: [origin], timed: false },
      runtime.share((out, _, scope) => {
        const source = create(out);
        const leave = runtime.admit(
          () => topology.addSource(source as Source<never>),
          (error) => out.error(error),
        );
        if (!leave) return;
        scope.add(() => source.stopReading());
        scope.add(leave);
        read?.(source);
      }),
    );
  }

  const job: Job = {
    name,
    get ready() {
      runtime.start();
      return (ready ??= runtime.restored());
    },
    status$: new Observable((subscriber) => {
      const listener = (next: JobStatus): void => subscriber.next(next);
      status.listeners.add(listener);
      listener(status.read());
      return () => status.listeners.delete(listener);
    }),

    source<T>(id: string, event$: Observable<T>, sourceOptions: LiveSourceOptions = {}) {
      const where = 'job.source';
      checkSourceOptions(where, id, sourceOptions, ['scope']);
      check(
        typeof event$?.subscribe === 'function',
        where,
        'event$',
        'an Observable (a file or a function goes to job.replayable)',
        event$,
      );
      const { scope, onEnd } = sourceOptions;
      checkChoice(where, 'scope', scope, ['tab', 'job']);
      if (settings.isShared) {
        check(
          !!scope,
          where,
          'scope',
          "'tab' for this tab's own events or 'job' for a feed, as tabs are shared",
          scope,
        );
        check(
          scope === 'job' || onEnd !== 'flush',
          where,
          'onEnd',
          "'keep', since one tab's end is not the job's",
          onEnd,
        );
      }
      return toSource<T, LiveSource<T>>(
        { id, replayable: false, quietSince: () => -Infinity },
        (out) => new LiveSource(id, event$, sourceOptions, out, runtime),
        (source) => !source.isFeed && source.read(),
      );
    },

    replayable<T, Offset>(id: string, replay: Replay<T, Offset>, sourceOptions: SourceOptions = {}) {
      checkSourceOptions('job.replayable', id, sourceOptions);
      checkFunction('job.replayable', 'replay', replay);
      let source: ReplayableSource<T> | undefined;
      return toSource<T, ReplayableSource<T>>(
        { id, replayable: true, quietSince: () => (source ? source.quietSince : Infinity) },
        (out) =>
          (source = new ReplayableSource(id, replay as Replay<T, unknown>, sourceOptions, out, mailbox, () =>
            topology.isBusy(),
          )),
      );
    },

    checkpoint: () => runtime.perform({ do: 'checkpoint' }) as Promise<void>,
    drain: () => runtime.perform({ do: 'drain' }) as Promise<void>,
    close: () => runtime.close(),
    export: () => runtime.perform({ do: 'export' }) as Promise<string>,
    async import(snapshot) {
      check(
        typeof snapshot === 'string',
        'job.import',
        'snapshot',
        'the text that job.export() gave',
        snapshot,
      );
      await runtime.perform({ do: 'import', snapshot });
      ready = undefined;
    },
    async reset(id) {
      if (id !== undefined) checkName('job.reset', 'id', id);
      await runtime.perform({ do: 'reset', id });
      ready = undefined;
      // The next new tab would pick up what they left.
      if (id === undefined) await runtime.seat.visitClosedTabs?.((tab) => wipe(settings, tab));
    },

    get<V>(id: string, key: Key) {
      if (!isKey(key)) throw invalidKey('job.get', key);
      const { phase } = status;
      if (phase === 'failed') throw runtime.stopped?.error;
      if (phase === 'running' || phase === 'closed') return topology.get(id, key) as V | undefined;
      const cure =
        phase === 'following'
          ? 'Another tab has the state: read a toView instead.'
          : 'Await job.ready first.';
      throw new TidemarkError('NOT_READY', `job.get: the job ${show(name)} is ${phase}. ${cure}`);
    },
  };
  (globalThis as Record<symbol, ((job: Job) => void) | undefined>)[Symbol.for(FIXTURE)]?.(job);
  return job;
}
