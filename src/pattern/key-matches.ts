import type { Key } from '../common/keys.js';
import { Chain } from './chain.js';
import { type Branch, isSameStatus, type Member, type Status, type Step } from './trail.js';

/** Up to this many branches, asking each about an event costs less than keeping them in groups. */
const FEW = 8;

/** Branches that wait for the same thing after the same stage, or that have another status in common. */
class Group extends Chain<Member> {
  readonly stage: number;
  readonly status: Status;

  constructor(stage: number, status: Status) {
    super();
    this.stage = stage;
    this.status = status;
  }
}

/** One key's branches, attempt by attempt, oldest first. */
export class KeyMatches extends Chain<Branch> {
  readonly key: Key;
  size = 0;
  /** The time of the key's timer, if that is known to be set. No attempt times out before it. */
  deadline: number | undefined;
  /** Once there is a crowd: all branches but the complete ones. Each stage has only a few groups, which may be empty. */
  groups: Group[] | undefined;

  constructor(key: Key) {
    super();
    this.key = key;
  }

  /** A branch of an attempt that has none begins the key's newest. */
  add(id: number, step: Step, status: Status): Branch {
    const branch: Branch = {
      id,
      marks: 0,
      step,
      status,
      previous: undefined,
      next: undefined,
      member: undefined,
    };
    const { start } = step;
    step.holders++;
    this.link(branch, start.lastBranch);
    start.lastBranch = branch;
    if (status === 'complete') start.completed++;
    if (++this.size > FEW && !this.groups) {
      this.groups = [];
      for (const each of this.toArray()) this.#join(each);
    } else this.#join(branch);
    return branch;
  }

  /** The oldest branch whose attempt began after a time. */
  firstAfter(time: number): Branch | undefined {
    let branch = this.first;
    while (branch && branch.step.start.timestamp <= time) branch = branch.next;
    return branch;
  }

  /** For a branch that is not complete, nor becomes so. */
  setStatus(branch: Branch, status: Status): void {
    branch.member?.group.unlink(branch.member);
    branch.status = status;
    this.#join(branch);
  }

  remove(branch: Branch): void {
    const { step, previous, member } = branch;
    const { start } = step;
    this.size--;
    this.unlink(branch);
    member?.group.unlink(member);
    if (start.lastBranch === branch) start.lastBranch = previous?.step.start === start ? previous : undefined;
    if (branch.status === 'complete') start.completed--;
  }

  #join(branch: Branch): void {
    const { groups } = this;
    const { step, status } = branch;
    if (!groups || status === 'complete') return;
    let group = groups.find(
      (each) =>
        isSameStatus(each.status, status) && (typeof status === 'string' || each.stage === step.stage),
    );
    if (!group) groups.push((group = new Group(step.stage, status)));
    group.link((branch.member = { branch, group, previous: undefined, next: undefined }));
  }
}
