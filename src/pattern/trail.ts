// Partial matches that began alike share that beginning: each is the tip of a chain of steps.
import type { Key } from '../common/keys.js';
import { checkChoice } from '../common/options.js';
import type { Part } from '../state/heap/packed-table.js';
import type { Chain, Linked } from './chain.js';
import type { MatchedSoFar } from './pattern.js';
import type { Stage } from './plan.js';

/**
 * An event that waits or is being matched, or that a step holds. The branches that began with it are an attempt: they
 * time out together, and are skipped together.
 */
export interface Arrival extends Part {
  /** Rises in order of arrival. */
  readonly id: number;
  readonly key: Key;
  readonly timestamp: number;
  readonly value: unknown;
  holders: number;
  /** The newest of its attempt. */
  lastBranch: Branch | undefined;
  /** How many branches of its attempt are `'complete'`. */
  completed: number;
}

export function arrival(id: number, key: Key, timestamp: number, value: unknown, holders: number): Arrival {
  return { timestamp, id, key, value, holders, lastBranch: undefined, completed: 0, marks: 0 };
}

/** Events are matched in order of time, and then of arrival. */
export function byTime(a: Pick<Arrival, 'timestamp' | 'id'>, b: typeof a): number {
  return a.timestamp - b.timestamp || a.id - b.id;
}

/**
 * Where a partial match stands. It is `'fresh'` from taking an event until its key's next one, which splits it into
 * a branch for each way on that can wait. One that is `'complete'` is a match that a skip strategy holds back.
 */
export type Status = 'fresh' | Wait | 'complete';

/** For a stage, or for the `'deadline'` that makes a match of a closing `notFollowedBy`. */
export type Wait = WaitForStage | 'deadline';

export interface WaitForStage {
  readonly stage: number;
  /** It fails on an event that the greedy stage before that one wants. */
  readonly yields?: true;
}

export function isSameStatus(a: Status, b: Status): boolean {
  if (typeof a === 'string' || typeof b === 'string') return a === b;
  return a.stage === b.stage && a.yields === b.yields;
}

/** One partial match, and its place among its key's. */
export interface Branch extends Linked<Branch>, Part {
  /** Rises in order of creation. */
  readonly id: number;
  readonly step: Step;
  status: Status;
  member: Member | undefined;
}

/** Those of an attempt, oldest first. They are sought from its end, since a crowd may wait before them. */
export function completeBranches({ lastBranch, completed }: Arrival): Branch[] {
  const found: Branch[] = [];
  for (let branch = lastBranch; branch && found.length < completed; branch = branch.previous)
    if (branch.status === 'complete') found.push(branch);
  return found.reverse();
}

/** A branch's place in a group of those that wait alike. */
export interface Member extends Linked<Member> {
  readonly branch: Branch;
  readonly group: Chain<Member>;
}

/** One event, taken by one stage, after the steps before it. */
export class Step implements Part {
  /** Given when it is kept. */
  id = 0;
  marks = 0;
  readonly event: Arrival;
  /** The index of the stage. */
  readonly stage: number;
  readonly previous: Step | undefined;
  /** The event of the chain's first step. */
  readonly start: Arrival;
  /** The step by which this stage was entered, so that a look back can jump over a loop. */
  readonly entry: Step;
  /** How many events this stage has taken. */
  readonly count: number;
  /** How many events all stages have taken. */
  readonly length: number;
  /** The branches that end here, and the steps that go on from here. */
  holders = 0;

  constructor(event: Arrival, stage: number, previous: Step | undefined) {
    const repeated = previous?.stage === stage ? previous : undefined;
    this.event = event;
    this.stage = stage;
    this.previous = previous;
    this.start = previous?.start ?? event;
    this.entry = repeated?.entry ?? this;
    this.count = (repeated?.count ?? 0) + 1;
    this.length = (previous?.length ?? 0) + 1;
  }

  /** From now on it holds what it is made of. */
  keep(id: number): void {
    this.id = id;
    this.event.holders++;
    if (this.previous) this.previous.holders++;
  }
}

/** Reads a chain of steps by the names of its stages. */
export class Trail implements MatchedSoFar<Record<string, unknown[]>> {
  /** If a condition has not looked, its answer holds for other partial matches too. */
  wasRead = false;
  tip: Step | undefined;
  readonly #stages: readonly Stage[];

  constructor(stages: readonly Stage[], tip: Step | undefined) {
    this.#stages = stages;
    this.tip = tip;
  }

  first(stage: string): unknown {
    return this.lastStep(stage)?.entry.event.value;
  }

  last(stage: string): unknown {
    return this.lastStep(stage)?.event.value;
  }

  count(stage: string): number {
    return this.lastStep(stage)?.count ?? 0;
  }

  all(stage: string): unknown[] {
    const last = this.lastStep(stage);
    return last ? valuesUpTo(last) : [];
  }

  lastStep(stage: string): Step | undefined {
    this.wasRead = true;
    const index = this.#stages.findIndex(({ name }) => name === stage);
    if (index < 0) {
      const names = this.#stages.map(({ name }) => name);
      checkChoice('matchPattern', 'the stage that a condition asks for', stage ?? null, names);
    }
    let step = this.tip;
    while (step && step.stage > index) step = step.entry.previous;
    return step?.stage === index ? step : undefined;
  }
}

/** The events of each stage that has any, by its name. */
export function toMatch(stages: readonly Stage[], tip: Step): Record<string, unknown[]> {
  const { previous } = tip.entry;
  const match = previous ? toMatch(stages, previous) : {};
  const { name } = stages[tip.stage] as Stage;
  // An assignment would take this name for the prototype.
  if (name === '__proto__') return { ...match, [name]: valuesUpTo(tip) };
  match[name] = valuesUpTo(tip);
  return match;
}

/** The events that a step's stage has taken, up to that step. */
function valuesUpTo(last: Step): unknown[] {
  const values = [last.event.value];
  for (let step = last; step !== last.entry;) values.push((step = step.previous as Step).event.value);
  return values.reverse();
}
