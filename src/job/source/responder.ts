import type { Observable } from 'rxjs';
import { type Duration, toMillis } from '../../common/duration.js';
import { show, TidemarkError } from '../../common/errors.js';
import { check, checkCallbacks, checkFunction, checkOptions } from '../../common/options.js';
import { Relay, type Sink, UNTIMED } from '../../core/runtime/channel.js';
import { clock, Stream, toStream } from '../../core/rxjs/stream.js';
import { MAX_DEPTH } from '../../state/checkpoint/codec.js';
import type { Job } from '../job.js';
import { Runtime } from '../lifecycle/runtime.js';

export interface ResponderOptions<T, R> {
  /** For a pipeline whose results come later, as after `mapAsync`: whether this result is that event's. */
  matches?: ((result: R, event: T) => boolean) | undefined;
  /** With `matches`: how long an event may go without a result before it is refused with `TIMEOUT`. Default: `'30s'`. */
  timeout?: Duration | undefined;
}

interface Question<T, R> {
  readonly event: T;
  results?: [R];
  settle(failure?: { error: unknown }): void;
}

/** Calls back before each event. */
class Notice<T> extends Relay<T, T> {
  readonly #onEvent: () => void;

  constructor(out: Sink<T>, onEvent: () => void) {
    super(out);
    this.#onEvent = onEvent;
  }

  element(value: T, timestamp: number): void {
    this.#onEvent();
    this.out.element(value, timestamp);
  }
}

/**
 * Subscribes a pipeline to a live source of its own, and gives a function that pushes one event and resolves to the
 * first result of that event, or to `undefined` if it has none. That result is not durable yet.
 *
 * @example
 * ```ts
 * const check = responder(job, 'logins', (login$: Observable<Login>) =>
 *   login$.pipe(withProcessingTime(), keyBy((e) => e.user), trailing({ tries: { span: '1m', of: count() } }, { id: 'tries' })),
 * );
 * const result = await check({ user: 'ada' }); // { key, event, value: { tries: 1 } }
 * ```
 */
export function responder<T, R>(
  job: Job,
  id: string,
  pipeline: (event$: Observable<T>) => Observable<R>,
  options: ResponderOptions<NoInfer<T>, NoInfer<R>> = {},
): (event: T) => Promise<R | undefined> {
  const where = 'responder';
  check(typeof job?.source === 'function', where, 'job', 'what createJob gave', job);
  checkFunction(where, 'pipeline', pipeline);
  checkOptions(where, options, ['matches', 'timeout']);
  const { matches } = options;
  checkCallbacks(where, { matches });
  const timeout = toMillis(where, 'timeout', options.timeout ?? '30s');

  let input: Sink<T> | undefined;
  const pushed$ = new Stream<T>({ origins: [], timed: false }, (sink) => (input = sink));
  const { lineage, connect } = toStream(where, job.source(id, pushed$, { scope: 'tab' }));
  const runtime = lineage.job;
  const isAlone = runtime instanceof Runtime && !runtime.settings.isShared;
  check(isAlone, where, 'job', 'one without shared tabs, where only the leader has the results', job.name);
  const { inbox, mailbox, settings } = runtime;

  /** By the sequence number of their events, and so the oldest first. */
  const questions = new Map<number, Question<T, R>>();
  let ended: { error: unknown } | undefined;
  const end = (error: unknown): void => {
    ended ??= { error };
    for (const question of questions.values()) question.settle(ended);
  };
  const onEvent = (): void => {
    const question = questions.get(inbox.handling);
    // Once the turn is over, it is known whether the event counts.
    mailbox.between(() => {
      const failure = runtime.lifecycle.is('failed') ? runtime.stopped : runtime.skipper?.skipped;
      if (failure || !matches || question?.results) question?.settle(failure);
    });
  };
  const onResult = (result: R): void => {
    const own = questions.get(inbox.handling);
    if (!matches && own) own.results ??= [result];
    if (!matches) return;
    for (const question of questions.values()) {
      if (question.results || !matches(result, question.event)) continue;
      question.results = [result];
      return question === own ? undefined : question.settle();
    }
  };
  const label = `${where} ${show(id)}`;
  const complete = (): void =>
    end(runtime.stopped?.error ?? new TidemarkError('SOURCE_ENDED', `${label}: its pipeline has completed.`));
  const event$ = new Stream<T>(lineage, (out, ...rest) => connect(new Notice(out, onEvent), ...rest));
  pipeline(event$).subscribe({ next: onResult, error: end, complete });

  return async (event) => {
    // One bad event would end the source for every caller.
    settings.codec.encode(event, () => `An event of ${label}`, MAX_DEPTH);
    // The subscription waits for the end of a turn, and a test's fixture may hold a source back.
    if (!input) await job.ready;
    const failure = ended ?? runtime.stopped;
    if (failure) throw failure.error;
    const sequence = inbox.sequence + 1;
    return new Promise((resolve, reject) => {
      const problem = `no result matches the event ${show(event)} after ${timeout} ms. Filter no event out.`;
      const giveUp = (): void =>
        question.settle({ error: new TidemarkError('TIMEOUT', `${label}: ${problem}`) });
      const cancel = matches && clock.sleep(timeout, giveUp);
      const question: Question<T, R> = {
        event,
        settle(failed) {
          cancel?.();
          questions.delete(sequence);
          if (failed) reject(failed.error);
          else resolve(question.results?.[0]);
        },
      };
      questions.set(sequence, question);
      input?.element(event, UNTIMED);
    });
  };
}
