import type { MonoTypeOperatorFunction } from 'rxjs';
import { type Duration, toMillis, toMillisOrNever } from '../../common/duration.js';
import { type TidemarkError, VERBOSE } from '../../common/errors.js';
import { isKey, type Key } from '../../common/keys.js';
import { check, checkCallbacks, checkChoice, checkFunction, checkOptions } from '../../common/options.js';
import type { StateOptions } from '../runtime/engine.js';
import { checkStateOptions, stateful } from '../rxjs/stateful.js';
import { MAX_AHEAD } from './rewind.js';
import { zoneOf } from './timestamps.js';
import { WatermarkEngine, type WatermarkGenerator } from './watermark-engine.js';

export interface WatermarkOptions<T> extends Pick<StateOptions, 'id'> {
  /** When the event happened: epoch milliseconds, a `Date`, or an ISO 8601 string with an offset. */
  timestamp: (event: T) => number | bigint | Date | string;
  /** The zone of the strings that have no offset, such as `'UTC'` or `'Europe/Paris'`. */
  timeZone?: string | undefined;
  /** How far out of order events may come. Default: 0. */
  maxDelay?: Duration | undefined;
  /** After this much silence, event time runs on with the clock from the newest timestamp. Default: never. */
  advanceAfter?: Duration | undefined;
  /** After this much silence, this input stops holding back a union or a join. Default: never. */
  idleAfter?: Duration | undefined;
  /** An event further than this beyond both the clock and the newest timestamp is set aside. Default: `'1h'`. */
  maxAhead?: Duration | undefined;
  /** An event that is stamped later than its arrival counts at its arrival, so that no sender's clock can make others late. */
  clampToClock?: boolean | undefined;
  /** Takes the events that are set aside, and those with an unusable timestamp, which otherwise error the stream. */
  onInvalid?: ((event: T, error: TidemarkError) => void) | undefined;
  /** Makes the watermarks in place of `maxDelay`. */
  generator?: WatermarkGenerator<T> | undefined;
  /** Keeps a watermark for each partition. The stream's is the least of those that are not silent. */
  partition?: ((event: T) => Key) | undefined;
  /** The partitions to wait for before there is any watermark: how many, or which. */
  partitions?: number | readonly Key[] | undefined;
}

const OPTIONS = [
  'timestamp',
  'timeZone',
  'maxDelay',
  'advanceAfter',
  'idleAfter',
  'maxAhead',
  'clampToClock',
  'onInvalid',
  'generator',
  'partition',
  'partitions',
];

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
  const { timestamp, onInvalid, generator, maxDelay, clampToClock, partition, partitions } = options;
  checkFunction(name, 'timestamp', timestamp);
  checkCallbacks(name, { onInvalid, partition });
  checkChoice(name, 'clampToClock', clampToClock, [true, false]);
  if (partitions !== undefined) {
    checkFunction(name, 'partition', partition);
    const isValid =
      typeof partitions === 'number'
        ? Number.isInteger(partitions) && partitions > 0
        : Array.isArray(partitions) && isKey(partitions);
    check(isValid, name, 'partitions', VERBOSE && 'a count or a list of keys', partitions);
  }
  if (generator !== undefined) {
    checkOptions(`${name}: generator`, generator, ['onEvent', 'onTick', 'every']);
    const { onEvent, onTick } = generator;
    checkFunction(name, VERBOSE ? 'generator.onEvent or generator.onTick' : 'generator', onEvent ?? onTick);
    checkCallbacks(name, { 'generator.onTick': onTick });
    for (const [option, value] of Object.entries({ maxDelay, partition }))
      check(value === undefined, name, option, VERBOSE && 'left out when there is a generator', value);
  }
  const advanceAfter = toMillisOrNever(name, 'advanceAfter', options.advanceAfter);
  const idleAfter = toMillisOrNever(name, 'idleAfter', options.idleAfter);
  const maxAhead = toMillisOrNever(name, 'maxAhead', options.maxAhead ?? MAX_AHEAD, 0);
  const settings = {
    timestamp,
    onInvalid,
    generator,
    maxDelay: toMillis(name, 'maxDelay', maxDelay ?? 0),
    advanceAfter,
    idleAfter,
    patience: Math.min(advanceAfter, idleAfter),
    maxAhead,
    clampToClock,
    zone: zoneOf(name, options.timeZone),
    partition,
    partitions: partitions ?? 0,
    tickEvery: toMillis(name, 'generator.every', generator?.every ?? 200, 1),
  };
  return stateful<T, T>({
    name,
    options,
    givesTime: true,
    maxAhead,
    open: (context) => new WatermarkEngine(context, settings),
  });
}
