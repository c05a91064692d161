import { Observable } from 'rxjs';
import { VERBOSE } from '../common/errors.js';
import { invalidKey, isKey, type Key, type Keyed, keyId } from '../common/keys.js';
import { check, checkName } from '../common/options.js';
import { inThisZone } from '../common/zone.js';
import type { Change } from '../core/operators/change.js';
import type { Explanation } from './explain/explanation.js';
import type { DrainOptions } from './lifecycle/drain.js';
import { Runtime } from './lifecycle/runtime.js';
import type { JobStatus } from './lifecycle/status.js';
import { loadOnDemand } from './load.js';
import { type JobOptions, type LiveSourceOptions, type SourceOptions, toSettings } from './options.js';
import { engineOf } from './read.js';
import type { Replay } from './source/replay.js';
import { liveStream, replayableStream } from './source/sources.js';
import { type JobGraph, nodesOf } from './topology/graph.js';

/** Keeps the state of the operators that are piped from its sources, and saves all of it together. */
export interface Job {
  readonly name: string;
  /** Resolves once the state is restored. Reading it starts the job, as a subscription to a source does. */
  readonly ready: Promise<void>;
  /** The present status. Reading it does not start the job. */
  readonly status: JobStatus;
  /** Emits at once, then on each change of phase, checkpoint and error, and as a source catches up. It does not start the job. */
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
  drain(options?: DrainOptions): Promise<void>;
  /** Takes a checkpoint, completes the subscribers and releases the store. It fires no window. */
  close(): Promise<void>;
  /** The present value of a `reduce`, `aggregate`, `trailing` or process function for a key, or `undefined` if it has none. */
  get<V = unknown>(id: string, key: Key): V | undefined;
  /** The same by the very output of a `reduce`, `aggregate` or `trailing`, which knows the types. */
  get<K extends Key, V>(result$: Observable<Keyed<K, V>>, key: NoInfer<K>): V | undefined;
  /** A row, by the very output of `toTable`, `groupRows`, `joinRows` or `topRows`. */
  get<K extends Key, V>(table$: Observable<Change<K, V>>, key: NoInfer<K>): V | undefined;
  /** The keys for which an operator has state now, each once, in no promised order. Give its id or its very output. */
  keys<K extends Key = Key>(operator: string | Observable<Keyed<K, unknown>>): K[];
  /** The sources and stateful operators that have been subscribed, and what feeds each. It does not start the job. */
  describe(): JobGraph;
  /** What an operator holds for a key, what each of those waits for, and which input holds the watermark back. */
  explain(id: string, key?: Key): Promise<Explanation>;
  /** All the state as text, which any store in any platform can import. */
  export(): Promise<string>;
  /** Replaces all the state with a snapshot's. Subscribers stay, and go on from it. */
  import(snapshot: string): Promise<void>;
  /** The text of `export`, a line at a time. The job stands still until the last is read, or the loop is left. */
  exportStream(): AsyncIterable<string>;
  /** As `import`, for a snapshot in pieces of text or of UTF-8, such as a file's stream or another job's. */
  importStream(snapshot: AsyncIterable<string | Uint8Array>): Promise<void>;
  /** Empties the state of one operator or source, or all of it. Subscribers stay. */
  reset(id?: string): Promise<void>;
  /** Drops the state of the operators and sources that have not been subscribed in this job. Resolves to their ids. */
  prune(): Promise<string[]>;
  /** Erases the state, timers, rows and unsent results of a key, or of those that pass a test, in every operator and tab. */
  forget(key: Key | ((key: Key, id: string) => boolean)): Promise<void>;
  /** Closes the job in every tab, and erases all that it has stored. */
  destroy(): Promise<void>;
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
  const settings = toSettings(name, options as JobOptions);
  const runtime = new Runtime(settings);
  const { status } = runtime;
  let ready: Promise<void> | undefined;

  const job: Job = {
    name,
    get ready() {
      runtime.start();
      return (ready ??= runtime.restored());
    },
    get status() {
      return status.read();
    },
    status$: new Observable((subscriber) => {
      const listener = inThisZone((next: JobStatus) => subscriber.next(next));
      status.listeners.add(listener);
      listener(status.read());
      if (!subscriber.closed) for (const reading of runtime.topology.readings.values()) reading.watch();
      return () => status.listeners.delete(listener);
    }),

    source: (id, event$, sourceOptions) => liveStream(runtime, id, event$, sourceOptions),
    replayable: <T, Offset>(id: string, replay: Replay<T, Offset>, sourceOptions?: SourceOptions) =>
      replayableStream(runtime, id, replay as Replay<T, unknown>, sourceOptions),

    checkpoint: () => runtime.perform({ do: 'checkpoint' }) as Promise<void>,
    drain: (drainOptions) => runtime.drain(drainOptions),
    close: () => runtime.close(),
    export: () => runtime.perform({ do: 'export' }) as Promise<string>,
    async import(snapshot) {
      check(
        typeof snapshot === 'string',
        'job.import',
        'snapshot',
        VERBOSE && 'the text that job.export() gave',
        snapshot,
      );
      await runtime.perform({ do: 'import', snapshot });
      ready = undefined;
    },
    async reset(id, ...more: unknown[]) {
      const expected = VERBOSE && 'left out. To erase one key, call job.forget(key)';
      check(more[0] === undefined, 'job.reset', 'a second argument', expected, more[0]);
      if (id !== undefined) checkName('job.reset', 'id', id);
      await runtime.perform({ do: 'reset', id });
      ready = undefined;
      if (id === undefined) await (await loadOnDemand()).resetClosedTabs(runtime);
    },
    async *exportStream() {
      yield* (await loadOnDemand()).exportStream(runtime);
    },
    importStream: async (snapshot) => (await loadOnDemand()).importStream(runtime, snapshot),
    describe: () => ({ name, nodes: nodesOf(runtime.topology) }),
    explain: async (id, key) => (await loadOnDemand()).explain(runtime, id, key),
    prune: async () => (await loadOnDemand()).prune(runtime),
    forget: async (key) => (await loadOnDemand()).forget(runtime, key),
    destroy: async () => (await loadOnDemand()).destroy(runtime),

    get<V>(operator: unknown, key: Key) {
      if (!isKey(key)) throw invalidKey('job.get', key);
      return engineOf(runtime, 'get', operator)?.get?.(key) as V | undefined;
    },
    keys<K>(operator: unknown) {
      const keys = engineOf(runtime, 'keys', operator)?.keys?.() ?? [];
      return [...new Map(Array.from(keys, (key) => [keyId(key), key as K])).values()];
    },
  };
  (globalThis as Record<symbol, ((job: Job) => void) | undefined>)[Symbol.for(FIXTURE)]?.(job);
  return job;
}
