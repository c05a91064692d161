import { KeyMap } from '../common/key-map.js';
import { type Key, keyId } from '../common/keys.js';
import type { Table, Tables } from '../state/backend.js';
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
 */
export class Ledger {
  readonly #events: Table<number, StoredEvent>;
  readonly #steps: Table<number, StoredStep>;
  readonly #branches: Table<number, StoredBranch>;
  readonly #keys = new KeyMap<KeyMatches>();
  /** Only the order of ids matters, so a restore may go on from the highest that is left. */
  #lastId = 0;

  constructor(state: Tables) {
    this.#events = eventsOf(state);
    this.#steps = state.table('steps');
    this.#branches = state.table('branches');
    this.#restore();
  }

  get eventCount(): number {
    return this.#events.size;
  }

  /** The number of steps and branches. */
  get size(): number {
    return this.#steps.size + this.#branches.size;
  }

  get keyCount(): number {
    return this.#keys.size;
  }

  /** A key's partial matches. Call `forget` if there are none afterwards. */
  of(key: Key): KeyMatches {
    const id = keyId(key);
    let matches = this.#keys.get(id);
    if (!matches) this.#keys.set(id, (matches = new KeyMatches(key)));
    return matches;
  }

  forget(key: Key): void {
    this.#keys.delete(keyId(key));
  }

  addEvent(event: StoredEvent): number {
    return this.#events.insert(++this.#lastId, event).key;
  }

  /** Takes up a stored event for matching. It is held until `releaseEvent`. */
  holdEvent(id: number): { matches: KeyMatches; event: Arrival } {
    const { key, timestamp, value } = this.#events.get(id) as StoredEvent;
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

  /** Tables keep their order, so each row comes after those that it refers to. */
  #restore(): void {
    const events = new Map<number, { key: Key; event: Arrival }>();
    const steps = new Map<number, { attempt: Attempt; step: Step }>();
    for (const { key: id, value: stored } of this.#events.rows()) {
      const { key, timestamp, value } = stored;
      events.set(id, { key, event: { id, timestamp, value, holders: 0 } });
      this.#lastId = id;
    }
    for (const { key: id, value: stored } of this.#steps.rows()) {
      const [eventId, stage, previousId] = stored;
      const { key, event } = events.get(eventId) as { key: Key; event: Arrival };
      const previous = steps.get(previousId);
      const attempt = previous?.attempt ?? this.of(key).attemptFrom(event);
      steps.set(id, { attempt, step: link(id, event, stage, previous?.step) });
    }
    for (const { key: id, value: stored } of this.#branches.rows()) {
      const [stepId, status] = stored;
      enter({ id, status, ...(steps.get(stepId) as { attempt: Attempt; step: Step }) });
      this.#lastId = Math.max(this.#lastId, id);
    }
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
