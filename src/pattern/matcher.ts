import type { Key, Keyed } from '../common/keys.js';
import { isLate } from '../core/runtime/channel.js';
import type { Context, Engine } from '../core/runtime/engine.js';
import type { Timers } from '../state/backend.js';
import { none, plus } from './few.js';
import { isMemoryOnly } from './keeper.js';
import type { KeyMatches } from './key-matches.js';
import { Ledger } from './ledger.js';
import { checkLimits } from './limits.js';
import type { Plan, Skip } from './plan.js';
import { matchesAtDeadline, type Move, Rules, type Take } from './rules.js';
import { skippedBy } from './skip.js';
import { Sweeper } from './sweeper.js';
import { type Arrival, type Branch, byTime, completeBranches, Step, toMatch, type Wait } from './trail.js';

type Output = Keyed<Key, Record<string, unknown[]>> & { timedOut?: boolean };

export interface Settings {
  readonly timeouts: boolean;
  readonly onLate: ((event: Keyed<Key, unknown>) => void) | undefined;
}

const byAge = (a: Move, b: Move): number => a.branch.id - b.branch.id;

/** Earliest first, and then longest. */
const byStart = (a: Step, b: Step): number => byTime(a.start, b.start) || b.length - a.length;

/** A sweep may come this share of `within` late. */
const GRAIN = 1 / 16;

/** Queues events until the watermark reaches them, and then moves their key's partial matches on. */
export class Matcher implements Engine<Keyed<Key, unknown>> {
  readonly #context: Context<Output>;
  readonly #plan: Plan;
  readonly #settings: Settings;
  readonly #rules: Rules;
  readonly #ledger: Ledger;
  /** For each key, when its oldest attempt times out. */
  readonly #deadlines: Timers<Key>;
  /** Stands in for those timers where neither a result nor a checkpoint can show when that happens. */
  readonly #sweeper: Sweeper<Key> | undefined;
  /** The keys whose deadline the watermark is passing. Empty between turns. */
  readonly #overdue: Key[] = [];
  /** The latest watermark, which a rewind does not take back. */
  #reached = -Infinity;

  constructor(context: Context<Output>, plan: Plan, settings: Settings) {
    this.#context = context;
    this.#plan = plan;
    this.#settings = settings;
    this.#rules = new Rules(plan.stages);
    this.#ledger = new Ledger(context, (event) => this.#match(event));
    const onDeadline = (key: Key): void => {
      const matches = this.#ledger.find(key);
      if (matches) matches.deadline = undefined;
      this.#overdue.push(key);
    };
    this.#deadlines = context.timers('deadlines', 'event', onDeadline);
    const { stages, within, skip } = plan;
    const showsDeadlines = settings.timeouts || skip || stages.at(-1)?.notFollowedBy.length;
    if (within !== undefined && !showsDeadlines && isMemoryOnly(context.state))
      this.#sweeper = new Sweeper(context, 'sweeps', within * GRAIN, onDeadline);
  }

  element(event: Keyed<Key, unknown>, timestamp: number): void {
    if (isLate(timestamp, this.#context.watermark)) return this.#context.late(event, this.#settings.onLate);
    this.#ledger.addEvent(event.key, event.value, timestamp);
  }

  /** As in Flink, a key notices a timeout at its next event or, failing that, at the watermark. */
  advance(watermark: number): void {
    this.#reached = watermark;
    if (this.#overdue.length === 0) return;
    for (const key of this.#overdue.splice(0)) {
      const matches = this.#ledger.find(key);
      if (!matches) continue;
      this.#expire(matches, watermark);
      this.#rest(matches);
    }
  }

  /**
   * Times out the attempts that began in the future, which would hide the deadlines of those that follow them.
   * Keys go by the first of those, since the order in which they are kept depends on the backend and on restarts.
   */
  rewind(): void {
    const { within } = this.#plan;
    if (within === undefined) return;
    const now = this.#context.now();
    const starts: Pick<Arrival, 'key' | 'timestamp' | 'id'>[] = [];
    for (const matches of this.#ledger.all()) {
      if (this.#sweeper) this.#expire(matches, this.#reached);
      matches.deadline = undefined;
      const start = matches.firstAfter(now)?.step.start;
      if (start) starts.push({ key: start.key, timestamp: start.timestamp, id: start.id });
      else this.#rest(matches);
    }
    for (const { key } of starts.sort(byTime)) {
      const matches = this.#ledger.find(key) as KeyMatches;
      this.#expire(matches, (matches.last as Branch).step.start.timestamp + within, matches.firstAfter(now));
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
    const starts = this.#rules.start(event.value);
    const matches = ledger.find(event.key) ?? (starts.length > 0 ? ledger.create(event.key) : undefined);
    if (!matches) return ledger.releaseEvent(event);
    const mayBeDue = matches.deadline === undefined || matches.deadline <= event.timestamp;
    if (mayBeDue) this.#expire(matches, event.timestamp);
    const moves = this.#movesOf(matches, event.value);
    const isMoved = moves.length + starts.length > 0;
    if (isMoved) this.#apply(matches, event, moves, starts);
    ledger.releaseEvent(event);
    checkLimits(this.#context.label, matches, ledger);
    if (mayBeDue || isMoved) this.#rest(matches);
  }

  /** The branches that an event changes, each attempt's oldest first. A crowd that only waits on costs as much as one. */
  #movesOf({ first, groups }: KeyMatches, event: unknown): Move[] {
    const rules = this.#rules;
    let moves = none<Move>();
    if (!groups) {
      for (let branch = first; branch; branch = branch.next) {
        const move = rules.react(branch, event);
        if (move) moves = plus(moves, move);
      }
      return moves;
    }
    for (const group of groups) {
      for (let member = group.first; member; member = member.next) {
        const move = rules.react(member.branch, event);
        if (move) moves = plus(moves, move);
        else if (member === group.first && !rules.lookedBack) break;
      }
    }
    return moves.length > 1 ? moves.sort(byAge) : moves;
  }

  #apply(matches: KeyMatches, event: Arrival, moves: readonly Move[], starts: readonly Take[]): void {
    const ledger = this.#ledger;
    let found = none<Step>();
    let spent = none<Branch>();
    for (const { branch, takes, waits, completes } of moves) {
      const { step, status } = branch;
      found = this.#extend(matches, step, takes, event, found);
      if (completes) found = plus(found, step);
      if (status !== 'fresh' && waits.length > 0) continue;
      // The newest of its attempt already stands where a new branch would.
      if (waits.length === 1 && step.start.lastBranch === branch) {
        ledger.setStatus(matches, branch, waits[0] as Wait);
        continue;
      }
      for (const wait of waits) ledger.addBranch(matches, step, wait);
      spent = plus(spent, branch);
    }
    found = this.#extend(matches, undefined, starts, event, found);
    this.#conclude(matches, found, spent, event.timestamp);
  }

  /** Lets stages take the event, and gives `found` with the matches that this makes. */
  #extend(
    matches: KeyMatches,
    from: Step | undefined,
    takes: readonly Take[],
    event: Arrival,
    found: Step[],
  ): Step[] {
    for (const { stage, isMatch, goesOn } of takes) {
      const step = new Step(event, stage, from);
      if (isMatch) found = plus(found, step);
      if (goesOn) this.#ledger.addBranch(matches, step, 'fresh');
    }
    return found;
  }

  /** Ends the attempts whose time is up. */
  #expire(matches: KeyMatches, time: number, from = matches.first): void {
    const { stages, within } = this.#plan;
    if (within === undefined) return;
    let found = none<Step>();
    let spent = none<Branch>();
    for (let branch = from; branch; branch = branch.next) {
      const deadline = branch.step.start.timestamp + within;
      if (deadline > time) break;
      if (branch.status === 'complete') continue;
      spent = plus(spent, branch);
      if (matchesAtDeadline(stages, branch)) found = plus(found, branch.step);
      else if (this.#settings.timeouts) this.#emit(matches, branch.step, deadline, true);
    }
    if (spent.length > 0) this.#conclude(matches, found, spent, time);
  }

  /** Emits the matches that are ready, and removes the branches that are spent once any others hold their steps. */
  #conclude(matches: KeyMatches, found: Step[], spent: readonly Branch[], time: number): void {
    const { skip } = this.#plan;
    if (found.length > 1) found.sort(byStart);
    for (const match of found) {
      if (skip) this.#ledger.addBranch(matches, match, 'complete');
      else this.#emit(matches, match, time, false);
    }
    for (const branch of spent) this.#ledger.removeBranch(matches, branch);
    // Only the oldest attempt's matches are safe: any other could still be skipped by an older one's.
    if (skip)
      while (matches.first?.step.start.completed)
        this.#release(matches, matches.first.step.start, skip, time);
  }

  /** Emits the matches of the oldest attempt, and discards what each of them skips. */
  #release(matches: KeyMatches, start: Arrival, skip: Skip, time: number): void {
    for (const branch of completeBranches(start)) {
      if (start.completed === 0) return;
      this.#emit(matches, branch.step, time, false);
      this.#ledger.removeBranch(matches, branch);
      const isSkipped = skippedBy(branch.step, this.#plan.stages, skip);
      while (matches.first && isSkipped(matches.first.step.start))
        this.#ledger.removeBranch(matches, matches.first);
    }
  }

  #emit({ key }: KeyMatches, step: Step, timestamp: number, timedOut: boolean): void {
    const value = toMatch(this.#plan.stages, step);
    this.#context.out.element(this.#settings.timeouts ? { key, value, timedOut } : { key, value }, timestamp);
  }

  /** Leaves a key with a timer for its next deadline, or with no trace. One that awaits a sweep is left to that. */
  #rest(matches: KeyMatches): void {
    if (this.#sweeper && matches.deadline !== undefined) return;
    const { key, first } = matches;
    const { within } = this.#plan;
    if (!first) {
      this.#deadlines.delete(key);
      this.#ledger.release(key);
    } else if (within !== undefined && matches.deadline !== first.step.start.timestamp + within) {
      matches.deadline = first.step.start.timestamp + within;
      if (this.#sweeper) this.#sweeper.add(key, matches.deadline);
      else this.#deadlines.set(key, matches.deadline);
    }
  }
}
