import { type Observable, Subject } from 'rxjs';
import { show } from '../common/errors.js';
import { check, checkFunction } from '../common/options.js';
import type { Stream } from '../core/stream.js';
import { createJob, type Job } from '../job/job.js';
import { type JobOptions, toSettings } from '../job/options.js';
import type { Runtime } from '../job/runtime.js';
import { memoryStore } from '../state/stores/memory.js';
import { record } from './record.js';

/**
 * Runs a pipeline on the events twice, once with a checkpoint and a restart after each, and compares the outputs.
 * It catches memory that is not checkpointed, as in a stray `scan`. The input ends with a flush.
 * Rejects at the first difference, with an error that has the `index` and the `event`, and the `expected` and
 * `actual` outputs for it.
 *
 * @example
 * ```ts
 * await checkRecovery([1, 2], (event$) => event$.pipe(scan((a, b) => a + b)));
 * // Error: After a restart, event 1, 2, gave [2] instead of [3].
 * ```
 */
export async function checkRecovery<T, R, Classes>(
  events: Iterable<T>,
  pipeline: (event$: Observable<T>, job: Job) => Observable<R>,
  options: Pick<JobOptions<Classes>, 'codec'> = {},
): Promise<void> {
  check(Symbol.iterator in Object(events), 'checkRecovery', 'events', 'an array or another iterable', events);
  checkFunction('checkRecovery', 'pipeline', pipeline);
  const { codec } = toSettings('checkRecovery', { ...options, store: memoryStore() } as JobOptions);
  const describe = (outputs: R[]): string => codec.encode(outputs, () => 'An output');
  const steps = [...events];

  const start = (store = memoryStore()) => {
    const job = createJob('checkRecovery', { ...options, store, checkpointEvery: Infinity });
    const event$ = new Subject<T>();
    const source$ = job.source('events', event$, { onEnd: 'flush' }) as Stream<T>;
    const { members, run } = source$.lineage.job as Runtime;
    const output = record(pipeline(source$, job));
    const hasView = [...members.hosts.values()].some(({ definition }) => definition.isView);
    const settle = async (): Promise<R[]> => {
      await job.drain();
      // A view with `every` would still be waiting for the clock.
      run.take(() => members.publish(true));
      if (output.error !== undefined) throw output.error;
      return output.values.splice(0);
    };
    let shown: R[] | undefined;
    const step = async (index: number): Promise<R[]> => {
      // Only a view emits before any input. How often it does after that depends on the clock, so its last counts.
      const onStart = await settle();
      if (hasView && onStart.length > 0) shown = onStart.slice(-1);
      if (index < steps.length) event$.next(steps[index] as T);
      else event$.complete();
      const outputs = await settle();
      return shown ? (shown = [...shown, ...outputs].slice(-1)) : [...onStart, ...outputs];
    };
    return { job, step };
  };

  const steady = start();
  const store = memoryStore();
  try {
    for (let index = 0; index <= steps.length; index++) {
      const expected = await steady.step(index);
      const restarted = start(store);
      const actual = await restarted.step(index).finally(() => restarted.job.close());
      if (describe(actual) === describe(expected)) continue;
      const event = steps[index];
      const when = index < steps.length ? `event ${index}, ${show(event)},` : 'the end of the input';
      const message =
        `After a restart, ${when} gave ${describe(actual)} instead of ${describe(expected)}. ` +
        'Look for an RxJS operator with memory, such as scan, or a variable outside the state.';
      throw Object.assign(new Error(message), { index, event, expected, actual });
    }
  } finally {
    await steady.job.close();
  }
}
