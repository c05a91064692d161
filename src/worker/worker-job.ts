import { defaultStore } from '#default-store';
import { isObservable, map, type Observable } from 'rxjs';
import { VERBOSE } from '../common/errors.js';
import type { Key } from '../common/keys.js';
import { check, checkCount, checkFunction, checkName, checkOptions } from '../common/options.js';
import type { Job } from '../job/job.js';
import type { DrainOptions } from '../job/lifecycle/drain.js';
import type { JobStatus } from '../job/lifecycle/status.js';
import type { Store } from '../state/stores/store.js';
import { Connection } from './connection.js';
import { type Thrown, unpack } from './errors.js';
import type { Pipelines } from './serve-job.js';

export interface WorkerJobOptions<Sources> {
  /** Starts the worker that calls `serveJob`. The job owns it, and terminates it as it closes. */
  worker: () => Worker;
  /** The page's live sources, by id. They are subscribed at once, and their events must be plain data. */
  sources: Sources;
  /** Needed only if `serveJob` has one, and must be the same. */
  store?: Store | undefined;
  /** Needed only if `serveJob` has one, and must be the same. */
  version?: number | undefined;
}

/** A job in a Web Worker, as its page sees it. Each call follows the events that were pushed before it. */
export interface WorkerJob<Views = Record<string, Observable<unknown>>> extends Pick<
  Job,
  'name' | 'ready' | 'checkpoint' | 'explain' | 'export' | 'import' | 'reset' | 'close' | 'destroy'
> {
  /** Emits once the worker has answered, and then as the job's own does. */
  readonly status$: Observable<JobStatus>;
  /** What the worker's pipelines have returned under a name. Each subscriber here is one there. */
  view<Name extends keyof Views & string>(name: Name): Views[Name];
  /** Resolves once everything pushed so far is durable, and every result is delivered. */
  drain(options?: Pick<DrainOptions, 'timeout'>): Promise<void>;
  /** As `job.get`, once the state is restored. */
  get<V = unknown>(id: string, key: Key): Promise<V | undefined>;
  /** As `job.keys`, once the state is restored. */
  keys<K extends Key = Key>(id: string): Promise<K[]>;
  /** As `job.describe`. */
  describe(): Promise<ReturnType<Job['describe']>>;
  /** Erases the state, timers, rows and unsent results of a key, in every operator and tab. */
  forget(key: Key): Promise<void>;
}

/** Where the Playwright fixture, if it is installed in the page, listens for jobs. */
const FIXTURE = 'tidemark.playwright';

/**
 * Runs a job in a Web Worker, on events of this page. The page keeps each event until the worker has made it durable,
 * and saves it at unload, so that it counts once however the page or the worker ends.
 *
 * @example
 * ```ts
 * const job = workerJob<typeof pipelines>('shop', {
 *   worker: () => new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' }),
 *   sources: { clicks: click$ },
 * });
 * job.view('totals').subscribe(applyChanges);
 * ```
 */
export function workerJob<
  P extends Pipelines = (sources: Record<string, Observable<unknown>>) => ReturnType<Pipelines>,
>(name: string, options: WorkerJobOptions<Parameters<P>[0]>): WorkerJob<ReturnType<P>> {
  const connection = connect(name, options);
  const call = connection.call.bind(connection) as <R>(...args: Parameters<Connection['call']>) => Promise<R>;
  const status$ = connection.observe() as Observable<JobStatus & { errors: Thrown[] }>;

  const job: WorkerJob<ReturnType<P>> = {
    name,
    get ready() {
      return call<void>('ready');
    },
    status$: status$.pipe(map((status) => ({ ...status, errors: (status.errors as Thrown[]).map(unpack) }))),
    view(view) {
      checkName('job.view', 'name', view);
      return connection.observe(view) as never;
    },
    checkpoint: () => call('checkpoint'),
    drain: (limits) => call('drain', { timeout: limits?.timeout }),
    get: (id, key) => call('get', id, key),
    keys: (id) => call('keys', id),
    describe: () => call('describe'),
    explain: (id, key) => call('explain', id, key),
    export: () => call('export'),
    import: (snapshot) => call('import', snapshot),
    reset: (...args) => call('reset', ...args),
    async forget(key) {
      const expected = VERBOSE && 'a key, since a function cannot go to a worker';
      check(typeof key !== 'function', 'job.forget', 'key', expected, key);
      await call('forget', key);
    },
    close: () => connection.close('close'),
    destroy: () => connection.close('destroy'),
  };
  (globalThis as Record<symbol, ((job: unknown) => void) | undefined>)[Symbol.for(FIXTURE)]?.(job);
  return job;
}

function connect(name: string, options: WorkerJobOptions<unknown>): Connection {
  const where = 'workerJob';
  checkName(where, 'name', name);
  checkOptions(where, options, ['worker', 'sources', 'store', 'version']);
  const { store = defaultStore(), version = 1 } = options;
  check(typeof store?.inbox === 'function', where, 'store', VERBOSE && 'a store', store);
  checkCount(where, 'version', version);
  checkFunction(where, 'worker', options.worker);
  const sources = Object.entries(options.sources ?? {});
  const areSources = !isObservable(options.sources) && sources.every(([, each]) => isObservable(each));
  const expected = VERBOSE && 'an object of Observables, as { clicks: click$ }';
  check(areSources, where, 'sources', expected, options.sources);
  const worker = options.worker();
  check(worker instanceof Worker, where, 'what worker returns', VERBOSE && 'a Worker', worker);
  return new Connection({ name, store, version, worker, sources: new Map(sources) });
}
