import type { Key } from '../common/keys.js';
import type { Status } from './rules.js';
import type { Arrival, Step } from './trail.js';

/** One partial match. */
export interface Branch {
  /** Rises in order of creation. */
  readonly id: number;
  readonly attempt: Attempt;
  readonly step: Step;
  readonly status: Status;
}

/** The branches that began with one event. They time out together, and are skipped together. */
export interface Attempt {
  readonly matches: KeyMatches;
  readonly first: Arrival;
  readonly branches: Set<Branch>;
  /** How many of its branches are `'complete'`. */
  completed: number;
  older: Attempt | undefined;
  newer: Attempt | undefined;
}

/** Branches that wait for the same thing after the same stage, or that are fresh. */
interface Group extends Pick<Branch, 'step' | 'status'> {
  readonly branches: Set<Branch>;
}

/** An index of one key's branches: by age for timeouts and skipping, and by what they wait for. */
export class KeyMatches {
  readonly key: Key;
  /**
   * All branches but the complete ones. A group has its latest member's step at hand, since finding the first item
   * of a `Set` takes longer the more have been deleted before it.
   */
  readonly groups = new Map<string, Group>();
  oldest: Attempt | undefined;
  newest: Attempt | undefined;
  /** The number of branches. */
  size = 0;

  constructor(key: Key) {
    this.key = key;
  }

  /** The attempt that begins with the key's latest event. It must be given a branch. */
  attemptFrom(first: Arrival): Attempt {
    const older = this.newest;
    if (older?.first === first) return older;
    const attempt: Attempt = {
      matches: this,
      first,
      branches: new Set(),
      completed: 0,
      older,
      newer: undefined,
    };
    if (older) older.newer = attempt;
    else this.oldest = attempt;
    return (this.newest = attempt);
  }

  add(branch: Branch): void {
    this.size++;
    branch.attempt.branches.add(branch);
    if (branch.status === 'complete') branch.attempt.completed++;
    else this.#joinGroup(branch);
  }

  remove(branch: Branch): void {
    const { attempt } = branch;
    this.size--;
    attempt.branches.delete(branch);
    if (attempt.branches.size === 0) this.#unlink(attempt);
    if (branch.status === 'complete') attempt.completed--;
    else this.#leaveGroup(branch);
  }

  #joinGroup(branch: Branch): void {
    const name = groupOf(branch);
    const branches = this.groups.get(name)?.branches ?? new Set();
    this.groups.set(name, { branches: branches.add(branch), step: branch.step, status: branch.status });
  }

  #leaveGroup(branch: Branch): void {
    const name = groupOf(branch);
    const branches = this.groups.get(name)?.branches;
    branches?.delete(branch);
    if (branches?.size === 0) this.groups.delete(name);
  }

  #unlink({ older, newer }: Attempt): void {
    if (older) older.newer = newer;
    else this.oldest = newer;
    if (newer) newer.older = older;
    else this.newest = older;
  }
}

function groupOf({ step, status }: Branch): string {
  return typeof status === 'string' ? status : `${step.stage} ${status.stage} ${status.yields}`;
}
