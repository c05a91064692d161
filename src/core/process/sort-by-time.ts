import type { MonoTypeOperatorFunction } from 'rxjs';
import { type Key, type KeyId, keyId } from '../../common/keys.js';
import { checkCallbacks } from '../../common/options.js';
import type { Context, Engine, StateOptions } from '../runtime/engine.js';
import { checkStateOptions, stateful } from '../rxjs/stateful.js';
import { keyOfEvent } from './keyed-event.js';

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
      state.table<number, T[]>('events').map((events) => events.map((event) => upgrade(event, 'event'))),
    open: (context) => openSort(context, onLate),
  });
}

function openSort<T>(context: Context<T>, onLate: SortOptions<T>['onLate']): Engine<T> {
  const waiting = context.state.table<number, T[]>('events', true);
  /** A row has the events of many keys, which no index can find. One scan serves until the rows next change. */
  let timesByKey: Map<KeyId, Set<number>> | undefined;
  const releases = context.timers('releases', 'event', (timestamp: number) => {
    const events = waiting.get(timestamp) ?? [];
    timesByKey = undefined;
    waiting.delete(timestamp);
    for (const event of events) context.out.element(event, timestamp);
  });

  function* keyedTimes(): Iterable<[key: Key, timestamp: number]> {
    for (const { key: timestamp, value: events } of waiting.rows())
      for (const key of events.map(keyOfEvent)) if (key !== undefined) yield [key, timestamp];
  }

  function findTimes(): Map<KeyId, Set<number>> {
    const found = new Map<KeyId, Set<number>>();
    for (const [key, timestamp] of keyedTimes())
      found.set(keyId(key), (found.get(keyId(key)) ?? new Set<number>()).add(timestamp));
    return found;
  }

  return {
    element(event, timestamp) {
      if (timestamp <= context.watermark) return context.late(event, onLate);
      const row = waiting.row(timestamp) ?? waiting.insert(timestamp, []);
      if (row.value.push(event) === 1) releases.set(timestamp, timestamp);
      timesByKey = undefined;
      waiting.touch(row);
    },
    *keys() {
      for (const [key] of keyedTimes()) yield key;
    },
    forget(key) {
      const id = keyId(key);
      const isKept = (event: T): boolean => {
        const other = keyOfEvent(event);
        return other === undefined || keyId(other) !== id;
      };
      timesByKey ??= findTimes();
      for (const timestamp of timesByKey.get(id) ?? []) {
        const kept = waiting.get(timestamp)?.filter(isKept) ?? [];
        if (kept.length > 0) waiting.set(timestamp, kept);
        else {
          waiting.delete(timestamp);
          releases.delete(timestamp);
        }
      }
      timesByKey.delete(id);
    },
  };
}
