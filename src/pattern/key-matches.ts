import type { Key } from '../common/keys.js';
import { Chain, type ChainLink } from './chain.js';
import { isSameStatus, type Status } from './rules.js';
import type { Arrival, Step } from './trail.js';

/** Branches that wait for the same thing after the same stage, or that are fresh. */
interface Group {
  readonly stage: number;
  readonly status: Status;
  readonly branches: Chain<Branch>;
}

/** An index of one key's branches: by age for timeouts and skipping, and by what they wait for. */
export class KeyMatches {
  readonly key: Key;
  /** Oldest first. */
  readonly attempts = new Chain<Attempt>();
  /** All branches but the complete ones. There are only a few groups for each stage, and some may be empty. */
  readonly groups: Group[] = [];
  /** The number of branches. */
  size = 0;
  /** The time of the key's timer, if that is known to be set. */
  deadline: number | undefined;

  constructor(key: Key) {
    this.key = key;
  }

  get oldest(): Attempt | undefined {
    return this.attempts.first?.item;
  }

  /** The attempt that begins with the key's latest event. It must be given a branch. */
  attemptFrom(first: Arrival): Attempt {
    const newest = this.attempts.last?.item;
    return newest?.first === first ? newest : new Attempt(this, first);
  }

  groupOf({ stage }: Step, status: Status): Chain<Branch> {
    for (const group of this.groups)
      if (isSameStatus(group.status, status) && (typeof status === 'string' || group.stage === stage))
        return group.branches;
    const branches = new Chain<Branch>();
    this.groups.push({ stage, status, branches });
    return branches;
  }
}

/** The branches that began with one event. They time out together, and are skipped together. */
export class Attempt {
  readonly matches: KeyMatches;
  readonly first: Arrival;
  readonly branches = new Chain<Branch>();
  /** Its place among its key's attempts. */
  readonly link: ChainLink<Attempt>;
  /** How many of its branches are `'complete'`. */
  completed = 0;

  constructor(matches: KeyMatches, first: Arrival) {
    this.matches = matches;
    this.first = first;
    this.link = matches.attempts.add(this);
  }

  get newer(): Attempt | undefined {
    return this.link.next?.item;
  }

  addBranch(id: number, step: Step, status: Status): Branch {
    return new Branch(id, this, step, status);
  }
}

/** One partial match. It is in its key's index from its creation until `remove`. */
export class Branch {
  /** Rises in order of creation. */
  readonly id: number;
  readonly attempt: Attempt;
  readonly step: Step;
  readonly status: Status;
  isRemoved = false;
  readonly #inAttempt: ChainLink<Branch>;
  readonly #group: Chain<Branch> | undefined;
  readonly #inGroup: ChainLink<Branch> | undefined;

  constructor(id: number, attempt: Attempt, step: Step, status: Status) {
    this.id = id;
    this.attempt = attempt;
    this.step = step;
    this.status = status;
    step.holders++;
    attempt.matches.size++;
    if (status === 'complete') attempt.completed++;
    else this.#group = attempt.matches.groupOf(step, status);
    this.#inAttempt = attempt.branches.add(this);
    this.#inGroup = this.#group?.add(this);
  }

  remove(): void {
    const { attempt } = this;
    this.isRemoved = true;
    attempt.matches.size--;
    attempt.branches.remove(this.#inAttempt);
    if (!attempt.branches.first) attempt.matches.attempts.remove(attempt.link);
    if (this.#inGroup) this.#group?.remove(this.#inGroup);
    else attempt.completed--;
  }
}
