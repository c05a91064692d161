import type { MonoTypeOperatorFunction } from 'rxjs';
import type { StateOptions } from '../runtime/engine.js';
import { Pacer } from '../runtime/pacer.js';
import { checkStateOptions, stateful } from '../rxjs/stateful.js';

/**
 * Stamps each event with the clock, so that every kind of window works on wall time. No event is ever late:
 * if the clock is set back, time stands still until it has caught up.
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
    open(context) {
      const pacer = new Pacer(context);
      return {
        start: () => pacer.start(1),
        element(event) {
          pacer.catchUp();
          context.out.element(event, context.watermark + 1);
        },
      };
    },
  });
}
