import { defaultStore } from '#default-store';
import { isObservable, map, NEVER, type Observable, type Subscription } from 'rxjs';
import { errorOf, show, VERBOSE } from '../common/errors.js';
import { check, checkFunction } from '../common/options.js';
import { randomId } from '../common/random-id.js';
import { toStream } from '../core/rxjs/stream.js';
import { createJob, type Job } from '../job/job.js';
import { hasLocks, lock } from '../job/leader/locks.js';
import { pageListenerOf } from '../job/lifecycle/page-listener.js';
import type { PageListener } from '../job/lifecycle/page.js';
import type { Runtime } from '../job/lifecycle/runtime.js';
import type { JobOptions } from '../job/options.js';
import { ElectionByPage, withInboxOfPage } from './by-page.js';
import { pack, type Thrown } from './errors.js';
import { EventReceiver } from './event-receiver.js';
import { Link } from './link.js';
import type { Greeting, JobMethod, PageEvent, PageSide, Setup, WorkerSide } from './protocol.js';

/** Builds a job's pipelines from the page's sources, and gives by name the Observables that are to run. */
export type Pipelines = (sources: never, job: Job) => Record<string, Observable<unknown>>;

const where = 'serveJob';

/**
 * In a Web Worker, runs the job that its page asks for with `workerJob`. All that `pipelines` returns is subscribed
 * at once, and the page can subscribe to it too. The options are those of `createJob`.
 *
 * @example
 * ```ts
 * export const pipelines = ({ clicks }: { clicks: Observable<Click> }) => ({
 *   totals: clicks.pipe(keyBy((e) => e.target), aggregate(count(), { id: 'totals' }), toDeltas({ id: 'rows' })),
 * });
 * serveJob(pipelines);
 * ```
 */
export function serveJob<Classes>(pipelines: Pipelines, options: JobOptions<Classes> = {}): void {
  checkFunction(where, 'pipelines', pipelines);
  const expected = VERBOSE && "a dedicated worker. In the page, import the worker's module with import type";
  const scope = globalThis.constructor.name;
  check('DedicatedWorkerGlobalScope' in globalThis, where, 'the global scope', expected, scope);

  addEventListener('message', function connect({ data }: MessageEvent<{ tidemark?: unknown } | undefined>) {
    if (!(data?.tidemark instanceof MessagePort)) return;
    removeEventListener('message', connect);
    new JobServer(data.tidemark, pipelines, options as JobOptions);
  });
  void lockForLife().then((name) => postMessage({ tidemark: { lock: name } } satisfies Greeting));
}

/** No event tells a page that its worker has been terminated, but the browser frees the worker's locks. */
async function lockForLife(): Promise<string | undefined> {
  const name = `tidemark worker ${randomId()}`;
  return hasLocks() && (await lock(name, {}).catch(() => {})) ? name : undefined;
}

interface Running {
  job: Job;
  receiver: EventReceiver;
  listener: PageListener;
  views: Map<string, Observable<unknown>>;
}

/** Does what the page asks. If `start` fails, the page ends the worker, and whatever it has asked since is void. */
class JobServer implements WorkerSide {
  readonly #link: Link<PageSide>;
  readonly #pipelines: Pipelines;
  readonly #options: JobOptions;
  readonly #subscriptions = new Map<number, { view: string | undefined; subscription: Subscription }>();
  #running: Running | undefined;

  constructor(port: MessagePort, pipelines: Pipelines, options: JobOptions) {
    this.#link = new Link(port, this);
    this.#pipelines = pipelines;
    this.#options = options;
  }

  start(setup: Setup): { isShared: boolean; place: string } {
    const { store: own = defaultStore(), version = 1 } = this.#options;
    const location = own.spansTabs ? own.location : undefined;
    const asInPage = (value: unknown): string | false => VERBOSE && `that of workerJob, ${show(value)}`;
    check(version === setup.version, where, 'version', asInPage(setup.version), version);
    check(location === setup.location, where, 'store', asInPage(setup.location ?? 'in memory'), own.location);

    const store = withInboxOfPage(own, this.#link, () => runtime.election.name);
    const job = createJob(setup.name, { ...this.#options, store });
    const runtime = toStream(where, job.source(where, NEVER, { scope: 'tab' })).lineage.job as Runtime;
    const { inbox, settings } = runtime;
    if (store.spansTabs && !settings.isShared)
      runtime.tabs.election = new ElectionByPage(setup, store, this.#link);
    const receiver = new EventReceiver(runtime, this.#link, setup);
    const sources = setup.sources.map((id) => [id, job.source(id, receiver.source(id), { scope: 'tab' })]);
    const views = viewsOf(this.#pipelines(Object.fromEntries(sources) as never, job));
    const noUnload = VERBOSE && 'left out in a worker, which is given no time to send as its page goes';
    check(inbox.sideInputs.size === 0, 'deliver', 'atUnload', noUnload, true);

    for (const [name, view$] of views) view$.subscribe({ error: (error) => this.#warn(name, error) });
    const listener = pageListenerOf(runtime, () => void inbox.writeNow().catch(() => {}));
    this.#running = { job, receiver, listener, views };
    return { isShared: settings.isShared, place: runtime.election.name };
  }

  push(events: PageEvent[]): void {
    this.#running?.receiver.push(events);
  }

  endSource(source: string, thrown?: Thrown): void {
    this.#running?.receiver.end(source, thrown);
  }

  subscribe(id: number, view: string | undefined): void {
    if (!this.#running) return;
    const { job, views } = this.#running;
    const status$ = job.status$.pipe(
      map((all) => ({ ...all, errors: all.errors.map((each) => pack(each)) })),
    );
    const value$ = view === undefined ? status$ : views.get(view);
    const fail = (error: unknown): void => this.#link.tell('end', id, pack(error));
    if (!value$) {
      const known = show([...views.keys()]);
      const message = VERBOSE && `job.view: the worker has no view ${show(view)}. Its views are ${known}.`;
      return fail(errorOf('UNKNOWN_ID', message, 'job.view', view));
    }
    const next = (value: unknown): void => {
      try {
        this.#link.tell('next', id, value);
      } catch (error) {
        const message = VERBOSE && `The view ${show(view)} must give plain data: ${show(error)}`;
        fail(errorOf('UNSTORABLE', message, 'job.view', view));
      }
    };
    const subscription = value$.subscribe({ next, error: fail, complete: () => this.#link.tell('end', id) });
    this.#subscriptions.set(id, { view, subscription });
  }

  unsubscribe(id: number): void {
    this.#subscriptions.get(id)?.subscription.unsubscribe();
    this.#subscriptions.delete(id);
  }

  async call(method: JobMethod, args: unknown[]): Promise<unknown> {
    const job = this.#running?.job;
    if (method === 'ready' || !job) return job?.ready;
    if (method === 'get' || method === 'keys') await job.ready;
    return (job[method] as (...args: unknown[]) => unknown)(...args);
  }

  page(...[moment, how = 'unload']: Parameters<WorkerSide['page']>): void {
    this.#running?.listener[moment](how);
  }

  /** An error must not go unheard where the page has not subscribed. */
  #warn(name: string, error: unknown): void {
    if (![...this.#subscriptions.values()].some(({ view }) => view === name))
      console.warn(`Tidemark: the view ${show(name)} has failed.`, error);
  }
}

function viewsOf(result: unknown): Running['views'] {
  const views = Object.entries(result ?? {});
  const isRecord = !!result && !isObservable(result) && !(result instanceof Promise);
  const expected = VERBOSE && 'an object of Observables, as { totals: total$ }';
  check(
    isRecord && views.every(([, view]) => isObservable(view)),
    where,
    'what pipelines returns',
    expected,
    result,
  );
  return new Map(views);
}
