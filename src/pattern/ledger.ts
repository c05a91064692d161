import { type Key, keyId } from '../common/keys.js';
import type { Cache, Index, Row, Table, Tables } from '../state/backend.js';
import { type Attempt, type Branch, KeyMatches } from './key-matches.js';
import type { Status } from './rules.js';
import { type Arrival, Step } from './trail.js';

export interface StoredEvent {
  readonly key: Key;
  readonly timestamp: number;
  readonly value: unknown;
}

/** `previous` is 0 for a first step. */
type StoredStep = readonly [event: number, stage: number, previous: number];
type StoredBranch = readonly [step: number, status: Status];

export function eventsOf(state: Tables): Table<number, StoredEvent> {
  return state.table('events');
}

/**
 * Keeps the partial matches of all keys, in three tables by id: branches end in steps, and steps hold events.
 * A row is written once and never changed, and goes with its last holder. So a checkpoint has only what is new.
 * A key's rows are linked up in memory when the key is needed, and stay so for as long as the cache keeps them.
 */
export class Ledger {
  readonly #events: Table<number, StoredEvent>;
  readonly #steps: Table<number, StoredStep>;
  readonly #branches: Table<number, StoredBranch>;
  readonly #branchesByKey: Index<Key, Row<number, StoredBranch>>;
  /** Built when a key is first forgotten. */
  #eventsByKey: Index<Key, Row<number, StoredEvent>> | undefined;
  readonly #linked: Cache<KeyMatches>;
  /** Only the order of ids matters, so a restore may go on from the highest that is left. */
  #lastId: number;

  constructor(state: Tables) {
    this.#events = eventsOf(state);
    this.#steps = state.table('steps');
    this.#branches = state.table('branches');
    this.#branchesByKey = this.#branches.index('key', ([step]) => this.#event(this.#step(step)[0]).key);
    this.#linked = state.cache();
    // Each step is older than a branch.
    this.#lastId = Math.max(this.#events.lastKey() ?? 0, this.#branches.lastKey() ?? 0);
  }

  get eventCount(): number {
    return this.#events.size;
  }

  /** The number of steps and branches. */
  get size(): number {
    return this.#steps.size + this.#branches.size;
  }

  get keyCount(): number {
    return this.#branchesByKey.size;
  }

  *keys(): Iterable<Key> {
    for (const { value } of this.#events.rows()) yield value.key;
  }

  /** Only those with partial matches, each once. */
  matchingKeys(): Iterable<Key> {
    return this.#branchesByKey.keys();
  }

  /** A key's partial matches. Call `release` if there are none afterwards. */
  of(key: Key): KeyMatches {
    const id = keyId(key);
    let matches = this.#linked.get(id);
    if (!matches) this.#linked.set(id, (matches = this.#load(key)));
    return matches;
  }

  release(key: Key): void {
    this.#linked.delete(keyId(key));
  }

  /** Removes all of a key, and returns the ids of its events that were waiting to be matched. */
  forget(key: Key): number[] {
    const matches = this.of(key);
    while (matches.oldest) for (const branch of matches.oldest.branches) this.removeBranch(branch);
    this.release(key);
    this.#eventsByKey ??= this.#events.index('key', (event) => event.key);
    const waiting = this.#eventsByKey.range(key).map((row) => row.key);
    for (const id of waiting) this.#events.delete(id);
    return waiting;
  }

  addEvent(event: StoredEvent): number {
    return this.#events.insert(++this.#lastId, event).key;
  }

  /** Takes up a stored event for matching. It is held until `releaseEvent`. */
  holdEvent(id: number): { matches: KeyMatches; event: Arrival } {
    const { key, timestamp, value } = this.#event(id);
    return { matches: this.of(key), event: { id, timestamp, value, holders: 1 } };
  }

  releaseEvent(event: Arrival): void {
    if (--event.holders === 0) this.#events.delete(event.id);
  }

  /** Adds a step, which must be given a branch. */
  addStep(event: Arrival, stage: number, previous: Step | undefined): Step {
    const { key: id } = this.#steps.insert(++this.#lastId, [event.id, stage, previous?.id ?? 0]);
    return link(id, event, stage, previous);
  }

  addBranch(attempt: Attempt, step: Step, status: Status): Branch {
    const { key: id } = this.#branches.insert(++this.#lastId, [step.id, status]);
    return enter({ id, attempt, step, status });
  }

  /** Removes a branch, with the steps and events that only it held. */
  removeBranch(branch: Branch): void {
    branch.attempt.matches.remove(branch);
    this.#branches.delete(branch.id);
    for (let step: Step | undefined = branch.step; step && --step.holders === 0; step = step.previous) {
      this.#steps.delete(step.id);
      this.releaseEvent(step.event);
    }
  }

  #event(id: number): StoredEvent {
    return this.#events.get(id) as StoredEvent;
  }

  #step(id: number): StoredStep {
    return this.#steps.get(id) as StoredStep;
  }

  #load(key: Key): KeyMatches {
    const matches = new KeyMatches(key);
    const branches = this.#branchesByKey.range(key);
    if (branches.length === 0) return matches;
    const stored = new Map<number, StoredStep>();
    for (const { value: branch } of branches) {
      for (let [id] = branch, step; id !== 0 && !stored.has(id); id = step[2])
        stored.set(id, (step = this.#step(id)));
    }

    const events = new Map<number, Arrival>();
    const steps = new Map<number, { attempt: Attempt; step: Step }>();
    // In order of creation, so that each step comes after the one that it goes on from.
    for (const [id, [eventId, stage, previousId]] of [...stored].sort(([a], [b]) => a - b)) {
      const { timestamp, value } = this.#event(eventId);
      const event = events.get(eventId) ?? { id: eventId, timestamp, value, holders: 0 };
      const previous = steps.get(previousId);
      const attempt = previous?.attempt ?? matches.attemptFrom(event);
      events.set(eventId, event);
      steps.set(id, { attempt, step: link(id, event, stage, previous?.step) });
    }
    for (const {
      key: id,
      value: [stepId, status],
    } of branches) {
      const { attempt, step } = steps.get(stepId) as { attempt: Attempt; step: Step };
      enter({ id, attempt, step, status });
    }
    return matches;
  }
}

function link(id: number, event: Arrival, stage: number, previous: Step | undefined): Step {
  event.holders++;
  if (previous) previous.holders++;
  return new Step(id, event, stage, previous);
}

function enter(branch: Branch): Branch {
  branch.step.holders++;
  branch.attempt.matches.add(branch);
  return branch;
}
