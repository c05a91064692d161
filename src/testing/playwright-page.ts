// These functions run in the page. Playwright sends their text, so each can use nothing from outside itself.
// None may wait on a timer, since the test may have paused the page's clock.
import type { Subscription } from 'rxjs';
import type { Key } from '../common/keys.js';
import type { Job } from '../job/job.js';
import type { JobStatus } from '../job/lifecycle/status.js';

/** What `createJob` calls. */
type Hook = ((job: Job) => void) & { jobs: Job[] };

/** By job name, what prepares a new job before the app gets it. */
export type Seeders = Map<string, (job: Job) => void>;

export type Globals<T> = Record<symbol, T | undefined>;

export type Method =
  'ready' | 'status' | 'get' | 'rows' | 'checkpoint' | 'drain' | 'export' | 'import' | 'reset';

export function installHook(): void {
  const jobs: Job[] = [];
  const onJob = (job: Job): void => {
    jobs.push(job);
    (globalThis as Globals<Seeders>)[Symbol.for('tidemark.seeders')]?.get(job.name)?.(job);
  };
  (globalThis as Globals<Hook>)[Symbol.for('tidemark.playwright')] ??= Object.assign(onJob, { jobs });
}

/** Gives `undefined` if the hook is not there. */
export function listJobs(): string[] | undefined {
  return (globalThis as Globals<Hook>)[Symbol.for('tidemark.playwright')]?.jobs.map(({ name }) => name);
}

/**
 * Gives `{ value }` or `{ error }` in the codec's tagged JSON, since Playwright would turn a Map, a Set or an
 * instance into a plain object silently. Gives `undefined` if there is no such job, as after a navigation.
 */
export async function callJob([name, method, args]: [string, Method, unknown[]]): Promise<
  string | undefined
> {
  /** A job in a worker answers in a later task, and not at all once its worker has gone. */
  async function statusOf(job: Job): Promise<JobStatus> {
    let subscription: Subscription | undefined;
    return new Promise<JobStatus>((next, error) => {
      const complete = (): void => error(new Error('pageJob: the job is closed, and its worker has gone.'));
      subscription = job.status$.subscribe({ next, error, complete });
    }).finally(() => subscription?.unsubscribe());
  }

  /** In one task, unless the job is in a worker. */
  async function rowsOf(job: Job, id: string): Promise<unknown> {
    const listed: Key[] | Promise<Key[]> = job.keys(id) as Key[] | Promise<Key[]>;
    const keys = Array.isArray(listed) ? listed : await listed;
    const values = await Promise.all(keys.map(async (key) => job.get(id, key)));
    return keys.map((key, index) => ({ key, value: values[index] })).filter((row) => row.value !== undefined);
  }

  function pack(value: unknown): unknown {
    const tagged = (tag: string, payload: unknown): unknown => ({ $: [tag, pack(payload)] });
    if (value === undefined) return tagged('undefined', 0);
    if (typeof value === 'bigint') return tagged('bigint', `${value}`);
    if (Object.is(value, -0)) return tagged('number', '-0');
    if (typeof value === 'number' && !Number.isFinite(value)) return tagged('number', `${value}`);
    if (typeof value !== 'function' && (typeof value !== 'object' || value === null)) return value;
    if (Array.isArray(value)) return Array.from(value, pack);
    if (value instanceof Date) return tagged('Date', value.getTime());
    if (value instanceof Error)
      return tagged('class Error', [value.name, value.message, (value as { code?: unknown }).code]);
    const type = (Object.getPrototypeOf(value) as object | null)?.constructor.name ?? 'Dictionary';
    if (type === 'Object' || type === 'Dictionary') return tagged(type, Object.entries(value));
    if (/^(Map|Set|(Big)?(Int|Uint|Float)\d+(Clamped)?Array)$/.test(type))
      return tagged(type, [...(value as Iterable<unknown>)]);
    const message = `pageJob: an instance of ${type} cannot leave the page. Assert on what the page shows of it.`;
    throw Object.assign(new Error(message), { name: 'TidemarkError', code: 'UNSTORABLE' });
  }

  async function perform(job: Job): Promise<unknown> {
    if (method === 'status') return statusOf(job);
    // These two are how a job that has failed gets going again.
    if (method === 'import' || method === 'reset') await job.ready.catch(() => {});
    else await job.ready;
    if (method === 'ready') return undefined;
    if (method === 'rows') return rowsOf(job, args[0] as string);
    return (job[method] as (...args: unknown[]) => unknown)(...args);
  }

  const all = (globalThis as Globals<Hook>)[Symbol.for('tidemark.playwright')]?.jobs ?? [];
  const named = all.filter((job) => job.name === name);
  // React's StrictMode makes twins and uses one. To start the other would take the state from it.
  const job = named.findLast((each) => !['idle', 'closed'].includes(each.status?.phase)) ?? named.at(-1);
  try {
    return job && JSON.stringify({ value: pack(await perform(job)) });
  } catch (error) {
    return JSON.stringify({ error: pack(error instanceof Error ? error : new Error(String(error))) });
  }
}
