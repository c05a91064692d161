import type { Context, Engine } from '../runtime/engine.js';
import { monotonicClock } from '../rxjs/stream.js';

const DEFAULT_EVERY = 100;

export interface Pace extends Required<Pick<Engine<never>, 'publish' | 'rewind'>> {
  /** Says that there is something to show. */
  changed(this: void, timestamp?: number): void;
}

/** Decides when a view shows its changes: between turns, and at most once per `every`. */
export function pace(
  context: Context<never>,
  every: number | undefined,
  show: (timestamp: number) => void,
): Pace {
  const interval = every ?? DEFAULT_EVERY;
  const alarm = context.alarm(emit, monotonicClock);
  const afterEvent = context.lineage.table?.afterEvent ?? ((task) => task());
  let isStale = false;
  let emittedAt = -Infinity;
  let latest = -Infinity;

  function emit(): void {
    if (!isStale) return;
    isStale = false;
    alarm.set(Infinity);
    show(latest);
    // Afterwards, or a subscriber that takes longer than the interval would be called for every event.
    emittedAt = monotonicClock.now();
  }

  return {
    changed(timestamp = latest) {
      latest = Math.max(latest, timestamp);
      if (isStale) return;
      isStale = true;
      const waited = monotonicClock.now() - emittedAt;
      // Never within the turn: one event may change many rows, and they show together.
      if (waited >= interval) afterEvent(() => context.afterTurn(emit));
      else alarm.setDelay(interval - waited);
    },
    publish(isLast) {
      if (isLast || every === undefined) emit();
    },
    rewind() {
      latest = -Infinity;
    },
  };
}
