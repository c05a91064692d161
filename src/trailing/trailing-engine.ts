import { show, TidemarkError } from '../common/errors.js';
import { type Key, type Keyed, type KeyId, keyId } from '../common/keys.js';
import { traitsOf } from '../core/aggregators/aggregator.js';
import type { Context, Engine } from '../core/runtime/engine.js';
import { alignDown } from '../window/assigners/tumbling.js';
import type { Lane, Plan } from './lanes.js';
import { type BucketKey, createSeries, type Series } from './series.js';

/** An event with its metrics. */
export interface TrailingResult<K, T, V> extends Keyed<K, V> {
  event: T;
}

const BEHIND =
  'answered an event behind the watermark, though the oldest buckets of its span may be gone. ' +
  'Raise maxDelay to keep them longer; that does not delay these results.';

export function openTrailing<K extends Key, T, V>(
  context: Context<TrailingResult<K, T, V>>,
  { lanes, read }: Plan<T>,
  onLate: ((event: Keyed<K, T>) => void) | undefined,
): Engine<Keyed<K, T>> {
  const { state, out } = context;
  const stored = lanes.map((lane) => ({
    lane,
    table: state.table<BucketKey, unknown>(lane.table, traitsOf(lane.aggregator).lists ?? false),
  }));
  const time = state.cell('time', { newest: -Infinity });
  // A key's timer is at its next bucket's expiry. It also wakes a clock-driven input, which keeps `get` current.
  const timers = context.timers<Key>('expiry', 'event', expire);
  const byKey = new Map<KeyId, Series<T>[]>();

  stored.forEach(({ table }, index) => {
    for (const { key, value } of table.rows()) seriesOf(key[0])[index]?.restore(key[1], value);
  });

  function seriesOf(key: Key): Series<T>[] {
    const id = keyId(key);
    let all = byKey.get(id);
    if (!all) byKey.set(id, (all = stored.map(({ lane, table }) => createSeries(key, lane, table))));
    return all;
  }

  function expire(key: Key): void {
    // A flush ends time without making anything old, so the final values can still be read.
    if (context.watermark === Infinity) return;
    let due = Infinity;
    for (const series of seriesOf(key)) due = Math.min(due, series.expire(context.watermark));
    if (due < Infinity) timers.set(key, due);
    else byKey.delete(keyId(key));
  }

  function answer(key: K, event: T, timestamp: number): V {
    let due = Infinity;
    const results = seriesOf(key).map((series) => {
      const { lane } = series;
      const last = lastMoment(lane, timestamp);
      // So far behind that this lane has nothing else left from its span, and no use for it.
      if (last <= context.watermark) return resultOfOne(lane, event);
      due = Math.min(due, last);
      series.add(alignDown(timestamp, lane.resolution, 0), event);
      return series.read(timestamp);
    });
    if (due < (timers.get(key) ?? Infinity)) timers.set(key, due);
    return read(results) as V;
  }

  return {
    element(keyed, timestamp) {
      const { key, value: event } = keyed;
      if (timestamp === Infinity) {
        const problem = `the event ${show(event)} is stamped with the end of time, as a global window's results are.`;
        const cure = 'Give it a time with withWatermark or withProcessingTime.';
        throw new TidemarkError('INVALID_TIMESTAMP', `${context.label}: ${problem} ${cure}`);
      }
      if (timestamp <= context.watermark) {
        if (lanes.every((lane) => lastMoment(lane, timestamp) <= context.watermark))
          return context.late(keyed, onLate);
        context.warn('behind', BEHIND);
      }
      if (timestamp > time.value.newest) {
        time.value.newest = timestamp;
        time.touch();
      }
      out.element({ key, event, value: answer(key, event, timestamp) }, timestamp);
    },
    get(key) {
      const { watermark } = context;
      const now = Math.max(time.value.newest, watermark < Infinity ? watermark + 1 : -Infinity);
      const all = byKey.get(keyId(key));
      return all && read(all.map((series) => series.read(now)));
    },
    countKeys: () => byKey.size,
  };
}

/** The last time at which an event with this timestamp counts. */
function lastMoment<T>(lane: Lane<T>, timestamp: number): number {
  return alignDown(timestamp, lane.resolution, 0) + lane.span - 1;
}

function resultOfOne<T>({ aggregator }: Lane<T>, event: T): unknown {
  return aggregator.result(aggregator.add(aggregator.create(), event));
}
