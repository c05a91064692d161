import type { MonoTypeOperatorFunction } from 'rxjs';
import type { StateOptions } from './engine.js';
import { Pacer } from './pacer.js';
import { checkStateOptions, stateful } from './stateful.js';
import { ownSignals } from './watermark-engine.js';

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
      const time = context.state.cell('time', { watermark: -Infinity });
      const raise = (watermark: number): void => {
        if (watermark <= time.value.watermark) return;
        time.value.watermark = watermark;
        time.touch();
        context.out.watermark(watermark);
      };
      const pacer = new Pacer(context, raise);
      return {
        signals: ownSignals(context, raise),
        start() {
          context.out.watermark(time.value.watermark);
          pacer.start(1);
        },
        element(event) {
          pacer.catchUp();
          context.out.element(event, time.value.watermark + 1);
        },
      };
    },
  });
}
