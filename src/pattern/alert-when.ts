import type { OperatorFunction } from 'rxjs';
import { isYes } from '../common/answer.js';
import { type Duration, toMillis } from '../common/duration.js';
import type { Key, Keyed } from '../common/keys.js';
import { checkCallbacks, checkFunction } from '../common/options.js';
import { TimeSorter, waitingEvents } from '../core/process/time-sorter.js';
import { isLate } from '../core/runtime/channel.js';
import type { Context, Engine, StateOptions } from '../core/runtime/engine.js';
import { checkStateOptions, stateful } from '../core/rxjs/stateful.js';

export interface AlertOptions<K, T> extends StateOptions {
  /** For how much event time the condition must hold. 0 fires on the first event that meets it. */
  for: Duration;
  /** Takes the events at or behind the watermark, which are otherwise dropped with a warning. */
  onLate?: ((event: Keyed<K, T>) => void) | undefined;
}

export interface Alert<T> {
  /** `true` as it fires, and `false` as it clears. */
  firing: boolean;
  /** The timestamp of the event with which the condition began to hold. */
  since: number;
  /** The key's latest event. */
  event: T;
}

/**
 * Emits once when a key's condition has held for a duration, and once when it then stops holding. An event decides it
 * until the key's next one. Events wait for the watermark and are taken in order of time.
 *
 * @example
 * ```ts
 * reading$.pipe(
 *   withWatermark({ timestamp: (r) => r.ts }),
 *   keyBy((r) => r.host),
 *   alertWhen((r) => r.load > 0.9, { for: '5m' }),
 * ); // { key: 'web-1', value: { firing: true, since, event } }
 * ```
 */
export function alertWhen<K extends Key, T>(
  condition: (event: T, key: K) => boolean,
  options: AlertOptions<NoInfer<K>, NoInfer<T>>,
): OperatorFunction<Keyed<K, T>, Keyed<K, Alert<T>>> {
  const name = 'alertWhen';
  checkFunction(name, 'condition', condition);
  checkStateOptions(name, options ?? {}, ['for', 'onLate']);
  const duration = toMillis(name, 'for', options?.for);
  const { onLate } = options;
  checkCallbacks(name, { onLate });

  return stateful<Keyed<K, T>, Keyed<K, Alert<T>>>({
    name,
    options,
    keyed: true,
    needsTime: true,
    comparesTimes: true,
    migrate(state, upgrade) {
      waitingEvents<Reading<K, T>>(state).map((readings) =>
        readings.map((each) => ({ ...each, value: upgrade(each.value, 'event', each.key) })),
      );
      state
        .table<K, Alert<T>>('alerts')
        .map((alert, key) => ({ ...alert, event: upgrade(alert.event, 'event', key) }));
    },
    open: (context) => openAlerts(context, condition, duration, onLate),
  });
}

/** The condition is asked on arrival, so that what it throws belongs to that event. */
interface Reading<K, T> extends Keyed<K, T> {
  holds: boolean;
}

function openAlerts<K extends Key, T>(
  context: Context<Keyed<K, Alert<T>>>,
  condition: (event: T, key: K) => boolean,
  duration: number,
  onLate: AlertOptions<K, T>['onLate'],
): Engine<Keyed<K, T>> {
  const { state, out, label } = context;
  /** The keys for which the condition holds. Those that are not yet firing have a deadline. */
  const alerts = state.table<K, Alert<T>>('alerts');
  const newest = state.cell('newest', { timestamp: -Infinity });
  const sorter = new TimeSorter(context, take);
  const deadlines = context.timers('deadlines', 'event', fire);

  function take({ key, value: event, holds }: Reading<K, T>, timestamp: number): void {
    const row = alerts.row(key);
    if (row && holds) alerts.update(row, { ...row.value, event });
    else if (holds) {
      alerts.insert(key, { firing: false, since: timestamp, event });
      deadlines.set(key, timestamp + duration);
    } else if (row) {
      const { firing, since } = row.value;
      remove(key);
      if (firing) out.element({ key, value: { firing: false, since, event } }, timestamp);
    }
  }

  function fire(key: K, deadline: number): void {
    // A flush makes every timer due, but says nothing about the time after the last event.
    if (context.watermark === Infinity && deadline > newest.value.timestamp) return remove(key);
    const alert = { ...(alerts.get(key) as Alert<T>), firing: true };
    alerts.set(key, alert);
    out.element({ key, value: { ...alert } }, deadline);
  }

  function remove(key: K): void {
    alerts.delete(key);
    deadlines.delete(key);
  }

  function setNewest(timestamp: number): void {
    newest.value.timestamp = timestamp;
    newest.touch();
  }

  return {
    element(event, timestamp) {
      if (isLate(timestamp, context.watermark)) return context.late(event, onLate);
      const { key, value } = event;
      sorter.add({ key, value, holds: isYes(label, condition(value, key), value) }, timestamp);
      if (timestamp > newest.value.timestamp) setNewest(timestamp);
    },
    rewind: () => setNewest(-Infinity),
    get(key) {
      const alert = alerts.get(key as K);
      return alert?.firing ? { ...alert } : undefined;
    },
    countKeys: () => alerts.size,
    *keys() {
      for (const { key } of alerts.rows()) yield key;
      yield* sorter.keys();
    },
    forget(key) {
      remove(key as K);
      sorter.forget(key);
    },
  };
}
