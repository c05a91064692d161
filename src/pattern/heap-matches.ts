import { KeyMap } from '../common/key-map.js';
import { type Key, type KeyId, keyId } from '../common/keys.js';
import { MemoryQueue } from '../core/process/memory-queue.js';
import type { Context } from '../core/runtime/engine.js';
import type { HeapTables } from '../state/heap/tables.js';
import { isMemoryOnly, type Keeper, type Kept } from './keeper.js';
import type { KeyMatches } from './key-matches.js';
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
      waitingByKey ??= grouped(queue.toArray(), (event) => event.key);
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
  for (const [id, branches] of grouped(rows.branches.rows(), ({ value }) => rows.keyOf(value)))
    linked.set(id, rows.link(rows.keyOf(branches[0].value), branches));
  for (const { key: id } of state.table<number, number>('queue').rows()) queue.add(rows.arrival(id, 1));

  const waiting = queue.toArray();
  const branches = linked.toArray().flatMap((matches) => matches.toArray());
  const steps = new Set(branches.map(({ step }) => step));
  for (const { previous } of steps) if (previous) steps.add(previous);
  const events = new Set([...waiting, ...Array.from(steps, ({ event }) => event)]);
  const lastId = rows.lastId();
  const allEvents = new PackedItems(state, 'events', 0, events, eventRow);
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

function grouped<T>(items: Iterable<T>, keyOf: (item: T) => Key): Map<KeyId, [T, ...T[]]> {
  const groups = new Map<KeyId, [T, ...T[]]>();
  for (const item of items) {
    const id = keyId(keyOf(item));
    if (!groups.get(id)?.push(item)) groups.set(id, [item]);
  }
  return groups;
}
