import { type Observable, Subject } from 'rxjs';
import { show } from '../common/errors.js';
import { check, checkFunction } from '../common/options.js';
import type { Sink } from '../core/runtime/channel.js';
import type { Stream } from '../core/rxjs/stream.js';
import { createJob, type Job } from '../job/job.js';
import { jobOf } from '../job/sink/sink-job.js';
import { type JobOptions, toSettings } from '../job/options.js';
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
    const { topology, mailbox } = jobOf(source$.lineage);
    const output = record(pipeline(source$, job));
    // What comes before the job has started, as from `startWith`, depends on no state.
    output.values.length = 0;
    const views = [...topology.operators.values()].flatMap(({ definition, out }) =>
      definition.isView ? gate(out) : [],
    );
    const settle = async (): Promise<R[]> => {
      await job.drain();
      return output.values.splice(0);
    };
    const showViews = (): Promise<R[]> => {
      for (const show of views) {
        mailbox.take(() => topology.publish(true));
        mailbox.take(show);
      }
      return settle();
    };
    const step = async (index: number): Promise<R[]> => {
      const onStart = await settle();
      // As a restart does, so that what follows the views, such as `combineLatest`, has seen the same in both runs.
      await showViews();
      if (index < steps.length) event$.next(steps[index] as T);
      else event$.complete();
      return [...onStart, ...(await settle()), ...(await showViews())];
    };
    /** The error of a pipeline that the job has refused may come as late as the job's closing. */
    const checked = <V>(outcome: Promise<V>): Promise<V> =>
      outcome.finally(() => output.error !== undefined && Promise.reject(output.error));
    return { job, step, checked };
  };

  const steady = start();
  const store = memoryStore();
  try {
    for (let index = 0; index <= steps.length; index++) {
      const expected = await steady.checked(steady.step(index));
      const restarted = start(store);
      const actual = await restarted.checked(restarted.step(index).finally(() => restarted.job.close()));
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

/** How often a view emits depends on the clock. This holds its rows back, but for its end and the returned function. */
function gate(out: Sink<unknown>): () => void {
  const [element, end] = [out.element.bind(out), out.end.bind(out)];
  let show: (() => void) | undefined;
  out.element = (rows, timestamp) => (show = () => element([...(rows as unknown[])], timestamp));
  out.end = (flush) => {
    show?.();
    end(flush);
  };
  return () => show?.();
}
