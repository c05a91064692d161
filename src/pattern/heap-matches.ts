import { KeyMap } from '../common/key-map.js';
import { type KeyId, keyId } from '../common/keys.js';
import { MemoryQueue } from '../core/process/memory-queue.js';
import type { Context } from '../core/runtime/engine.js';
import type { HeapTables } from '../state/heap/tables.js';
import { isMemoryOnly, type Keeper, type Kept } from './keeper.js';
import { KeyMatches } from './key-matches.js';
import { branchRow, eventRow, MatchRows, stepRow } from './match-rows.js';
import { PackedItems } from './packed-items.js';
import type { Arrival } from './trail.js';

type Contents = Pick<Keeper, 'lastId' | 'events' | 'steps' | 'branches' | 'eventKeys'> & {
  readonly waiting: Kept<Arrival>;
};

/** In the heap every key stays linked up, and rows are made only for a checkpoint or a reader. */
export function heapMatches(
  context: Context<never>,
  state: HeapTables,
  onDue: (event: Arrival) => void,
): Keeper {
  const linked = new KeyMap<KeyMatches>();
  const queue = context.queue('event', (onEarlier) => new MemoryQueue(release, onEarlier));
  const { waiting, ...contents } = isMemoryOnly(state) ? counted() : restore(state, linked, queue);
  /** One scan serves until the queue next changes. */
  let waitingByKey: Map<KeyId, Arrival[]> | undefined;

  function release(event: Arrival): void {
    waitingByKey = undefined;
    waiting.delete(event);
    onDue(event);
  }

  return {
    ...contents,
    linked,
    wait(event) {
      waitingByKey = undefined;
      waiting.add(event);
      queue.add(event);
    },
    dropWaiting(key) {
      waitingByKey ??= byKey(queue.toArray());
      for (const event of waitingByKey.get(keyId(key)) ?? [])
        for (const holder of [queue, waiting, contents.events]) holder.delete(event);
      waitingByKey.delete(keyId(key));
    },
    countKeys: () => linked.size,
    matchingKeys: () => linked.toArray().map(({ key }) => key),
  };
}

/** Outside a job nobody asks for rows, and only their number matters. */
class Count implements Kept<unknown> {
  size = 0;

  add(): void {
    this.size++;
  }

  change(): void {}

  delete(): void {
    this.size--;
  }
}

function counted(): Contents {
  const [events, steps, branches, waiting] = [new Count(), new Count(), new Count(), new Count()];
  return { lastId: 0, events, steps, branches, waiting, eventKeys: () => [] };
}

/** Fills `linked` and `queue` from the tables, whose place the items then take. */
function restore(state: HeapTables, linked: KeyMap<KeyMatches>, queue: MemoryQueue<Arrival>): Contents {
  const rows = new MatchRows(state);
  const { events, steps, branches } = rows.link([...rows.branches.rows()], (key) => {
    const matches = linked.get(keyId(key)) ?? new KeyMatches(key);
    linked.set(keyId(key), matches);
    return matches;
  });
  for (const { key: id } of state.table<number, number>('queue').rows()) queue.add(rows.arrival(id, 1));

  const waiting = queue.toArray();
  const lastId = rows.lastId();
  const allEvents = new PackedItems(state, 'events', 0, [...events, ...waiting], eventRow);
  return {
    lastId,
    events: allEvents,
    steps: new PackedItems(state, 'steps', 0, steps, stepRow),
    branches: new PackedItems(
      state,
      'branches',
      0,
      branches,
      branchRow,
      (key) => linked.get(keyId(key))?.toArray() ?? [],
    ),
    waiting: new PackedItems(state, 'queue', 1, waiting, ({ timestamp }) => timestamp),
    eventKeys: () => allEvents.toArray().map(({ key }) => key),
  };
}

function byKey(events: readonly Arrival[]): Map<KeyId, Arrival[]> {
  const groups = new Map<KeyId, Arrival[]>();
  for (const event of events) {
    const id = keyId(event.key);
    if (!groups.get(id)?.push(event)) groups.set(id, [event]);
  }
  return groups;
}
