import type { MonoTypeOperatorFunction } from 'rxjs';
import type { StateOptions } from '../runtime/engine.js';
import { Pacer } from '../runtime/pacer.js';
import { checkStateOptions, stateful } from '../rxjs/stateful.js';
import { MAX_AHEAD, rewindIfAhead } from './rewind.js';

/**
 * Stamps each event with the clock, so that every kind of window works on wall time. No event is ever late:
 * if the clock is set back, time stands still until it has caught up, or after more than an hour starts again.
 *
 * @example
 * ```ts
 * click$.pipe(withProcessingTime(), windowAll(tumbling('1s'), count())); // clicks per second
 * ```
 */
export function withProcessingTime<T>(options: Pick<StateOptions, 'id'> = {}): MonoTypeOperatorFunction<T> {
  const name = 'withProcessingTime';
  checkStateOptions(name, options);
  return stateful<T, T>({
    name,
    options,
    givesTime: true,
    maxAhead: MAX_AHEAD,
    open(context) {
      const pacer = new Pacer(context);
      return {
        start: () => pacer.start(1),
        element(event) {
          const now = context.now();
          if (now < context.watermark) rewindIfAhead(context, now, MAX_AHEAD, 0);
          context.raise(now - 1);
          context.out.element(event, context.watermark + 1);
        },
      };
    },
  });
}
