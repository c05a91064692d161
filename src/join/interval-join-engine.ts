import type { Key, Keyed } from '../common/keys.js';
import { isMemoryOnly } from '../core/process/memory-queue.js';
import type { Sided } from '../core/process/sides.js';
import type { Context, Engine } from '../core/runtime/engine.js';
import { MemorySides } from './memory-sides.js';
import { StoredSides } from './stored-sides.js';
import type { Side, Sides, Waiting } from './waiting.js';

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
  const stored = new StoredSides<K>(context, keep, (side, event, time) => {
    // Its own timestamp is behind the watermark by now, and would make the result late downstream.
    if (!event.matched && isOuter[side]) emit(side, event, undefined, time);
  });
  const isInner = !isOuter.left && !isOuter.right;
  const memory = isInner && isMemoryOnly(context) ? new MemorySides(context, keep, stored) : undefined;
  const sides: Sides<K> = memory ?? stored;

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
      const partners =
        side === 'left'
          ? sides.match('right', key, timestamp + lower, timestamp + upper)
          : sides.match('left', key, timestamp - upper, timestamp - lower);
      const event = { key, value, timestamp, matched: partners.length > 0 };
      for (const partner of partners)
        emit(side, event, partner.value, Math.max(timestamp, partner.timestamp));
      sides.add(side, event);
    },
    advance() {
      if (context.isRewinding) memory?.clearAll();
    },
    countKeys: () => stored.keyCount,
    keys: () => stored.keys(),
    forget: (key) => stored.forget(key as K),
  };
}
