import type { Key, Keyed } from '../common/keys.js';
import { isLate } from '../core/runtime/channel.js';
import type { Context, Engine } from '../core/runtime/engine.js';
import type { Timers } from '../state/backend.js';
import type { Attempt, Branch, KeyMatches } from './key-matches.js';
import { Ledger } from './ledger.js';
import { checkLimits } from './limits.js';
import type { Plan } from './plan.js';
import { matchesAtDeadline, react, type Reaction, start, type Take } from './rules.js';
import { skippedBy } from './skip.js';
import { type Arrival, byTime, type Step, toMatch } from './trail.js';

type Output = Keyed<Key, Record<string, unknown[]>> & { timedOut?: boolean };

export interface Settings {
  readonly timeouts: boolean;
  readonly onLate: ((event: Keyed<Key, unknown>) => void) | undefined;
}

type Match = Pick<Branch, 'attempt' | 'step'>;

interface Move {
  readonly branch: Branch;
  readonly reaction: Reaction;
}

const byAge = (a: Move, b: Move): number => a.branch.id - b.branch.id;

/** Earliest first, and then longest. */
const byStart = (a: Match, b: Match): number =>
  byTime(a.attempt.first, b.attempt.first) || b.step.length - a.step.length;

/** Queues events until the watermark reaches them, and then moves their key's partial matches on. */
export class Matcher implements Engine<Keyed<Key, unknown>> {
  readonly #context: Context<Output>;
  readonly #plan: Plan;
  readonly #settings: Settings;
  readonly #ledger: Ledger;
  /** For each key, when its oldest attempt times out. */
  readonly #deadlines: Timers<Key>;
  /** The keys whose deadline the watermark is passing. Empty between turns. */
  readonly #overdue: Key[] = [];

  constructor(context: Context<Output>, plan: Plan, settings: Settings) {
    this.#context = context;
    this.#plan = plan;
    this.#settings = settings;
    this.#ledger = new Ledger(context, (event) => this.#match(event));
    this.#deadlines = context.timers('deadlines', 'event', (key) => {
      (this.#ledger.find(key) as KeyMatches).deadline = undefined;
      this.#overdue.push(key);
    });
  }

  element(event: Keyed<Key, unknown>, timestamp: number): void {
    if (isLate(timestamp, this.#context.watermark)) return this.#context.late(event, this.#settings.onLate);
    this.#ledger.addEvent(event.key, event.value, timestamp);
  }

  /** As in Flink, a key notices a timeout at its next event or, failing that, at the watermark. */
  advance(watermark: number): void {
    if (this.#overdue.length === 0) return;
    for (const key of this.#overdue.splice(0)) {
      const matches = this.#ledger.find(key);
      if (!matches) continue;
      this.#expire(matches.oldest, watermark);
      this.#rest(matches);
    }
  }

  /** Times out the attempts that began in the future, which would hide the deadlines of those that follow them. */
  rewind(): void {
    const { within } = this.#plan;
    if (within === undefined) return;
    const now = this.#context.now();
    for (const matches of this.#ledger.all()) {
      const newest = matches.attempts.last?.first.timestamp ?? now;
      let attempt = matches.oldest;
      while (attempt && attempt.first.timestamp <= now) attempt = attempt.next;
      if (attempt) this.#expire(attempt, newest + within);
      this.#rest(matches);
    }
  }

  countKeys(): number {
    return this.#ledger.countKeys();
  }

  keys(): Iterable<Key> {
    return this.#ledger.keys();
  }

  forget(key: Key): void {
    this.#ledger.forget(key);
    this.#deadlines.delete(key);
  }

  #match(event: Arrival): void {
    const ledger = this.#ledger;
    const starts = start(this.#plan.stages, event.value);
    const matches = ledger.find(event.key) ?? (starts.length > 0 ? ledger.create(event.key) : undefined);
    if (!matches) return ledger.releaseEvent(event);
    const mayBeDue = matches.deadline === undefined || matches.deadline <= event.timestamp;
    if (mayBeDue) this.#expire(matches.oldest, event.timestamp);
    const moves = this.#reactions(matches, event.value);
    const isMoved = moves.length + starts.length > 0;
    if (isMoved) this.#apply(matches, event, moves, starts);
    ledger.releaseEvent(event);
    checkLimits(this.#context.label, matches, ledger);
    if (mayBeDue || isMoved) this.#rest(matches);
  }

  #apply(matches: KeyMatches, event: Arrival, moves: readonly Move[], starts: readonly Take[]): void {
    const ledger = this.#ledger;
    const found: Match[] = [];
    const spent: Branch[] = [];
    for (const { branch, reaction } of moves) {
      const { attempt, step, status } = branch;
      const { takes, waits, completes } = reaction;
      for (const take of takes) this.#extend(attempt, step, take, event, found);
      if (completes) found.push(branch);
      if (status === 'fresh') for (const wait of waits) ledger.addBranch(attempt, step, wait);
      if (status === 'fresh' || waits.length === 0) spent.push(branch);
    }
    for (const take of starts) this.#extend(matches.attemptFrom(event), undefined, take, event, found);
    this.#conclude(matches, found, spent, event.timestamp);
  }

  /** Lets a stage take the event, and adds to `found` if that makes a match. */
  #extend(attempt: Attempt, previous: Step | undefined, take: Take, event: Arrival, found: Match[]): void {
    const step = this.#ledger.addStep(event, take.stage, previous);
    if (take.isMatch) found.push({ attempt, step });
    if (take.goesOn) this.#ledger.addBranch(attempt, step, 'fresh');
  }

  /** The branches that an event changes, oldest first. A crowd that only goes on waiting costs as much as one. */
  #reactions(matches: KeyMatches, event: unknown): Move[] {
    const moves: Move[] = [];
    for (let group = matches.firstGroup; group; group = group.next) {
      const { first, status } = group;
      for (let branch = first; branch; branch = branch.next) {
        const reaction = react(this.#plan.stages, branch.step, status, event);
        const isMoved = status === 'fresh' || reaction.takes.length > 0 || reaction.waits.length === 0;
        if (isMoved) moves.push({ branch, reaction });
        else if (branch === first && !reaction.lookedBack) break;
      }
    }
    return moves.length > 1 ? moves.sort(byAge) : moves;
  }

  /** Ends the attempts, from this one on, whose time is up. */
  #expire(from: Attempt | undefined, time: number): void {
    const { stages, within } = this.#plan;
    if (!from || within === undefined || from.first.timestamp + within > time) return;
    const found: Match[] = [];
    const spent: Branch[] = [];
    for (let attempt: Attempt | undefined = from; attempt; attempt = attempt.next) {
      const deadline = attempt.first.timestamp + within;
      if (deadline > time) break;
      for (let link = attempt.branches.first; link; link = link.next) {
        const { branch } = link;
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
    const { stages, skip } = this.#plan;
    if (found.length > 1) found.sort(byStart);
    const complete = found.map(({ attempt, step }) => ledger.addBranch(attempt, step, 'complete'));
    for (const branch of spent) ledger.removeBranch(branch);
    if (!skip) {
      for (const branch of complete) this.#release(branch, time);
      return;
    }
    // Only the oldest attempt's matches are safe: any other could still be skipped by an older one's.
    while (matches.oldest?.completed) {
      for (let link = matches.oldest.branches.first; link; link = link.next) {
        const { branch } = link;
        if (branch.status !== 'complete' || branch.isRemoved) continue;
        this.#release(branch, time);
        const isSkipped = skippedBy(branch, stages, skip);
        while (matches.oldest && isSkipped(matches.oldest.first)) ledger.removeAttempt(matches.oldest);
      }
    }
  }

  #release(match: Branch, time: number): void {
    this.#emit(match, time, false);
    this.#ledger.removeBranch(match);
  }

  #emit({ attempt, step }: Match, timestamp: number, timedOut: boolean): void {
    const { timeouts } = this.#settings;
    const { key } = attempt.matches;
    const value = toMatch(this.#plan.stages, step);
    this.#context.out.element(timeouts ? { key, value, timedOut } : { key, value }, timestamp);
  }

  /** Leaves a key with a timer for its next deadline, or with no trace. */
  #rest(matches: KeyMatches): void {
    const { key, oldest } = matches;
    const { within } = this.#plan;
    if (!oldest) {
      this.#deadlines.delete(key);
      this.#ledger.release(key);
    } else if (within !== undefined && matches.deadline !== oldest.first.timestamp + within) {
      this.#deadlines.set(key, (matches.deadline = oldest.first.timestamp + within));
    }
  }
}
