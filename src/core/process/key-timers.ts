import { KeyMap } from '../../common/key-map.js';
import { type Key, keyId } from '../../common/keys.js';
import type { Index, Row } from '../../state/backend.js';
import { indexOn } from '../../state/indexes.js';
import type { Context, TimeDomain } from '../runtime/engine.js';
import { isMemoryOnly, MemoryQueue, type Queued } from './memory-queue.js';

/** Timers of one domain: for each key, at most one for each time. */
export interface KeyTimers {
  count(): number;
  set(key: Key, time: number): void;
  delete(key: Key, time: number): void;
  /** Only a job asks for these two. */
  keys?(): Iterable<Key>;
  forget?(key: Key): void;
}

type OnFire = (key: Key, time: number) => void;

export function openKeyTimers(context: Context<never>, domain: TimeDomain, onFire: OnFire): KeyTimers {
  return (isMemoryOnly(context) ? memoryTimers : storedTimers)(context, domain, onFire);
}

type TimerKey = readonly [key: Key, time: number];

function storedTimers(context: Context<never>, domain: TimeDomain, onFire: OnFire): KeyTimers {
  const name = `timers:${domain}`;
  const timers = context.timers<TimerKey>(name, domain, (timer, time) => onFire(timer[0], time));
  const table = context.state.table<TimerKey, number>(name);
  /** Built when a key is first forgotten, so that setting a timer does not pay for it otherwise. */
  let byKey: Index<Key, Row<TimerKey, number>> | undefined;
  return {
    count: () => timers.size,
    set: (key, time) => timers.set([key, time], time),
    delete: (key, time) => timers.delete([key, time]),
    *keys() {
      for (const row of table.rows()) yield row.key[0];
    },
    forget(key) {
      byKey ??= indexOn(table, 'key', (_, timer) => timer[0]);
      for (const row of byKey.range(key)) timers.delete(row.key);
    },
  };
}

interface Timer extends Queued {
  readonly key: Key;
  /** Its key's timers, by time. */
  readonly siblings: Map<number, Timer>;
}

/** Spelling a key and a time out as one key is most of what a stored timer costs. */
function memoryTimers(context: Context<never>, domain: TimeDomain, onFire: OnFire): KeyTimers {
  const byKey = new KeyMap<Map<number, Timer>>();
  const queue = context.queue(domain, (onEarlier) => new MemoryQueue(fire, onEarlier));
  let created = 0;

  function unlist({ key, timestamp, siblings }: Timer): void {
    if (siblings.size === 1) byKey.delete(keyId(key));
    else siblings.delete(timestamp);
  }

  function fire(timer: Timer): void {
    unlist(timer);
    onFire(timer.key, timer.timestamp);
  }

  return {
    count: () => queue.size,
    set(key, time) {
      const id = keyId(key);
      let siblings = byKey.get(id);
      if (!siblings) byKey.set(id, (siblings = new Map()));
      else if (siblings.has(time)) return;
      const timer = { timestamp: time, id: created++, key, siblings };
      siblings.set(time, timer);
      queue.add(timer);
    },
    delete(key, time) {
      const timer = byKey.get(keyId(key))?.get(time);
      if (!timer) return;
      unlist(timer);
      queue.delete(timer);
    },
  };
}
