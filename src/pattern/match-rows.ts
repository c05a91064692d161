// The partial matches of all keys are stored in three tables by id: branches end in steps, and steps hold events.
// Only a branch's status ever changes, and a row goes with its last holder. So a checkpoint has only what is new.
// A fourth, `queue`, has the time of each event that waits.
import type { Key } from '../common/keys.js';
import type { Row, Table, Tables } from '../state/backend.js';
import type { KeyMatches } from './key-matches.js';
import { type Arrival, arrival, type Branch, type Status, Step } from './trail.js';

export type EventRow = Pick<Arrival, 'key' | 'timestamp' | 'value'>;
/** `previous` is 0 for a first step. */
export type StepRow = readonly [event: number, stage: number, previous: number];
export type BranchRow = readonly [step: number, status: Status];

export const eventRow = ({ key, timestamp, value }: Arrival): EventRow => ({ key, timestamp, value });
export const stepRow = ({ event, stage, previous }: Step): StepRow => [event.id, stage, previous?.id ?? 0];
export const branchRow = ({ step, status }: Branch): BranchRow => [step.id, status];

export function eventsOf(state: Tables): Table<number, EventRow> {
  return state.table('events');
}

interface Linked {
  readonly events: Iterable<Arrival>;
  readonly steps: Iterable<Step>;
  readonly branches: Iterable<Branch>;
}

/** Reads the tables. */
export class MatchRows {
  readonly events: Table<number, EventRow>;
  readonly steps: Table<number, StepRow>;
  readonly branches: Table<number, BranchRow>;

  constructor(state: Tables) {
    this.events = eventsOf(state);
    this.steps = state.table('steps');
    this.branches = state.table('branches');
  }

  /** Each step is older than a branch. */
  lastId(): number {
    return Math.max(this.events.lastKey() ?? 0, this.branches.lastKey() ?? 0);
  }

  keyOf([step]: BranchRow): Key {
    return (this.events.get(this.#step(step)[0]) as EventRow).key;
  }

  arrival(id: number, holders: number): Arrival {
    const { key, timestamp, value } = this.events.get(id) as EventRow;
    return arrival(id, key, timestamp, value, holders);
  }

  /** Links up all the branches of some keys, given oldest first, with their steps and events. */
  link(rows: readonly Row<number, BranchRow>[], matchesOf: (key: Key) => KeyMatches): Linked {
    const stored = new Map<number, StepRow>();
    for (const { value: branch } of rows) {
      for (let [id] = branch, step; id !== 0 && !stored.has(id); id = step[2])
        stored.set(id, (step = this.#step(id)));
    }

    const events = new Map<number, Arrival>();
    const steps = new Map<number, Step>();
    const attempts = new Map<Arrival, Row<number, BranchRow>[]>();
    // In order of creation, so that each step comes after the one that it goes on from.
    for (const [id, [eventId, stage, previousId]] of [...stored].sort(([a], [b]) => a - b)) {
      const event = events.get(eventId) ?? this.arrival(eventId, 0);
      const step = new Step(event, stage, steps.get(previousId));
      step.keep(id);
      events.set(eventId, event);
      steps.set(id, step);
      if (!step.previous) attempts.set(event, []);
    }
    const stepOf = ([id]: BranchRow): Step => steps.get(id) as Step;
    for (const row of rows) attempts.get(stepOf(row.value).start)?.push(row);

    const branches: Branch[] = [];
    for (const [{ key }, attempt] of attempts) {
      const matches = matchesOf(key);
      for (const { key: id, value } of attempt) branches.push(matches.add(id, stepOf(value), value[1]));
    }
    return { events: events.values(), steps: steps.values(), branches };
  }

  #step(id: number): StepRow {
    return this.steps.get(id) as StepRow;
  }
}
