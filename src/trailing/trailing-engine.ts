import type { Key, Keyed } from '../common/keys.js';
import type { Context, Engine } from '../core/runtime/engine.js';
import { isInHeap } from '../state/heap/packed-table.js';
import { admission } from './admission.js';
import { bucketOf, isExpired, type Plan, resultOfOne } from './lanes.js';
import { packedLanes } from './packed-lanes.js';
import { storedLanes } from './stored-lanes.js';

/** An event with its metrics. */
export interface TrailingResult<K, T, V> extends Keyed<K, V> {
  event: T;
}

export function openTrailing<K extends Key, T, V>(
  context: Context<TrailingResult<K, T, V>>,
  plan: Plan<T>,
  onLate: ((event: Keyed<K, T>) => void) | undefined,
): Engine<Keyed<K, T>> {
  const { state, out } = context;
  const { read } = plan;
  const admits = admission(context, plan.lanes, onLate);
  const { lanes, ...upkeep } = isInHeap(state)
    ? packedLanes(state, plan.lanes, context.watermark)
    : storedLanes(context, plan.lanes);
  const time = state.cell('time', { newest: -Infinity });
  const results: unknown[] = [];

  return {
    ...upkeep,
    element(keyed, timestamp) {
      if (!admits(keyed, timestamp)) return;
      const { key, value: event } = keyed;
      if (timestamp > time.value.newest) {
        time.value.newest = timestamp;
        time.touch();
      }
      let index = 0;
      for (const buckets of lanes) {
        const { lane } = buckets;
        const start = bucketOf(lane, timestamp);
        results[index++] = isExpired(lane, start, context.watermark)
          ? resultOfOne(lane, event)
          : buckets.answer(key, start, event, timestamp);
      }
      out.element({ key, event, value: read(results) as V }, timestamp);
    },
    get(key) {
      const { watermark } = context;
      const now = Math.max(time.value.newest, watermark < Infinity ? watermark + 1 : -Infinity);
      const isKnown = lanes.some((buckets) => buckets.has(key));
      return isKnown ? read(lanes.map((buckets) => buckets.read(key, now))) : undefined;
    },
    rewind() {
      upkeep.rewind?.();
      time.value.newest = -Infinity;
      time.touch();
    },
  };
}
