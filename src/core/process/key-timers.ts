import { KeyMap } from '../../common/key-map.js';
import { type Key, keyId } from '../../common/keys.js';
import type { Index, Row } from '../../state/backend.js';
import { isInHeap, pack, type Part } from '../../state/heap/packed-table.js';
import type { HeapTables } from '../../state/heap/tables.js';
import { indexOn } from '../../state/indexes.js';
import type { Context, TimeDomain } from '../runtime/engine.js';
import { MemoryQueue, type Queued } from './memory-queue.js';

/** Timers of one domain: for each key, at most one for each time. */
export interface KeyTimers {
  count(): number;
  set(key: Key, time: number): void;
  delete(key: Key, time: number): void;
  keys(): Iterable<Key>;
  forget(key: Key): void;
}

type OnFire = (key: Key, time: number) => void;

export function openKeyTimers(context: Context<never>, domain: TimeDomain, onFire: OnFire): KeyTimers {
  const { state } = context;
  return isInHeap(state)
    ? packedTimers(context, state, domain, onFire)
    : storedTimers(context, domain, onFire);
}

type TimerKey = readonly [key: Key, time: number];

const tableOf = (domain: TimeDomain): string => `timers:${domain}`;

function storedTimers(context: Context<never>, domain: TimeDomain, onFire: OnFire): KeyTimers {
  const name = tableOf(domain);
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

interface Timer extends Queued, Part {
  readonly key: Key;
  /** Its key's timers, by time. Unset once it has gone. */
  siblings: Map<number, Timer> | undefined;
  isStored: boolean;
}

const rowOf = ({ key, timestamp }: Timer): Row<TimerKey, number> => ({
  key: [key, timestamp],
  value: timestamp,
});

/** Spelling a key and a time out as one key is most of what a stored timer costs. In the heap, only a checkpoint does. */
function packedTimers(
  context: Context<never>,
  state: HeapTables,
  domain: TimeDomain,
  onFire: OnFire,
): KeyTimers {
  const byKey = new KeyMap<Map<number, Timer>>();
  const queue = context.queue(domain, (onEarlier) => new MemoryQueue(fire, onEarlier));
  const timersOf = (key: Key): Timer[] => [...(byKey.get(keyId(key))?.values() ?? [])];
  let created = 0;

  for (const { key } of state.table<TimerKey, number>(tableOf(domain)).rows()) add(key[0], key[1], true);
  // A restore breaks ties by the order of the rows. New ones are written by age, and all of them as they will fire.
  const table = pack<TimerKey, number, Timer>(state, tableOf(domain), {
    get size() {
      return queue.size;
    },
    parts: () => queue.toArray(),
    rowsOf: (timer) => [rowOf(timer)],
    save(timer, _, write) {
      if (!timer.siblings) return;
      write([timer.key, timer.timestamp], timer.timestamp, !timer.isStored);
      timer.isStored = true;
    },
    isGone: ({ siblings }) => !siblings,
    group: (key) => timersOf(key).map(rowOf),
  });

  function add(key: Key, time: number, isStored: boolean): Timer | undefined {
    const id = keyId(key);
    let siblings = byKey.get(id);
    if (!siblings) byKey.set(id, (siblings = new Map()));
    else if (siblings.has(time)) return undefined;
    const timer: Timer = { timestamp: time, id: created++, key, siblings, marks: 0, isStored };
    siblings.set(time, timer);
    queue.add(timer);
    return timer;
  }

  function unlist(timer: Timer): void {
    const { key, timestamp, siblings } = timer;
    if (siblings?.size === 1) byKey.delete(keyId(key));
    else siblings?.delete(timestamp);
    timer.siblings = undefined;
    if (timer.isStored) table?.release([key, timestamp]);
  }

  function fire(timer: Timer): void {
    unlist(timer);
    onFire(timer.key, timer.timestamp);
  }

  function remove(timer: Timer | undefined): void {
    if (!timer) return;
    unlist(timer);
    queue.delete(timer);
  }

  return {
    count: () => queue.size,
    set(key, time) {
      const timer = add(key, time, false);
      if (timer) table?.mark(timer);
    },
    delete: (key, time) => remove(byKey.get(keyId(key))?.get(time)),
    keys: () => queue.toArray().map(({ key }) => key),
    forget: (key) => timersOf(key).forEach(remove),
  };
}
