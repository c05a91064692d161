import type { MatchedSoFar } from './pattern.js';

export type Condition = (event: unknown, soFar: MatchedSoFar<Record<string, unknown[]>>) => boolean;

/** Which events may pass while a stage waits for one: none, those that it does not want, or any. */
export type Link = 'next' | 'followedBy' | 'followedByAny';

/** A stage that takes events. Negations take none, so they belong to the stage before them. */
export interface Stage {
  readonly name: string;
  readonly where: Condition;
  /** How its first event follows the stage before. */
  readonly link: Link;
  /** Absent unless it has a quantifier. */
  readonly times?: { readonly from: number; readonly to: number };
  /** How its further events follow each other. Default: `'followedBy'`. */
  readonly innerLink?: Link;
  readonly optional?: boolean;
  readonly greedy?: boolean;
  readonly until?: Condition;
  readonly notNext: readonly Condition[];
  readonly notFollowedBy: readonly Condition[];
}

export type Skip =
  | { readonly type: 'skipToNext' | 'skipPastLastEvent' }
  | { readonly type: 'skipToFirst' | 'skipToLast'; readonly stage: string };

/** A pattern as the engine reads it. */
export interface Plan {
  readonly stages: readonly Stage[];
  readonly within?: number;
  readonly skip?: Skip;
}

/** All of a plan that gives stored partial matches their meaning, as `"a" next "b" times(1,3) within(5)`. */
export function describePlan({ stages, within, skip }: Plan): string {
  const words = stages.flatMap((stage, index) => [
    index > 0 && stage.link,
    JSON.stringify(stage.name),
    stage.times && `times(${stage.times.from},${stage.times.to})`,
    stage.innerLink && `linked(${stage.innerLink})`,
    stage.optional && 'optional',
    stage.greedy && 'greedy',
    stage.until && 'until',
    stage.notNext.length > 0 && 'notNext',
    stage.notFollowedBy.length > 0 && 'notFollowedBy',
  ]);
  words.push(within !== undefined && `within(${within})`, skip?.type);
  if (skip && 'stage' in skip) words.push(JSON.stringify(skip.stage));
  return words.filter(Boolean).join(' ');
}
