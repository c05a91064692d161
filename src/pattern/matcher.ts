import type { Key, Keyed } from '../common/keys.js';
import type { Context, Engine } from '../core/runtime/engine.js';
import type { Timers } from '../state/backend.js';
import type { Attempt, Branch, KeyMatches } from './key-matches.js';
import { Ledger } from './ledger.js';
import { checkLimits } from './limits.js';
import type { Plan } from './plan.js';
import { matchesAtDeadline, react, type Reaction, start, type Take } from './rules.js';
import { skippedBy } from './skip.js';
import { byTime, type Step, Trail } from './trail.js';

type Output = Keyed<Key, Record<string, unknown[]>> & { timedOut?: boolean };

export interface Settings {
  readonly timeouts: boolean;
  readonly onLate: ((event: Keyed<Key, unknown>) => void) | undefined;
}

type Match = Pick<Branch, 'attempt' | 'step'>;

/** Queues events until the watermark reaches them, and then moves their key's partial matches on. */
export class Matcher implements Engine<Keyed<Key, unknown>> {
  readonly #context: Context<Output>;
  readonly #plan: Plan;
  readonly #settings: Settings;
  readonly #ledger: Ledger;
  /** A timer for each event that waits. Those of equal time fire in order of arrival. */
  readonly #queue: Timers<number>;
  /** For each key, when its oldest attempt times out. */
  readonly #deadlines: Timers<Key>;
  /** The keys whose deadline the watermark is passing. Empty between turns. */
  readonly #overdue: Key[] = [];

  constructor(context: Context<Output>, plan: Plan, settings: Settings) {
    this.#context = context;
    this.#plan = plan;
    this.#settings = settings;
    this.#ledger = new Ledger(context.state);
    this.#queue = context.timers('queue', 'event', (id: number) => this.#match(id));
    this.#deadlines = context.timers('deadlines', 'event', (key) => this.#overdue.push(key));
  }

  element(event: Keyed<Key, unknown>, timestamp: number): void {
    if (timestamp <= this.#context.watermark) return this.#context.late(event, this.#settings.onLate);
    this.#queue.set(this.#ledger.addEvent({ key: event.key, timestamp, value: event.value }), timestamp);
  }

  /** As in Flink, a key notices a timeout at its next event or, failing that, at the watermark. */
  advance(watermark: number): void {
    for (const key of this.#overdue.splice(0)) {
      const matches = this.#ledger.of(key);
      this.#expire(matches.oldest, watermark);
      this.#rest(matches);
    }
  }

  /** Times out the attempts that began in the future, which would hide the deadlines of those that follow them. */
  rewind(): void {
    const { within } = this.#plan;
    if (within === undefined) return;
    const now = this.#context.now();
    for (const key of this.#ledger.matchingKeys()) {
      const matches = this.#ledger.of(key);
      let attempt = matches.oldest;
      while (attempt && attempt.first.timestamp <= now) attempt = attempt.newer;
      if (attempt) this.#expire(attempt, (matches.newest as Attempt).first.timestamp + within);
      this.#rest(matches);
    }
  }

  countKeys(): number {
    return this.#ledger.keyCount;
  }

  keys(): Iterable<Key> {
    return this.#ledger.keys();
  }

  forget(key: Key): void {
    for (const id of this.#ledger.forget(key)) this.#queue.delete(id);
    this.#deadlines.delete(key);
  }

  #match(id: number): void {
    const ledger = this.#ledger;
    const { matches, event } = ledger.holdEvent(id);
    this.#expire(matches.oldest, event.timestamp);

    const found: Match[] = [];
    const spent: Branch[] = [];
    const extend = (attempt: Attempt, previous: Step | undefined, { stage, isMatch, goesOn }: Take): void => {
      const step = ledger.addStep(event, stage, previous);
      if (isMatch) found.push({ attempt, step });
      if (goesOn) ledger.addBranch(attempt, step, 'fresh');
    };
    for (const [branch, { takes, waits, completes }] of this.#reactions(matches, event.value)) {
      const { attempt, step, status } = branch;
      for (const take of takes) extend(attempt, step, take);
      if (completes) found.push(branch);
      if (status === 'fresh') for (const wait of waits) ledger.addBranch(attempt, step, wait);
      if (status === 'fresh' || waits.length === 0) spent.push(branch);
    }
    for (const take of start(this.#plan.stages, event.value))
      extend(matches.attemptFrom(event), undefined, take);

    this.#conclude(matches, found, spent, event.timestamp);
    ledger.releaseEvent(event);
    checkLimits(this.#context.label, matches, ledger);
    this.#rest(matches);
  }

  /** The branches that an event changes, oldest first. A crowd that only goes on waiting costs as much as one. */
  #reactions(matches: KeyMatches, event: unknown): [Branch, Reaction][] {
    const { stages } = this.#plan;
    const reactions: [Branch, Reaction][] = [];
    for (const { branches, step, status } of matches.groups.values()) {
      const isUnmoved = ({ takes, waits }: Reaction): boolean =>
        status !== 'fresh' && takes.length === 0 && waits.length > 0;
      const sample = branches.size > 1 && status !== 'fresh' && react(stages, step, status, event);
      if (sample && isUnmoved(sample) && !sample.lookedBack) continue;
      for (const branch of branches) {
        const reaction = react(stages, branch.step, status, event);
        if (!isUnmoved(reaction)) reactions.push([branch, reaction]);
      }
    }
    return reactions.sort(([a], [b]) => a.id - b.id);
  }

  /** Ends the attempts, from this one on, whose time is up. */
  #expire(from: Attempt | undefined, time: number): void {
    const { stages, within } = this.#plan;
    if (!from || within === undefined || from.first.timestamp + within > time) return;
    const found: Match[] = [];
    const spent: Branch[] = [];
    for (let attempt: Attempt | undefined = from; attempt; attempt = attempt.newer) {
      const deadline = attempt.first.timestamp + within;
      if (deadline > time) break;
      for (const branch of attempt.branches) {
        if (branch.status === 'complete') continue;
        spent.push(branch);
        if (matchesAtDeadline(stages, branch.step, branch.status)) found.push(branch);
        else if (this.#settings.timeouts) this.#emit(branch, deadline, true);
      }
    }
    if (spent.length > 0) this.#conclude(from.matches, found, spent, time);
  }

  /** Removes the branches that are spent, once the new matches hold their steps, and emits what is ready. */
  #conclude(matches: KeyMatches, found: Match[], spent: Branch[], time: number): void {
    const ledger = this.#ledger;
    const complete = found
      .sort((a, b) => byTime(a.attempt.first, b.attempt.first) || b.step.length - a.step.length)
      .map(({ attempt, step }) => ledger.addBranch(attempt, step, 'complete'));
    for (const branch of spent) ledger.removeBranch(branch);
    if (!this.#plan.skip) return this.#release(complete, time);
    // Only the oldest attempt's matches are safe: any other could still be skipped by an older one's.
    while (matches.oldest?.completed) {
      const held = [...matches.oldest.branches].filter(({ status }) => status === 'complete');
      this.#release(held, time);
    }
  }

  /** Emits matches in order, but for those that an earlier one skips. */
  #release(complete: Branch[], time: number): void {
    for (const branch of complete) {
      const { matches, branches } = branch.attempt;
      if (!branches.has(branch)) continue;
      this.#emit(branch, time, false);
      this.#ledger.removeBranch(branch);
      const isSkipped = skippedBy(branch, this.#plan);
      while (matches.oldest && isSkipped(matches.oldest.first))
        for (const skipped of matches.oldest.branches) this.#ledger.removeBranch(skipped);
    }
  }

  #emit({ attempt, step }: Match, timestamp: number, timedOut: boolean): void {
    const { timeouts } = this.#settings;
    const { key } = attempt.matches;
    const value = new Trail(this.#plan.stages, step).toMatch();
    this.#context.out.element(timeouts ? { key, value, timedOut } : { key, value }, timestamp);
  }

  /** Leaves a key with a timer for its next deadline, or with no trace. */
  #rest(matches: KeyMatches): void {
    const { key, oldest } = matches;
    const { within } = this.#plan;
    if (oldest && within !== undefined) this.#deadlines.set(key, oldest.first.timestamp + within);
    if (oldest) return;
    this.#deadlines.delete(key);
    this.#ledger.release(key);
  }
}
