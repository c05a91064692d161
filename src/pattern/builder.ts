import { type Duration, toMillis } from '../common/duration.js';
import { show, TidemarkError, VERBOSE } from '../common/errors.js';
import { check, checkChoice, checkCount, checkFunction, checkName } from '../common/options.js';
import type { PatternStart } from './pattern.js';
import type { Condition, Link, Plan, Skip, Stage } from './plan.js';

const WHERE = 'matchPattern';

/** Runs a user's description of a pattern, and refuses one that cannot work. */
export function buildPlan<T>(describe: (pattern: PatternStart<T>) => unknown): Plan {
  checkFunction(WHERE, 'pattern', describe);
  const begin = (name: string, where: Condition): Builder => new Builder({ stages: [] }).next(name, where);
  // The builder knows nothing of the names and event types that `Pattern` keeps track of.
  const built = describe({ begin } as unknown as PatternStart<T>);
  check(
    built instanceof Builder,
    WHERE,
    "pattern's result",
    VERBOSE && 'what begin(…) and the calls on it give',
    built,
  );
  const { plan } = built;
  if (plan.stages.at(-1)?.notFollowedBy.length && plan.within === undefined)
    refuse('a pattern that ends in notFollowedBy could never match. Say how long to wait, with within().');
  return plan;
}

function refuse(problem: string): never {
  throw new TidemarkError('INVALID_OPTION', `${WHERE}: ${problem}`);
}

/** Implements `Pattern`, which documents each call. */
class Builder {
  readonly plan: Plan;

  constructor(plan: Plan) {
    this.plan = plan;
  }

  next(name: string, where: Condition): Builder {
    return this.#add('next', name, where);
  }

  followedBy(name: string, where: Condition): Builder {
    return this.#add('followedBy', name, where);
  }

  followedByAny(name: string, where: Condition): Builder {
    return this.#add('followedByAny', name, where);
  }

  notNext(where: Condition): Builder {
    return this.#forbid('notNext', where);
  }

  notFollowedBy(where: Condition): Builder {
    return this.#forbid('notFollowedBy', where);
  }

  times(from: number, to = from): Builder {
    checkCount(WHERE, 'the count of times() (for none, add optional())', from);
    const isInRange = Number.isSafeInteger(to) && to >= from;
    check(isInRange, WHERE, 'the second count of times()', VERBOSE && `a whole number, ${from} or more`, to);
    return this.#refine('times', { times: { from, to } });
  }

  oneOrMore(): Builder {
    return this.#refine('oneOrMore', { times: { from: 1, to: Infinity } });
  }

  timesOrMore(from: number): Builder {
    checkCount(WHERE, 'the count of timesOrMore() (for none, add optional())', from);
    return this.#refine('timesOrMore', { times: { from, to: Infinity } });
  }

  optional(): Builder {
    if (this.plan.stages.at(-2)?.greedy)
      refuse(`the stage ${show(this.#last.name)} follows a greedy one, so it cannot be optional.`);
    return this.#refine('optional', { optional: true });
  }

  consecutive(): Builder {
    return this.#refineLoop('consecutive', { innerLink: 'next' });
  }

  allowCombinations(): Builder {
    return this.#refineLoop('allowCombinations', { innerLink: 'followedByAny' });
  }

  greedy(): Builder {
    return this.#refineLoop('greedy', { greedy: true });
  }

  until(stop: Condition): Builder {
    checkFunction(WHERE, 'the condition of until()', stop);
    if (this.#last.times?.to !== Infinity)
      refuse(`until() needs oneOrMore() or timesOrMore() before it, on the stage ${show(this.#last.name)}.`);
    return this.#refine('until', { until: stop });
  }

  within(span: Duration): Builder {
    if (this.plan.within !== undefined) refuse('within() limits the whole pattern. Call it once.');
    return new Builder({ ...this.plan, within: toMillis(WHERE, 'within', span, 1) });
  }

  skipToNext(): Builder {
    return this.#skip({ type: 'skipToNext' });
  }

  skipPastLastEvent(): Builder {
    return this.#skip({ type: 'skipPastLastEvent' });
  }

  skipToFirst(stage: string): Builder {
    return this.#skip({ type: 'skipToFirst', stage });
  }

  skipToLast(stage: string): Builder {
    return this.#skip({ type: 'skipToLast', stage });
  }

  get #last(): Stage {
    return this.plan.stages.at(-1) as Stage;
  }

  #add(link: Link, name: string, where: Condition): Builder {
    const { stages } = this.plan;
    checkName(WHERE, "a stage's name", name);
    checkFunction(WHERE, `the condition of the stage ${show(name)}`, where);
    if (stages.some((stage) => stage.name === name))
      refuse(`two stages are named ${show(name)}. Rename one, or repeat it with times().`);
    const stage = { name, where, link, notNext: [], notFollowedBy: [] };
    return new Builder({ ...this.plan, stages: [...stages, stage] });
  }

  #forbid(call: 'notNext' | 'notFollowedBy', where: Condition): Builder {
    const stage = this.#last;
    checkFunction(WHERE, `the condition of ${call}()`, where);
    if (stage.optional)
      refuse(`${call}() cannot follow the optional stage ${show(stage.name)}. Put it before that stage.`);
    return this.#replaceLast({ ...stage, [call]: [...stage[call], where] });
  }

  #refineLoop(call: string, change: Partial<Stage>): Builder {
    const { name, times, greedy, innerLink } = { ...this.#last, ...change };
    if (!times)
      refuse(`${call}() needs times(), oneOrMore() or timesOrMore() before it, on the stage ${show(name)}.`);
    if (greedy && innerLink === 'followedByAny')
      refuse(`the stage ${show(name)} cannot be greedy and allow combinations too. Choose one.`);
    return this.#refine(call, change);
  }

  #refine(call: string, change: Partial<Stage>): Builder {
    const stage = this.#last;
    if (stage.notNext.length + stage.notFollowedBy.length > 0)
      refuse(`${call}() cannot apply to a negation. Put it right after the stage that it is for.`);
    if (Object.keys(change).some((field) => field in stage))
      refuse(
        `${call}() repeats or contradicts an earlier call on the stage ${show(stage.name)}. Remove one.`,
      );
    return this.#replaceLast({ ...stage, ...change });
  }

  #replaceLast(stage: Stage): Builder {
    return new Builder({ ...this.plan, stages: [...this.plan.stages.slice(0, -1), stage] });
  }

  #skip(skip: Skip): Builder {
    if (this.plan.skip)
      refuse(`a pattern has one skip strategy; got ${this.plan.skip.type} and ${skip.type}.`);
    if ('stage' in skip) {
      const what = `the stage of ${skip.type}()`;
      const names = this.plan.stages.map(({ name }) => name);
      checkName(WHERE, what, skip.stage);
      checkChoice(WHERE, what, skip.stage, names);
    }
    return new Builder({ ...this.plan, skip });
  }
}
