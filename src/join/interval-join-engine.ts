import type { Key, Keyed } from '../common/keys.js';
import type { Sided } from '../core/process/sides.js';
import type { Context, Engine } from '../core/runtime/engine.js';
import { isInHeap } from '../state/heap/packed-table.js';
import { PackedSides } from './packed-sides.js';
import { StoredSides } from './stored-sides.js';
import type { Partner, Side, Sides, Waiting } from './waiting.js';

export interface JoinPlan<K, R> {
  /** Both bounds are inclusive. */
  readonly lower: number;
  readonly upper: number;
  readonly isOuter: Record<Side, boolean>;
  readonly join: (left: unknown, right: unknown) => R;
  readonly onLate: ((event: Keyed<K, unknown>, side: Side) => void) | undefined;
}

/** As in Flink's interval join, and unlike in its windows, an event on the watermark is still in time. */
const isBehind = (timestamp: number, watermark: number): boolean => timestamp < watermark;

export function openIntervalJoin<K extends Key, R>(
  context: Context<Keyed<K, R>>,
  { lower, upper, isOuter, join, onLate }: JoinPlan<K, R>,
): Engine<Sided<K, unknown, unknown>> {
  /** For how long after its timestamp an event can find a partner. */
  const keep = { left: Math.max(upper, 0), right: Math.max(-lower, 0) };
  const { state } = context;
  const isInner = !isOuter.left && !isOuter.right;
  const packed = isInner && isInHeap(state) ? new PackedSides<K>(state, keep, context.watermark) : undefined;
  const sides: Sides<K> = packed ?? new StoredSides<K>(context, keep, expire);

  function expire(side: Side, event: Waiting<K>, time: number): void {
    // Its own timestamp is behind the watermark by now, and would make the result late downstream.
    if (!event.matched && isOuter[side]) emit(side, event, undefined, time);
  }

  function emit(side: Side, { key, value }: Waiting<K>, partner: unknown, timestamp: number): void {
    const joined = side === 'left' ? join(value, partner) : join(partner, value);
    context.out.element({ key, value: joined }, timestamp);
  }

  function dropLate(event: Keyed<K, unknown>, side: Side): void {
    context.late(event, onLate && (() => onLate(event, side)));
  }

  return {
    element({ key, value, side }, timestamp) {
      if (isBehind(timestamp, context.watermark)) return dropLate({ key, value }, side);
      const event = { key, value, timestamp, matched: false };
      const partners =
        side === 'left'
          ? sides.meet(side, event, timestamp + lower, timestamp + upper)
          : sides.meet(side, event, timestamp - upper, timestamp - lower);
      // `for…of` would allocate an iterator for each event here.
      for (let index = 0; index < partners.length; index++) {
        const partner = partners[index] as Partner;
        emit(side, event, partner.value, Math.max(timestamp, partner.timestamp));
      }
    },
    advance: (watermark) => packed?.advance(watermark),
    rewind: () => packed?.rewind(),
    due: () => packed?.due() ?? Infinity,
    countKeys: () => sides.keyCount,
    keys: () => sides.keys(),
    forget: (key) => sides.forget(key as K),
    close: () => packed?.catchUp(),
  };
}
