import type { MonoTypeOperatorFunction } from 'rxjs';
import { checkCallbacks } from '../../common/options.js';
import { isLate } from '../runtime/channel.js';
import type { StateOptions } from '../runtime/engine.js';
import { checkStateOptions, stateful } from '../rxjs/stateful.js';
import { TimeSorter, waitingEvents } from './time-sorter.js';

export interface SortOptions<T> extends StateOptions {
  /** Takes the events at or behind the watermark, which are otherwise dropped with a warning. */
  onLate?: ((event: T) => void) | undefined;
}

/**
 * Holds each event until the watermark reaches its timestamp, and so emits them in order of time, with ties in
 * order of arrival. An event at or behind the watermark is late.
 *
 * @example
 * ```ts
 * of(3, 1, 2).pipe(withWatermark({ timestamp: (t) => t, maxDelay: 2 }), sortByTime()); // 1, 2, 3
 * ```
 */
export function sortByTime<T>(options: SortOptions<NoInfer<T>> = {}): MonoTypeOperatorFunction<T> {
  const name = 'sortByTime';
  checkStateOptions(name, options, ['onLate']);
  const { onLate } = options;
  checkCallbacks(name, { onLate });

  return stateful<T, T>({
    name,
    options,
    needsTime: true,
    comparesTimes: true,
    migrate: (state, upgrade) =>
      waitingEvents<T>(state).map((events) => events.map((event) => upgrade(event, 'event'))),
    open(context) {
      const sorter = new TimeSorter<T>(context, (event, timestamp) => context.out.element(event, timestamp));
      return {
        element(event, timestamp) {
          if (isLate(timestamp, context.watermark)) context.late(event, onLate);
          else sorter.add(event, timestamp);
        },
        keys: () => sorter.keys(),
        forget: (key) => sorter.forget(key),
        dropEvents: (test) => sorter.dropEvents(test),
      };
    },
  });
}
