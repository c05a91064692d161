import type { MonoTypeOperatorFunction } from 'rxjs';
import { TidemarkError } from '../../common/errors.js';
import { checkCallbacks, checkFunction, checkName } from '../../common/options.js';
import { randomId } from '../../common/random-id.js';
import type { StateOptions } from '../../core/runtime/engine.js';
import { checkStateOptions, stateful } from '../../core/rxjs/stateful.js';
import { type DeliveryOptions, Outbox } from './outbox.js';
import { jobOf } from './sink-job.js';

export interface DeliverOptions<T> extends StateOptions, DeliveryOptions<T> {
  id: string;
}

/** More undelivered results than this fail the job. A tenth of it pauses the replayable sources. */
const MAX_UNDELIVERED = 1_000_000;

/**
 * Passes results on, and also sends them, in order, once a checkpoint has made them final. A batch is retried until
 * it succeeds, over restarts too. A result keeps its id, so a receiver that ignores repeated ids counts it once.
 *
 * @example
 * ```ts
 * result$.pipe(deliver({ id: 'upload', send: (batch) => fetch('/results', { method: 'POST', body: JSON.stringify(batch) }) }));
 * ```
 */
export function deliver<T>(options: DeliverOptions<NoInfer<T>>): MonoTypeOperatorFunction<T> {
  const name = 'deliver';
  checkStateOptions(name, options, ['send', 'onError']);
  checkName(name, 'id', options.id);
  checkFunction(name, 'send', options.send);
  checkCallbacks(name, { onError: options.onError });

  return stateful<T, T>((input) => ({
    name,
    options,
    open(context) {
      const outbox = Outbox.of(jobOf(input), context, options);
      const prefix = randomId();
      let count = 0;
      return {
        element(value, timestamp) {
          if (outbox.size >= MAX_UNDELIVERED) {
            const problem = `${MAX_UNDELIVERED} results are undelivered. Mend the receiver, or have onError drop batches.`;
            throw new TidemarkError('LIMIT_REACHED', `${context.label}: ${problem}`);
          }
          outbox.add(`${prefix}-${++count}`, value);
          context.out.element(value, timestamp);
        },
        isBusy: () => outbox.size >= MAX_UNDELIVERED / 10,
        countKeys: () => outbox.size,
      };
    },
  }));
}
