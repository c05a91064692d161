// What one event does to one partial match. Nothing here changes any state.
import { isYes } from '../common/answer.js';
import type { Condition, Stage } from './plan.js';
import { type Step, Trail } from './trail.js';

/**
 * Where a partial match stands. It is `'fresh'` from taking an event until its key's next one, which splits it into
 * a branch for each way on that can wait. One that is `'complete'` is a match that has yet to be emitted.
 */
export type Status = 'fresh' | Wait | 'complete';

/** For a stage, or for the `'deadline'` that makes a match of a closing `notFollowedBy`. */
type Wait = WaitForStage | 'deadline';

interface WaitForStage {
  readonly stage: number;
  /** It fails on an event that the greedy stage before that one wants. */
  readonly yields?: true;
}

export function isSameStatus(a: Status, b: Status): boolean {
  if (typeof a === 'string' || typeof b === 'string') return a === b;
  return a.stage === b.stage && a.yields === b.yields;
}

/** A stage takes the event. That makes a match, a fresh branch, or both. */
export interface Take {
  readonly stage: number;
  readonly isMatch: boolean;
  readonly goesOn: boolean;
}

export interface Reaction {
  readonly takes: readonly Take[];
  /** The ways in which the partial match lets the event pass. */
  readonly waits: readonly Wait[];
  /** The event satisfies a closing `notNext`, so that the partial match is a match as it stands. */
  readonly completes: boolean;
  /** A condition looked at the events so far. Otherwise, all that wait for the same thing react alike. */
  readonly lookedBack: boolean;
}

const NONE: readonly never[] = [];

/** Nearly every list here has one item or none, and a first `push` would make room for 17. */
const plus = <T>(list: readonly T[], item: T): T[] => (list === NONE ? [item] : [...list, item]);

/** How far a partial match has come. */
type Position = Pick<Step, 'stage' | 'count'>;

/** The stages at which an event starts a partial match. */
export function start(stages: readonly Stage[], event: unknown): readonly Take[] {
  const offer = new Offer(stages, undefined, event);
  offer.toStagesAfter(-1);
  return offer.takes;
}

export function react(stages: readonly Stage[], step: Step, status: Status, event: unknown): Reaction {
  const offer = new Offer(stages, step, event);
  if (status === 'fresh') offer.toEveryWayOn(step);
  else if (status === 'deadline') offer.wait(status);
  else if (status !== 'complete' && !(status.yields && offer.isKeptBy(status.stage - 1)))
    offer.toStage(status);
  if (offer.meetsAny(stageAt(stages, step.stage).notFollowedBy)) offer.forbid();
  return offer;
}

/** Whether a branch whose time is up is a match, because what it forbids has not come. */
export function matchesAtDeadline(stages: readonly Stage[], step: Step, status: Status): boolean {
  return status === 'deadline' || (status === 'fresh' && endingAt(stages, step) === 'deadline');
}

/** Offers an event to the stages that a partial match may go on with, and collects their answers. */
class Offer implements Reaction {
  takes: readonly Take[] = NONE;
  waits: readonly Wait[] = NONE;
  completes = false;
  readonly #event: unknown;
  readonly #stages: readonly Stage[];
  readonly #from: Position | undefined;
  readonly #trail: Trail;

  constructor(stages: readonly Stage[], from: Step | undefined, event: unknown) {
    this.#stages = stages;
    this.#from = from;
    this.#trail = new Trail(stages, from);
    this.#event = event;
  }

  meets(condition: Condition | undefined): boolean {
    return condition !== undefined && isYes('matchPattern', condition(this.#event, this.#trail), this.#event);
  }

  meetsAny(conditions: readonly Condition[]): boolean {
    for (const condition of conditions) if (this.meets(condition)) return true;
    return false;
  }

  get lookedBack(): boolean {
    return this.#trail.wasRead;
  }

  toEveryWayOn(from: Position): void {
    const stage = stageAt(this.#stages, from.stage);
    if (mayRepeat(stage, from)) this.toStage({ stage: from.stage });
    if (!mayLeave(stage, from) || this.isKeptBy(from.stage)) return;
    if (this.meetsAny(stage.notNext)) return this.forbid();
    this.toStagesAfter(from.stage);
    const ending = endingAt(this.#stages, from);
    if (ending === 'deadline') this.wait(ending);
    this.completes = ending === 'nextEvent';
  }

  /** To the next stage, and on past each that is optional. */
  toStagesAfter(index: number): void {
    for (let stage = index + 1; stage < this.#stages.length; stage++) {
      const before = stage > 0 && stageAt(this.#stages, stage - 1);
      this.toStage(
        before && isGreedy(before) && !this.meets(before.until) ? { stage, yields: true } : { stage },
      );
      if (!stageAt(this.#stages, stage).optional || this.isKeptBy(stage)) return;
    }
  }

  toStage(wait: WaitForStage): void {
    const stage = stageAt(this.#stages, wait.stage);
    const taken = this.#from?.stage === wait.stage ? this.#from.count : 0;
    const isOver = this.meets(stage.until);
    if (isOver && taken > 0) return;
    const fits = this.meets(stage.where);
    if (fits && !isOver) this.#take({ stage: wait.stage, count: taken + 1 });
    const link = taken > 0 ? (stage.innerLink ?? 'followedBy') : stage.link;
    if (link === 'followedByAny' || (link === 'followedBy' && !fits)) this.wait(wait);
  }

  wait(wait: Wait): void {
    this.waits = plus(this.waits, wait);
  }

  /** Whether a stage is greedy, and keeps the event from the stage after it. */
  isKeptBy(index: number): boolean {
    const stage = stageAt(this.#stages, index);
    return isGreedy(stage) && this.meets(stage.where) && !this.meets(stage.until);
  }

  /** Nothing outlives an event that a negation meets. As in Flink, it may still be the last event of a match. */
  forbid(): void {
    this.takes = this.takes.filter(({ isMatch }) => isMatch).map((take) => ({ ...take, goesOn: false }));
    this.waits = NONE;
    this.completes = false;
  }

  #take(position: Position): void {
    const { stage } = position;
    const isMatch = endingAt(this.#stages, position) === 'now';
    const hasRoom = stage < this.#stages.length - 1 || mayRepeat(stageAt(this.#stages, stage), position);
    this.takes = plus(this.takes, { stage, isMatch, goesOn: hasRoom || !isMatch });
  }
}

/** When a partial match becomes a match without taking another event, if it ever does. */
function endingAt(stages: readonly Stage[], at: Position): 'now' | 'nextEvent' | 'deadline' | 'never' {
  const stage = stageAt(stages, at.stage);
  if (!mayLeave(stage, at)) return 'never';
  for (let later = at.stage + 1; later < stages.length; later++)
    if (!stageAt(stages, later).optional) return 'never';
  if (stage === stages.at(-1) && stage.notFollowedBy.length > 0) return 'deadline';
  return stage.notNext.length > 0 ? 'nextEvent' : 'now';
}

function stageAt(stages: readonly Stage[], index: number): Stage {
  return stages[index] as Stage;
}

function mayRepeat({ times }: Stage, { count }: Position): boolean {
  return count < (times?.to ?? 1);
}

function mayLeave({ times }: Stage, { count }: Position): boolean {
  return count >= (times?.from ?? 1);
}

/** A fixed number of events leaves nothing to be greedy about. */
function isGreedy({ greedy, times }: Stage): boolean {
  return greedy === true && times?.from !== times?.to;
}
