import type { Key } from '../common/keys.js';
import { Chain, type Linked } from './chain.js';
import { isSameStatus, type Status } from './rules.js';
import type { Arrival, Step } from './trail.js';

/** Branches that wait for the same thing after the same stage, or that are fresh. */
class Group extends Chain<Branch> {
  readonly stage: number;
  readonly status: Status;
  /** The key's next group. */
  next: Group | undefined;

  constructor(stage: number, status: Status) {
    super();
    this.stage = stage;
    this.status = status;
  }
}

/** A branch's place in its attempt. The branch itself is its place in its group. */
interface Member extends Linked<Member> {
  readonly branch: Branch;
}

/** An index of one key's branches: by age for timeouts and skipping, and by what they wait for. */
export class KeyMatches {
  readonly key: Key;
  /** Oldest first. */
  readonly attempts = new Chain<Attempt>();
  /** The groups hold all branches but the complete ones. There are only a few groups for each stage, and some may be empty. */
  firstGroup: Group | undefined;
  /** The number of branches. */
  size = 0;
  /** The time of the key's timer, if that is known to be set. */
  deadline: number | undefined;

  constructor(key: Key) {
    this.key = key;
  }

  get oldest(): Attempt | undefined {
    return this.attempts.first;
  }

  /** The attempt that begins with the key's latest event. It must be given a branch. */
  attemptFrom(first: Arrival): Attempt {
    const newest = this.attempts.last;
    return newest?.first === first ? newest : new Attempt(this, first);
  }

  groupOf({ stage }: Step, status: Status): Group {
    let group = (this.firstGroup ??= new Group(stage, status));
    while (!isSameStatus(group.status, status) || (typeof status !== 'string' && group.stage !== stage))
      group = group.next ??= new Group(stage, status);
    return group;
  }
}

/** The branches that began with one event. They time out together, and are skipped together. */
export class Attempt implements Linked<Attempt> {
  readonly matches: KeyMatches;
  readonly first: Arrival;
  readonly branches = new Chain<Member>();
  previous: Attempt | undefined;
  /** The key's next newer attempt. */
  next: Attempt | undefined;
  /** How many of its branches are `'complete'`. */
  completed = 0;

  constructor(matches: KeyMatches, first: Arrival) {
    this.matches = matches;
    this.first = first;
    matches.attempts.add(this);
  }

  addBranch(id: number, step: Step, status: Status): Branch {
    return new Branch(id, this, step, status);
  }
}

/** One partial match. It is in its key's index from its creation until `remove`. */
export class Branch implements Linked<Branch> {
  /** Rises in order of creation. */
  readonly id: number;
  readonly attempt: Attempt;
  readonly step: Step;
  readonly status: Status;
  isRemoved = false;
  previous: Branch | undefined;
  next: Branch | undefined;
  readonly #inAttempt: Member = { branch: this, previous: undefined, next: undefined };
  readonly #group: Group | undefined;

  constructor(id: number, attempt: Attempt, step: Step, status: Status) {
    this.id = id;
    this.attempt = attempt;
    this.step = step;
    this.status = status;
    step.holders++;
    attempt.matches.size++;
    if (status === 'complete') attempt.completed++;
    else this.#group = attempt.matches.groupOf(step, status);
    attempt.branches.add(this.#inAttempt);
    this.#group?.add(this);
  }

  remove(): void {
    const { attempt } = this;
    this.isRemoved = true;
    attempt.matches.size--;
    attempt.branches.remove(this.#inAttempt);
    if (!attempt.branches.first) attempt.matches.attempts.remove(attempt);
    if (this.#group) this.#group.remove(this);
    else attempt.completed--;
  }
}
