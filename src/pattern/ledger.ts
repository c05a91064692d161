import { type Key, keyId } from '../common/keys.js';
import type { Context } from '../core/runtime/engine.js';
import { isInHeap } from '../state/heap/packed-table.js';
import { heapMatches } from './heap-matches.js';
import type { Keeper } from './keeper.js';
import { KeyMatches } from './key-matches.js';
import { storedMatches } from './stored-matches.js';
import { type Arrival, arrival, type Branch, type Status, type Step } from './trail.js';

/** Keeps the events that wait and the partial matches of all keys, and lets each go with its last holder. */
export class Ledger {
  readonly #keeper: Keeper;
  /** Only the order of ids matters, so a restore may go on from the highest that is left. */
  #lastId: number;

  /** `onDue` gets each event as the watermark reaches it. That is held until `releaseEvent`. */
  constructor(context: Context<never>, onDue: (event: Arrival) => void) {
    const { state } = context;
    this.#keeper = isInHeap(state) ? heapMatches(context, state, onDue) : storedMatches(context, onDue);
    this.#lastId = this.#keeper.lastId;
  }

  get eventCount(): number {
    return this.#keeper.events.size;
  }

  /** The number of steps and branches. */
  get size(): number {
    return this.#keeper.steps.size + this.#keeper.branches.size;
  }

  countKeys(): number {
    return this.#keeper.countKeys();
  }

  /** For a job. Those with only events that wait are among them. */
  keys(): Iterable<Key> {
    return this.#keeper.eventKeys();
  }

  /** The partial matches of each key that has any. */
  *all(): Iterable<KeyMatches> {
    for (const key of this.#keeper.matchingKeys()) yield this.find(key) as KeyMatches;
  }

  /** A key's partial matches, if it has any. Call `release` once there are none. */
  find(key: Key): KeyMatches | undefined {
    const keeper = this.#keeper;
    const id = keyId(key);
    let matches = keeper.linked.get(id);
    if (!matches && (matches = keeper.load?.(key))) keeper.linked.set(id, matches);
    return matches;
  }

  /** For a key that has none yet. */
  create(key: Key): KeyMatches {
    const matches = new KeyMatches(key);
    this.#keeper.linked.set(keyId(key), matches);
    return matches;
  }

  release(key: Key): void {
    this.#keeper.linked.delete(keyId(key));
  }

  forget(key: Key): void {
    const matches = this.find(key);
    while (matches?.first) this.removeBranch(matches, matches.first);
    this.release(key);
    this.#keeper.dropWaiting(key);
  }

  addEvent(key: Key, value: unknown, timestamp: number): void {
    const event = arrival(++this.#lastId, key, timestamp, value, 1);
    this.#keeper.events.add(event);
    this.#keeper.wait(event);
  }

  releaseEvent(event: Arrival): void {
    if (--event.holders === 0) this.#keeper.events.delete(event);
  }

  /** A step is kept only once it has a branch. Most that end a match never do. */
  addBranch(matches: KeyMatches, step: Step, status: Status): void {
    if (step.holders === 0) {
      step.keep(++this.#lastId);
      this.#keeper.steps.add(step);
    }
    this.#keeper.branches.add(matches.add(++this.#lastId, step, status));
  }

  setStatus(matches: KeyMatches, branch: Branch, status: Status): void {
    matches.setStatus(branch, status);
    this.#keeper.branches.change(branch);
  }

  /** Removes a branch, with the steps and events that only it held. */
  removeBranch(matches: KeyMatches, branch: Branch): void {
    matches.remove(branch);
    this.#keeper.branches.delete(branch);
    for (let step: Step | undefined = branch.step; step && --step.holders === 0; step = step.previous) {
      this.#keeper.steps.delete(step);
      this.releaseEvent(step.event);
    }
  }
}
