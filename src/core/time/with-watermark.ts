import type { MonoTypeOperatorFunction } from 'rxjs';
import { type Duration, toMillis, toMillisOrNever } from '../../common/duration.js';
import type { TidemarkError } from '../../common/errors.js';
import { check, checkCallbacks, checkFunction, checkOptions } from '../../common/options.js';
import type { StateOptions } from '../runtime/engine.js';
import { checkStateOptions, stateful } from '../rxjs/stateful.js';
import { WatermarkEngine, type WatermarkGenerator } from './watermark-engine.js';

export interface WatermarkOptions<T> extends Pick<StateOptions, 'id'> {
  /** When the event happened: epoch milliseconds, a `Date`, or an ISO 8601 string with an offset. */
  timestamp: (event: T) => number | Date | string;
  /** How far out of order events may come. Default: 0. */
  maxDelay?: Duration | undefined;
  /** After this much silence, event time runs on with the clock from the newest timestamp. Default: never. */
  advanceAfter?: Duration | undefined;
  /** After this much silence, this input stops holding back a union or a join. Default: never. */
  idleAfter?: Duration | undefined;
  /** An event further than this beyond both the clock and the newest timestamp is set aside. Default: `'1h'`. */
  maxAhead?: Duration | undefined;
  /** Takes the events that are set aside, and those with an unusable timestamp, which otherwise error the stream. */
  onInvalid?: ((event: T, error: TidemarkError) => void) | undefined;
  /** Makes the watermarks in place of `maxDelay`. */
  generator?: WatermarkGenerator<T> | undefined;
}

const OPTIONS = ['timestamp', 'maxDelay', 'advanceAfter', 'idleAfter', 'maxAhead', 'onInvalid', 'generator'];

/**
 * Gives each event its timestamp. After each, the watermark is the newest timestamp − `maxDelay` − 1, as in Flink.
 * In a job it is stored under its source's id; a second one on that source needs an `id` of its own.
 *
 * @example
 * ```ts
 * event$.pipe(withWatermark({ timestamp: (e) => e.ts, maxDelay: '5s', advanceAfter: '2s' }));
 * ```
 */
export function withWatermark<T>(options: WatermarkOptions<NoInfer<T>>): MonoTypeOperatorFunction<T> {
  const name = 'withWatermark';
  checkStateOptions(name, options, OPTIONS);
  const { timestamp, onInvalid, generator, maxDelay } = options;
  checkFunction(name, 'timestamp', timestamp);
  checkCallbacks(name, { onInvalid });
  if (generator !== undefined) {
    checkOptions(`${name}: generator`, generator, ['onEvent', 'onTick', 'every']);
    const { onEvent, onTick } = generator;
    checkFunction(name, 'generator.onEvent or generator.onTick', onEvent ?? onTick);
    checkCallbacks(name, { 'generator.onTick': onTick });
    check(maxDelay === undefined, name, 'maxDelay', 'left out when there is a generator', maxDelay);
  }
  const settings = {
    timestamp,
    onInvalid,
    generator,
    maxDelay: toMillis(name, 'maxDelay', maxDelay ?? 0),
    advanceAfter: toMillisOrNever(name, 'advanceAfter', options.advanceAfter),
    idleAfter: toMillisOrNever(name, 'idleAfter', options.idleAfter),
    maxAhead: toMillisOrNever(name, 'maxAhead', options.maxAhead ?? '1h', 0),
    tickEvery: toMillis(name, 'generator.every', generator?.every ?? 200, 1),
  };
  return stateful<T, T>({
    name,
    options,
    givesTime: true,
    open: (context) => new WatermarkEngine(context, settings),
  });
}
