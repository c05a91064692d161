import { type BrowserContext, expect, type Page } from '@playwright/test';
import { type ErrorCode, show, TidemarkError } from '../common/errors.js';
import type { Key, Keyed } from '../common/keys.js';
import { check, checkName } from '../common/options.js';
import { randomId } from '../common/random-id.js';
import type { JobStatus } from '../job/lifecycle/status.js';
import { Codec } from '../state/checkpoint/codec.js';
import { callJob, installHook, listJobs, type Method } from './playwright-page.js';
import { installSeeder } from './playwright-seed.js';

/** A job in a page, as a test sees it. Each call first waits for the page to create the job, as long as `expect` would. */
export interface PageJob {
  /** Resolves once the state is restored. */
  ready(): Promise<void>;
  /** Resolves once everything pushed so far is processed and saved, and the views are up to date. */
  checkpoint(): Promise<void>;
  /** The same, and every result is delivered. */
  drain(): Promise<void>;
  /** The status as it is now. It does not start the job. */
  status(): Promise<JobStatus>;
  /** The present value of a `reduce`, `aggregate`, `trailing` or table for a key, once the state is restored. */
  get<V = unknown>(id: string, key: Key): Promise<V | undefined>;
  /** All the rows of a table, or the values of a `reduce`, `aggregate` or `trailing`, in order of key. */
  rows<V = unknown, K extends Key = Key>(id: string): Promise<Keyed<K, V>[]>;
  /** All the state as a snapshot. */
  export(): Promise<string>;
  /** Replaces the state of the running job with a snapshot's. */
  import(snapshot: string): Promise<void>;
  /** Has the job start from a snapshot at the page's next load, before it handles any event. Later loads go on from there. */
  seed(snapshot: string): Promise<void>;
  /** Empties the state of one operator or source, or all of it. */
  reset(id?: string): Promise<void>;
}

/**
 * Lets `pageJob` reach the jobs of every page that loads in this context from now on. The kit's `test` does so for
 * its own `context`; call this for one that you make with `browser.newContext()`.
 */
export async function exposeJobs(context: BrowserContext): Promise<void> {
  await context.addInitScript(installHook);
}

/**
 * The job of that name in a page. Like a locator it is looked up at each call, so it can be made before the page
 * loads, and stays good over reloads.
 *
 * @example
 * ```ts
 * const job = pageJob(page, 'analytics');
 * await job.checkpoint();
 * await page.reload();
 * expect(await job.get('clicks', 'buy')).toBe(1);
 * ```
 */
export function pageJob(page: Page, name: string): PageJob {
  check(typeof page?.addInitScript === 'function', 'pageJob', 'page', "one of Playwright's pages", page);
  checkName('pageJob', 'name', name);

  async function call<R>(method: Method, ...args: unknown[]): Promise<R> {
    const request: Parameters<typeof callJob>[0] = [name, method, args];
    // A change may have been made before the page went, and must not be made twice.
    const isRepeatable = method !== 'import' && method !== 'reset';
    const askAgain = (error: unknown): undefined => {
      if (!isRepeatable || !isNavigation(error)) throw error;
    };
    let reply;
    do await waitForJob(page, name);
    while ((reply = await page.evaluate(callJob, request).catch(askAgain)) === undefined);
    const codec = new Codec({ Error: { type: Error, encode: String, decode: toError } });
    const outcome = codec.decode(reply) as { value: R } | { error: Error };
    if ('error' in outcome) throw outcome.error;
    return outcome.value;
  }

  return {
    ready: () => call('ready'),
    checkpoint: () => call('checkpoint'),
    drain: () => call('drain'),
    status: () => call('status'),
    get: (id, key) => call('get', id, key),
    rows: async <V, K extends Key>(id: string) =>
      (await call<Keyed<K, V>[]>('rows', id)).sort((a, b) => compareKeys(a.key, b.key)),
    export: () => call('export'),
    import: (snapshot) => call('import', snapshot),
    reset: (id) => call('reset', id),
    async seed(snapshot) {
      check(typeof snapshot === 'string', 'seed', 'snapshot', 'the text that export() gave', snapshot);
      const seed: Parameters<typeof installSeeder>[0] = [name, snapshot, `tidemark seed ${randomId()}`];
      await page.addInitScript(installSeeder, seed);
    },
  };
}

/** Polls from outside, where neither a paused clock nor a navigation ends the wait. */
async function waitForJob(page: Page, name: string): Promise<void> {
  let names: string[] | undefined;
  const isSettled = async (): Promise<boolean> => {
    try {
      names = await page.evaluate(listJobs);
      return !!names?.includes(name);
    } catch (error) {
      // Any other failure, such as a closed page, is left for the call itself to raise.
      return !isNavigation(error);
    }
  };
  if (await isSettled()) return;
  try {
    await expect.poll(isSettled, { intervals: [20, 50, 100] }).toBe(true);
  } catch {
    const found = [...new Set(names)].map((other) => show(other)).join(', ');
    const detail = !names
      ? "Its jobs are out of reach: use the test of 'tidemark/playwright', or call exposeJobs(context) before it loads."
      : found
        ? `Its jobs are ${found}.`
        : 'It has created none.';
    throw new TidemarkError('UNKNOWN_ID', `pageJob: ${page.url()} has no job named ${show(name)}. ${detail}`);
  }
}

/** Any order would do that is the same in each run. Arrays go by their parts, and unlike types by the type's name. */
function compareKeys(a: Key | undefined, b: Key | undefined): number {
  if (Array.isArray(a) && Array.isArray(b))
    return (
      a
        .slice(0, b.length)
        .map((part, at) => compareKeys(part, b[at]))
        .find(Boolean) ?? a.length - b.length
    );
  if (typeof a !== typeof b) return compareKeys(typeof a, typeof b);
  if (a === null || b === null) return Number(b === null) - Number(a === null);
  return a === b ? 0 : (a as string) < (b as string) ? -1 : 1;
}

const isNavigation = (error: unknown): boolean => String(error).includes('context was destroyed');

function toError([name, message, code]: [string, string, ErrorCode]): Error {
  return name === 'TidemarkError'
    ? new TidemarkError(code, message)
    : Object.assign(new Error(message), { name });
}
