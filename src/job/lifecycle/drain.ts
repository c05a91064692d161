import { Alarm } from '../../common/clock.js';
import { type Duration, toMillisOrNever } from '../../common/duration.js';
import { errorOf, VERBOSE } from '../../common/errors.js';
import { check, checkOptions } from '../../common/options.js';
import { until } from '../../core/runtime/mailbox.js';
import type { Outcome } from '../leader/transport.js';
import type { JobParts } from './parts.js';

/** When `job.drain` stops waiting. What is undelivered then is kept, and still retried. */
export interface DrainOptions {
  /** After this long it rejects with `TIMEOUT`. Default: never. */
  timeout?: Duration | undefined;
  /** Once this aborts, it rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

/** Waits for the job's results to be delivered, until a timeout or a signal. */
export async function drain(job: JobParts, options?: DrainOptions): Promise<void> {
  const where = 'job.drain';
  check(!(options instanceof AbortSignal), where, 'options', VERBOSE && '{ signal }', options);
  // As an event listener or in `then`, it is given something that is no options.
  const given = options?.constructor === Object ? options : {};
  checkOptions(where, given, ['timeout', 'signal']);
  const timeout = toMillisOrNever(where, 'timeout', given.timeout);
  const { signal } = given;
  check(
    !signal || typeof signal.addEventListener === 'function',
    where,
    'signal',
    VERBOSE && 'an AbortSignal',
    signal,
  );
  signal?.throwIfAborted();

  const over = new AbortController();
  await new Promise((resolve, reject) => {
    const message =
      VERBOSE &&
      `${where}: results are still undelivered after ${timeout} ms. They are kept and retried; job.status says why.`;
    const alarm = new Alarm(job.mailbox.clock, () => reject(errorOf('TIMEOUT', message, where, timeout)));
    const abort = (): void => reject(signal?.reason);
    alarm.setDelay(timeout);
    signal?.addEventListener('abort', abort);
    over.signal.onabort = () => {
      alarm.set(Infinity);
      signal?.removeEventListener('abort', abort);
    };
    job
      .perform({ do: 'drain' }, over.signal, (checkpoint) => drainHere(job, over.signal, checkpoint))
      .then(resolve, reject);
  }).finally(() => over.abort());
}

async function drainHere(
  job: JobParts,
  signal: AbortSignal,
  checkpoint: () => Promise<Outcome>,
): Promise<Outcome> {
  const task = await job.serially(() => job.task);
  if (!task) return undefined;
  const isOver = (): boolean => task.signal.aborted || signal.aborted;
  // Only the work that there is now, or it would never end under steady traffic.
  const finish = (work: (() => boolean)[]): Promise<void> =>
    until(job.mailbox, () => isOver() || !work.some((isPending) => isPending()));

  // Events that wait for their turn count as work that there is now.
  await finish([]);
  // Each operator may hand its work on to another.
  for (let rounds = backgroundWork(job).length; rounds > 0; rounds--) await finish(backgroundWork(job));
  await checkpoint();
  await finish([...task.committers.values()].map((committer) => committer.pending()));
  // Once more, so that what has been delivered is not sent again after a restart.
  return isOver() ? undefined : checkpoint();
}

/** For each operator that works in the background, a way to tell whether it still has any of its present work. */
function backgroundWork({ topology }: JobParts): (() => boolean)[] {
  return [...topology.running].flatMap(({ context, engine }) => {
    const isPending = engine?.pending?.();
    return isPending ? () => !context?.closed && isPending() : [];
  });
}
