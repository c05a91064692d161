import type { Key } from '../common/keys.js';
import type { Context } from '../core/runtime/engine.js';
import type { Index, Row, Table, Tables, Timers } from '../state/backend.js';
import { indexOn } from '../state/indexes.js';
import { KeyMatches } from './key-matches.js';
import { type Arrival, arrival, type Status, Step } from './trail.js';

type StoredEvent = Pick<Arrival, 'key' | 'timestamp' | 'value'>;
/** `previous` is 0 for a first step. */
type StoredStep = readonly [event: number, stage: number, previous: number];
type StoredBranch = readonly [step: number, status: Status];

export function eventsOf(state: Tables): Table<number, StoredEvent> {
  return state.table('events');
}

/**
 * The partial matches of all keys, in three tables by id: branches end in steps, and steps hold events.
 * Only a branch's status ever changes, and a row goes with its last holder. So a checkpoint has only what is new.
 */
export class StoredMatches {
  readonly events: Table<number, StoredEvent>;
  readonly steps: Table<number, StoredStep>;
  readonly branches: Table<number, StoredBranch>;
  readonly branchesByKey: Index<Key, Row<number, StoredBranch>>;
  /** A timer for each event that waits. Those of equal time fire in order of arrival. */
  readonly #queue: Timers<number>;
  /** Built when a key is first forgotten. */
  #eventsByKey: Index<Key, Row<number, StoredEvent>> | undefined;

  constructor(context: Context<never>, onDue: (event: Arrival) => void) {
    const { state } = context;
    this.events = eventsOf(state);
    this.steps = state.table('steps');
    this.branches = state.table('branches');
    this.branchesByKey = indexOn(this.branches, 'key', (branch) => this.#event(this.#step(branch[0])[0]).key);
    this.#queue = context.timers('queue', 'event', (id: number) => onDue(this.#arrival(id, 1)));
  }

  /** Each step is older than a branch. */
  lastId(): number {
    return Math.max(this.events.lastKey() ?? 0, this.branches.lastKey() ?? 0);
  }

  /** Stores an event until it is due. */
  add({ id, key, timestamp, value }: Arrival): void {
    this.events.insert(id, { key, timestamp, value });
    this.#queue.set(id, timestamp);
  }

  /** Deletes the events of a key that has no partial matches, and says how many there were. */
  dropWaiting(key: Key): number {
    this.#eventsByKey ??= indexOn(this.events, 'key', (event) => event.key);
    const waiting = this.#eventsByKey.range(key);
    for (const { key: id } of waiting) {
      this.events.delete(id);
      this.#queue.delete(id);
    }
    return waiting.length;
  }

  /** Links a key's rows up, if it has any branches. */
  load(key: Key): KeyMatches | undefined {
    if (this.branchesByKey.count(key) === 0) return undefined;
    const branches = this.branchesByKey.range(key);
    const stored = new Map<number, StoredStep>();
    for (const { value: branch } of branches) {
      for (let [id] = branch, step; id !== 0 && !stored.has(id); id = step[2])
        stored.set(id, (step = this.#step(id)));
    }

    const events = new Map<number, Arrival>();
    const steps = new Map<number, Step>();
    const attempts = new Map<Arrival, Row<number, StoredBranch>[]>();
    // In order of creation, so that each step comes after the one that it goes on from.
    for (const [id, [eventId, stage, previousId]] of [...stored].sort(([a], [b]) => a - b)) {
      const event = events.get(eventId) ?? this.#arrival(eventId, 0);
      const step = new Step(id, event, stage, steps.get(previousId));
      events.set(eventId, event);
      steps.set(id, step);
      event.holders++;
      if (step.previous) step.previous.holders++;
      else attempts.set(event, []);
    }
    const stepOf = ([id]: StoredBranch): Step => steps.get(id) as Step;
    for (const row of branches) attempts.get(stepOf(row.value).start)?.push(row);

    const matches = new KeyMatches(key);
    for (const { key: id, value: branch } of [...attempts.values()].flat()) {
      stepOf(branch).holders++;
      matches.add(id, stepOf(branch), branch[1]);
    }
    return matches;
  }

  #arrival(id: number, holders: number): Arrival {
    const { key, timestamp, value } = this.#event(id);
    return arrival(id, key, timestamp, value, holders);
  }

  #event(id: number): StoredEvent {
    return this.events.get(id) as StoredEvent;
  }

  #step(id: number): StoredStep {
    return this.steps.get(id) as StoredStep;
  }
}
