import type { Key, Keyed } from '../common/keys.js';
import type { Context, Engine } from '../core/runtime/engine.js';
import { admission } from './admission.js';
import { LaneState } from './lane-state.js';
import { bucketOf, isExpired, type Plan, resultOfOne } from './lanes.js';

/** An event with its metrics. */
export interface TrailingResult<K, T, V> extends Keyed<K, V> {
  event: T;
}

export function openTrailing<K extends Key, T, V>(
  context: Context<TrailingResult<K, T, V>>,
  { lanes, read }: Plan<T>,
  onLate: ((event: Keyed<K, T>) => void) | undefined,
): Engine<Keyed<K, T>> {
  const { state, out } = context;
  const admits = admission(context, lanes, onLate);
  const stored = lanes.map((lane) => new LaneState(lane, state, expireBy));
  const time = state.cell('time', { newest: -Infinity });
  // A key's timer is at its next bucket's expiry. It also wakes a clock-driven input, which keeps `get` current.
  const timers = context.timers<Key>('expiry', 'event', expire);

  function expireBy(key: Key, due: number): void {
    if (due < (timers.get(key) ?? Infinity)) timers.set(key, due);
  }

  function expire(key: Key): void {
    // A flush ends time without making anything old, so the final values can still be read.
    if (context.watermark === Infinity) return;
    let due = Infinity;
    for (const buckets of stored) due = Math.min(due, buckets.expire(key, context.watermark));
    if (due < Infinity) timers.set(key, due);
  }

  function answer(key: K, event: T, timestamp: number): V {
    const results = stored.map((buckets) => {
      const { lane } = buckets;
      const start = bucketOf(lane, timestamp);
      if (isExpired(lane, start, context.watermark)) return resultOfOne(lane, event);
      return buckets.answer(key, start, event, timestamp);
    });
    return read(results) as V;
  }

  return {
    element(keyed, timestamp) {
      if (!admits(keyed, timestamp)) return;
      const { key, value: event } = keyed;
      if (timestamp > time.value.newest) {
        time.value.newest = timestamp;
        time.touch();
      }
      out.element({ key, event, value: answer(key, event, timestamp) }, timestamp);
    },
    get(key) {
      const { watermark } = context;
      const now = Math.max(time.value.newest, watermark < Infinity ? watermark + 1 : -Infinity);
      const isKnown = stored.some(({ byKey }) => byKey.count(key) > 0);
      return isKnown ? read(stored.map((buckets) => buckets.read(key, now))) : undefined;
    },
    rewind() {
      time.value.newest = -Infinity;
      time.touch();
    },
    // A flush leaves the buckets without their timers.
    countKeys: () => Math.max(timers.size, ...stored.map(({ byKey }) => byKey.size)),
    *keys() {
      for (const { byKey } of stored) yield* byKey.keys();
      // A timer outlives the buckets of a metric that a release has removed.
      for (const { key } of state.table('expiry').rows()) yield key;
    },
    forget(key) {
      for (const buckets of stored) buckets.expire(key, Infinity);
      timers.delete(key);
    },
  };
}
