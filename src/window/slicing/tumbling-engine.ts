import type { Key } from '../../common/keys.js';
import type { Context, Engine } from '../../core/runtime/engine.js';
import type { Row, Table } from '../../state/backend.js';
import { expiryOf, hasClosed, hasExpired, lastMillisecond, type TimeWindow } from '../boundaries.js';
import { checkFinite, type KeyedEvent, type Plan } from '../plan.js';
import { Slices } from './slices.js';

/**
 * Back-to-back windows under the default trigger. All keys share a window's table and its one timer, so an event
 * costs one look-up. A job finds its keys through `slices`.
 */
export function openTumbling(
  context: Context<unknown>,
  { fold, lateness, onLate, emit }: Plan<TimeWindow>,
  windowAt: (timestamp: number) => TimeWindow,
): Engine<KeyedEvent> & { slices: Slices } {
  const slices = new Slices(context.state, fold);
  /** The open window that took the last event, and will most likely take the next. */
  let recent: (TimeWindow & { table: Table }) | undefined;

  // A window's timer rings as it closes, and again as it expires.
  const timers = context.timers<number>('ends', 'event', (start, time) => {
    const window = windowAt(start);
    const closesAt = lastMillisecond(window);
    recent = undefined;
    if (time === closesAt) for (const row of slices.create(start).rows()) fire(row, window, 'onTime');
    if (hasExpired(closesAt, lateness, time)) slices.drop(start);
    else timers.set(start, expiryOf(closesAt, lateness));
  });

  function fire({ key, value }: Row<Key, unknown>, window: TimeWindow, timing: 'onTime' | 'late'): void {
    emit(context, { key, window, value: fold.result(value), timing }, lastMillisecond(window));
  }

  function addToAnother(event: KeyedEvent, timestamp: number): void {
    checkFinite(context.label, event.value, timestamp);
    const window = windowAt(timestamp);
    const { start, end } = window;
    const closesAt = lastMillisecond(window);
    if (hasExpired(closesAt, lateness, context.watermark)) return context.late(event, onLate);
    const isOpen = !hasClosed(closesAt, context.watermark);
    const table = slices.create(start);
    const row = slices.add(table, event, timestamp);
    timers.set(start, isOpen ? closesAt : expiryOf(closesAt, lateness));
    if (isOpen) recent = { start, end, table };
    else fire(row, window, 'late');
  }

  return {
    element(event, timestamp) {
      if (recent && timestamp >= recent.start && timestamp < recent.end)
        slices.add(recent.table, event, timestamp);
      else addToAnother(event, timestamp);
    },
    slices,
  };
}
