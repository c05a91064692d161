import type { MonoTypeOperatorFunction } from 'rxjs';
import { type Duration, toMillis } from '../../common/duration.js';
import { invalidKey, isKey, type Key } from '../../common/keys.js';
import { checkFunction } from '../../common/options.js';
import type { StateOptions } from '../runtime/engine.js';
import { checkStateOptions, stateful } from '../rxjs/stateful.js';

export interface DedupeOptions extends StateOptions {
  /** For how much event time an identity is remembered. */
  within: Duration;
}

/**
 * Passes the first event of an identity, at `t`, and drops its repeats before `t + within`. They do not extend that
 * span. The identity is forgotten once the watermark has passed it, and a repeat that arrives even later gets through.
 *
 * @example
 * ```ts
 * event$.pipe(withWatermark({ timestamp: (e) => e.ts }), dedupe((e) => e.id, { within: '10m' }));
 * ```
 */
export function dedupe<T>(identify: (event: T) => Key, options: DedupeOptions): MonoTypeOperatorFunction<T> {
  const name = 'dedupe';
  checkFunction(name, 'identify', identify);
  checkStateOptions(name, options ?? {}, ['within']);
  const within = toMillis(name, 'within', options?.within, 1);

  return stateful<T, T>({
    name,
    options,
    needsTime: true,
    comparesTimes: true,
    open(context) {
      // An identity's timer, at the last millisecond of its span, is all that there is to remember.
      const seen = context.timers('seen', 'event', () => {});
      return {
        element(event, timestamp) {
          const identity = identify(event);
          if (!isKey(identity)) throw invalidKey(context.label, identity, event);
          if (timestamp <= (seen.get(identity) ?? -Infinity)) return;
          seen.set(identity, timestamp + within - 1);
          context.out.element(event, timestamp);
        },
        countKeys: () => seen.size,
      };
    },
  });
}
