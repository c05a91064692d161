import { Alarm } from '../../common/clock.js';
import { type Duration, toMillisOrNever } from '../../common/duration.js';
import { errorOf, VERBOSE } from '../../common/errors.js';
import { check, checkOptions } from '../../common/options.js';
import type { Runtime } from './runtime.js';

/** When `job.drain` stops waiting. What is undelivered then is kept, and still retried. */
export interface DrainOptions {
  /** After this long it rejects with `TIMEOUT`. Default: never. */
  timeout?: Duration | undefined;
  /** Once this aborts, it rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

/** Waits for the job's results to be delivered, until a timeout or a signal. */
export async function drain(runtime: Runtime, options: DrainOptions | undefined): Promise<void> {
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
    const alarm = new Alarm(runtime.mailbox.clock, () => reject(errorOf('TIMEOUT', message, where, timeout)));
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
