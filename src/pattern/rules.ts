// What one event does to one partial match. Nothing here changes a partial match.
import { isYes } from '../common/answer.js';
import { none, plus } from './few.js';
import type { Condition, Stage } from './plan.js';
import { type Branch, type Step, Trail, type Wait, type WaitForStage } from './trail.js';

/** A stage takes the event. That makes a match, a fresh branch, or both. */
export interface Take {
  readonly stage: number;
  readonly isMatch: boolean;
  readonly goesOn: boolean;
}

/** How an event changes a branch. */
export interface Move {
  readonly branch: Branch;
  readonly takes: readonly Take[];
  /** The ways in which the partial match lets the event pass. */
  readonly waits: readonly Wait[];
  /** The event satisfies a closing `notNext`, so that the partial match is a match as it stands. */
  readonly completes: boolean;
}

/** How far a partial match has come. */
type Position = Pick<Step, 'stage' | 'count'>;

/** Whether a branch whose time is up is a match, because what it forbids has not come. */
export function matchesAtDeadline(stages: readonly Stage[], { step, status }: Branch): boolean {
  return status === 'deadline' || (status === 'fresh' && endingAt(stages, step) === 'deadline');
}

/** Offers an event to the stages that a partial match may go on with, and collects their answers. */
export class Rules {
  readonly #stages: readonly Stage[];
  /** One for each stage, which all branches share. */
  readonly #waitsFor: readonly WaitForStage[];
  // The rest is of the present offer.
  readonly #trail: Trail;
  #event: unknown;
  #takes = none<Take>();
  #waits = none<Wait>();
  #completes = false;

  constructor(stages: readonly Stage[]) {
    this.#stages = stages;
    this.#waitsFor = stages.map((_, stage) => ({ stage }));
    this.#trail = new Trail(stages, undefined);
  }

  /** A condition of the last offer looked at the events so far. Otherwise, all that wait for the same thing react alike. */
  get lookedBack(): boolean {
    return this.#trail.wasRead;
  }

  /** The stages at which an event starts a partial match. */
  start(event: unknown): readonly Take[] {
    this.#begin(undefined, event);
    this.#toStagesAfter(-1);
    return this.#takes;
  }

  /** Gives nothing for a branch that stays as it is. */
  react(branch: Branch, event: unknown): Move | undefined {
    const { step, status } = branch;
    if (status === 'complete') return undefined;
    this.#begin(step, event);
    if (status === 'fresh') this.#toEveryWayOn(step);
    else if (status === 'deadline') this.#wait(status);
    else if (!(status.yields && this.#isKeptBy(status.stage - 1))) this.#toStage(status);
    if (this.#meetsAny(stageAt(this.#stages, step.stage).notFollowedBy)) this.#forbid();
    if (status !== 'fresh' && this.#takes.length === 0 && this.#waits.length > 0) return undefined;
    return { branch, takes: this.#takes, waits: this.#waits, completes: this.#completes };
  }

  #begin(from: Step | undefined, event: unknown): void {
    this.#trail.tip = from;
    this.#trail.wasRead = false;
    this.#event = event;
    this.#takes = none();
    this.#waits = none();
    this.#completes = false;
  }

  #meets(condition: Condition | undefined): boolean {
    return condition !== undefined && isYes('matchPattern', condition(this.#event, this.#trail), this.#event);
  }

  #meetsAny(conditions: readonly Condition[]): boolean {
    for (const condition of conditions) if (this.#meets(condition)) return true;
    return false;
  }

  #toEveryWayOn(from: Position): void {
    const stage = stageAt(this.#stages, from.stage);
    if (mayRepeat(stage, from)) this.#toStage(this.#waitsFor[from.stage] as WaitForStage);
    if (!mayLeave(stage, from) || this.#isKeptBy(from.stage)) return;
    if (this.#meetsAny(stage.notNext)) return this.#forbid();
    this.#toStagesAfter(from.stage);
    const ending = endingAt(this.#stages, from);
    if (ending === 'deadline') this.#wait(ending);
    this.#completes = ending === 'nextEvent';
  }

  /** To the next stage, and on past each that is optional. */
  #toStagesAfter(index: number): void {
    for (let stage = index + 1; stage < this.#stages.length; stage++) {
      const before = stage > 0 && stageAt(this.#stages, stage - 1);
      const yields = before && isGreedy(before) && !this.#meets(before.until);
      this.#toStage(yields ? { stage, yields } : (this.#waitsFor[stage] as WaitForStage));
      if (!stageAt(this.#stages, stage).optional || this.#isKeptBy(stage)) return;
    }
  }

  #toStage(wait: WaitForStage): void {
    const stage = stageAt(this.#stages, wait.stage);
    const from = this.#trail.tip;
    const taken = from?.stage === wait.stage ? from.count : 0;
    const isOver = this.#meets(stage.until);
    if (isOver && taken > 0) return;
    const fits = this.#meets(stage.where);
    if (fits && !isOver) this.#take({ stage: wait.stage, count: taken + 1 });
    const link = taken > 0 ? (stage.innerLink ?? 'followedBy') : stage.link;
    if (link === 'followedByAny' || (link === 'followedBy' && !fits)) this.#wait(wait);
  }

  #wait(wait: Wait): void {
    this.#waits = plus(this.#waits, wait);
  }

  /** Whether a stage is greedy, and keeps the event from the stage after it. */
  #isKeptBy(index: number): boolean {
    const stage = stageAt(this.#stages, index);
    return isGreedy(stage) && this.#meets(stage.where) && !this.#meets(stage.until);
  }

  /** Nothing outlives an event that a negation meets. As in Flink, it may still be the last event of a match. */
  #forbid(): void {
    this.#takes = this.#takes.filter(({ isMatch }) => isMatch).map((take) => ({ ...take, goesOn: false }));
    this.#waits = none();
    this.#completes = false;
  }

  #take(position: Position): void {
    const { stage } = position;
    const isMatch = endingAt(this.#stages, position) === 'now';
    const hasRoom = stage < this.#stages.length - 1 || mayRepeat(stageAt(this.#stages, stage), position);
    this.#takes = plus(this.#takes, { stage, isMatch, goesOn: hasRoom || !isMatch });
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
