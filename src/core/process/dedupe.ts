import type { MonoTypeOperatorFunction } from 'rxjs';
import { type Duration, toMillis } from '../../common/duration.js';
import { invalidKey, isKey, type Key, keyId } from '../../common/keys.js';
import { checkFunction } from '../../common/options.js';
import type { Index, Row } from '../../state/backend.js';
import { indexOn } from '../../state/indexes.js';
import type { Context, Engine, StateOptions } from '../runtime/engine.js';
import { checkStateOptions, stateful } from '../rxjs/stateful.js';
import { keyOfEvent } from './keyed-event.js';

export interface DedupeOptions extends StateOptions {
  /** For how much event time an identity is remembered. */
  within: Duration;
}

/**
 * Passes the first event of an identity, at `t`, and drops its repeats before `t + within`. They do not extend that
 * span. The identity is forgotten once the watermark has passed it, and a repeat that arrives even later gets through.
 *
 * @example
 * ```ts
 * event$.pipe(withWatermark({ timestamp: (e) => e.ts }), dedupe((e) => e.id, { within: '10m' }));
 * ```
 */
export function dedupe<T>(identify: (event: T) => Key, options: DedupeOptions): MonoTypeOperatorFunction<T> {
  const name = 'dedupe';
  checkFunction(name, 'identify', identify);
  checkStateOptions(name, options ?? {}, ['within']);
  const within = toMillis(name, 'within', options?.within, 1);

  return stateful<T, T>({
    name,
    options,
    needsTime: true,
    comparesTimes: true,
    open: (context) => openDedupe(context, identify, within),
  });
}

function openDedupe<T>(context: Context<T>, identify: (event: T) => Key, within: number): Engine<T> {
  const { state, inJob } = context;
  // For a job to forget: the key of the `Keyed` event that an identity came with. Any other is its own key.
  const keys = state.table<Key, Key>('keys');
  let byKey: Index<Key, Row<Key, Key>> | undefined;
  const dropKey = (identity: Key): void => (keys.size > 0 ? keys.delete(identity) : undefined);
  // An identity's timer is at the last millisecond of its span.
  const seen = context.timers('seen', 'event', dropKey);

  return {
    element(event, timestamp) {
      const identity = identify(event);
      if (!isKey(identity)) throw invalidKey(context.label, identity, event);
      if (timestamp <= (seen.get(identity) ?? -Infinity)) return;
      seen.set(identity, timestamp + within - 1);
      dropKey(identity);
      const key = inJob ? keyOfEvent(event) : undefined;
      if (key !== undefined && keyId(key) !== keyId(identity)) keys.insert(identity, key);
      context.out.element(event, timestamp);
    },
    countKeys: () => seen.size,
    *keys() {
      for (const { key: identity } of state.table('seen').rows()) {
        const row = keys.row(identity);
        yield row ? row.value : identity;
      }
    },
    forget(key) {
      if (!keys.row(key)) seen.delete(key);
      byKey ??= indexOn(keys, 'key', (stored) => stored);
      for (const { key: identity } of byKey.range(key)) {
        seen.delete(identity);
        keys.delete(identity);
      }
    },
  };
}
