import type { OperatorFunction } from 'rxjs';
import { type Duration, toMillisOrNever } from '../../common/duration.js';
import { checkCount, checkFunction } from '../../common/options.js';
import type { StateOptions } from '../runtime/engine.js';
import { checkStateOptions, stateful } from '../rxjs/stateful.js';
import { AsyncEngine } from './async-engine.js';
import type { Held } from './held-queue.js';

export interface MapAsyncOptions extends StateOptions {
  /** How many calls may run at once. Default: 100. */
  concurrency?: number | undefined;
  /** How long one call may take before the stream fails with `TIMEOUT`. Default: for ever. */
  timeout?: Duration | undefined;
}

/**
 * Calls an async function on each event, and emits the results in the events' order, with their timestamps.
 * Watermarks and the end wait for the events before them. In a job, events without an emitted result are part of
 * the checkpoint, and are called again after a restore. `signal` is aborted when a result is no longer wanted.
 * A rejection fails the stream once the earlier results are out. So does holding over 1,000,000 events, at once.
 *
 * @example
 * ```ts
 * mapAsync(async (order, signal) => ({ ...order, user: await loadUser(order.userId, signal) }), { timeout: '5s' });
 * ```
 */
export function mapAsync<T, R>(
  project: (event: T, signal: AbortSignal) => PromiseLike<R> | R,
  options: MapAsyncOptions = {},
): OperatorFunction<T, R> {
  const name = 'mapAsync';
  checkFunction(name, 'project', project);
  checkStateOptions(name, options, ['concurrency', 'timeout']);
  const { concurrency = 100 } = options;
  if (concurrency !== Infinity) checkCount(name, 'concurrency', concurrency);
  const timeout = toMillisOrNever(name, 'timeout', options.timeout);

  return stateful<T, R>((input) => ({
    name,
    options,
    lateness: input.lateness,
    migrate: (state, upgrade) =>
      state
        .table<number, Held<T>>('held')
        .map((held) => ('event' in held ? { ...held, event: upgrade(held.event, 'event') } : held)),
    open: (context) =>
      new AsyncEngine(context, {
        project,
        concurrency,
        timeout,
        resume: (event, work) => (input.job?.skipper ? input.job.skipper.resume(input, event, work) : work()),
      }),
  }));
}
