import { Observable } from 'rxjs';
import { type Duration, toMillisOrNever } from '../common/duration.js';
import { Alarm } from '../common/clock.js';
import { show, TidemarkError } from '../common/errors.js';
import { invalidKey, isKey, type Key } from '../common/keys.js';
import { check, checkName, checkOptions } from '../common/options.js';
import type { Engine } from '../core/runtime/engine.js';
import { Runtime } from './lifecycle/runtime.js';
import type { JobStatus } from './lifecycle/status.js';
import { type JobOptions, type LiveSourceOptions, type SourceOptions, toSettings } from './options.js';
import type { Replay } from './source/replay.js';
import { liveStream, replayableStream } from './source/sources.js';
import { operatorNamespace } from './topology/namespaces.js';

/** When `job.drain` stops waiting. What is undelivered then is kept, and still retried. */
export interface DrainOptions {
  /** After this long it rejects with `TIMEOUT`. Default: never. */
  timeout?: Duration | undefined;
  /** Once this aborts, it rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

/** Keeps the state of the operators that are piped from its sources, and saves all of it together. */
export interface Job {
  readonly name: string;
  /** Resolves once the state is restored. Reading it starts the job, as a subscription to a source does. */
  readonly ready: Promise<void>;
  /** The present status. Reading it does not start the job. */
  readonly status: JobStatus;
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
  drain(options?: DrainOptions): Promise<void>;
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
      const listener = (next: JobStatus): void => subscriber.next(next);
      status.listeners.add(listener);
      listener(status.read());
      if (!subscriber.closed) for (const reading of runtime.topology.readings.values()) reading.watch();
      return () => status.listeners.delete(listener);
    }),

    source: (id, event$, sourceOptions) => liveStream(runtime, id, event$, sourceOptions),
    replayable: <T, Offset>(id: string, replay: Replay<T, Offset>, sourceOptions?: SourceOptions) =>
      replayableStream(runtime, id, replay as Replay<T, unknown>, sourceOptions),

    checkpoint: () => runtime.perform({ do: 'checkpoint' }) as Promise<void>,
    drain: (drainOptions) => drain(runtime, drainOptions),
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
    async reset(id, ...more: unknown[]) {
      const expected = 'left out. To erase one key, call job.forget(key)';
      check(more[0] === undefined, 'job.reset', 'a second argument', expected, more[0]);
      if (id !== undefined) checkName('job.reset', 'id', id);
      await runtime.perform({ do: 'reset', id });
      ready = undefined;
      if (id !== undefined) return;
      // The next new tab would pick up what closed ones have left.
      const { wipe } = await import('./checkpoint/maintenance.js');
      await runtime.election.visitClosedTabs?.((tab) => wipe(settings, tab));
    },

    get<V>(id: string, key: Key) {
      if (!isKey(key)) throw invalidKey('job.get', key);
      return engineOf(runtime, 'get', id)?.get?.(key) as V | undefined;
    },
  };
  (globalThis as Record<symbol, ((job: Job) => void) | undefined>)[Symbol.for(FIXTURE)]?.(job);
  return job;
}

async function drain(runtime: Runtime, options: DrainOptions | undefined): Promise<void> {
  const where = 'job.drain';
  // As an event listener or in `then`, it is given something that is no options.
  const given = options?.constructor === Object ? options : {};
  checkOptions(where, given, ['timeout', 'signal']);
  const timeout = toMillisOrNever(where, 'timeout', given.timeout);
  const { signal } = given;
  check(!signal || typeof signal.addEventListener === 'function', where, 'signal', 'an AbortSignal', signal);
  signal?.throwIfAborted();

  const over = new AbortController();
  await new Promise((resolve, reject) => {
    const problem = `results are still undelivered after ${timeout} ms. They are kept and retried; job.status says why.`;
    const alarm = new Alarm(runtime.mailbox.clock, () =>
      reject(new TidemarkError('TIMEOUT', `${where}: ${problem}`)),
    );
    const abort = (): void => reject(signal?.reason);
    alarm.setDelay(timeout);
    signal?.addEventListener('abort', abort);
    over.signal.onabort = () => {
      alarm.set(Infinity);
      signal?.removeEventListener('abort', abort);
    };
    runtime.perform({ do: 'drain' }, over.signal).then(resolve, reject);
  }).finally(() => over.abort());
}

/** The engine that has this method under an id. Gives `undefined` for an operator that has left, and has no state. */
function engineOf(runtime: Runtime, method: 'get', id: string): Engine<never> | undefined {
  const { lifecycle, topology, settings } = runtime;
  const { phase } = lifecycle;
  const notReady = (problem: string): TidemarkError =>
    new TidemarkError('NOT_READY', `job.${method}: ${problem}`);
  if (phase === 'failed') throw runtime.stopped?.error;
  if (phase !== 'running' && phase !== 'closed') {
    const cure =
      phase === 'following' ? 'Another tab has the state: read a toView instead.' : 'Await job.ready first.';
    throw notReady(`the job ${show(settings.name)} is ${phase}. ${cure}`);
  }
  const namespace = operatorNamespace(id);
  const engine = topology.engineOf(namespace);
  const operator = topology.operators.get(namespace);
  if (!engine && operator)
    throw notReady(`${operator.label} starts after this tick. Await job.checkpoint() first.`);
  if (engine ? engine[method] : topology.retired.has(namespace)) return engine;
  const cure =
    'Give the id of a reduce, aggregate, trailing or process function whose pipeline has been subscribed.';
  throw new TidemarkError(
    'UNKNOWN_ID',
    `job.${method}: there is no value to read under ${show(id)}. ${cure}`,
  );
}
