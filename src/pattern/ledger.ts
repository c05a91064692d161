import { KeyMap } from '../common/key-map.js';
import { type Key, keyId } from '../common/keys.js';
import { isMemoryOnly, MemoryQueue } from '../core/process/memory-queue.js';
import type { Context } from '../core/runtime/engine.js';
import type { Cache } from '../state/backend.js';
import { KeyMatches } from './key-matches.js';
import { StoredMatches } from './stored-matches.js';
import { type Arrival, arrival, type Branch, type Status, Step } from './trail.js';

/**
 * Keeps the events that wait and the partial matches of all keys. Where they are stored, a key's are linked up in
 * memory when the key is needed, and stay so for as long as the cache keeps them.
 */
export class Ledger {
  eventCount = 0;
  /** The number of steps and branches. */
  size = 0;
  readonly #stored: StoredMatches | undefined;
  readonly #waiting: { add(event: Arrival): void };
  readonly #linked: Cache<KeyMatches>;
  /** Only the order of ids matters, so a restore may go on from the highest that is left. */
  #lastId = 0;

  /** `onDue` gets each event as the watermark reaches it. That is held until `releaseEvent`. */
  constructor(context: Context<never>, onDue: (event: Arrival) => void) {
    if (isMemoryOnly(context)) {
      this.#waiting = context.queue('event', (onEarlier) => new MemoryQueue(onDue, onEarlier));
      this.#linked = new KeyMap();
      return;
    }
    const stored = (this.#stored = this.#waiting = new StoredMatches(context, onDue));
    this.#linked = context.state.cache();
    this.#lastId = stored.lastId();
    this.eventCount = stored.events.size;
    this.size = stored.steps.size + stored.branches.size;
  }

  /** For a job. */
  countKeys(): number {
    return this.#stored?.branchesByKey.size ?? 0;
  }

  /** For a job. Those with only events that wait are among them. */
  *keys(): Iterable<Key> {
    for (const { value } of this.#stored?.events.rows() ?? []) yield value.key;
  }

  /** The partial matches of each key that has any. */
  *all(): Iterable<KeyMatches> {
    if (!this.#stored) return yield* (this.#linked as KeyMap<KeyMatches>).values();
    for (const key of this.#stored.branchesByKey.keys()) yield this.find(key) as KeyMatches;
  }

  /** A key's partial matches, if it has any. Call `release` once there are none. */
  find(key: Key): KeyMatches | undefined {
    const id = keyId(key);
    let matches = this.#linked.get(id);
    if (!matches && (matches = this.#stored?.load(key))) this.#linked.set(id, matches);
    return matches;
  }

  /** For a key that has none yet. */
  create(key: Key): KeyMatches {
    const matches = new KeyMatches(key);
    this.#linked.set(keyId(key), matches);
    return matches;
  }

  release(key: Key): void {
    this.#linked.delete(keyId(key));
  }

  /** For a job. */
  forget(key: Key): void {
    const matches = this.find(key);
    while (matches?.first) this.removeBranch(matches, matches.first);
    this.release(key);
    this.eventCount -= this.#stored?.dropWaiting(key) ?? 0;
  }

  addEvent(key: Key, value: unknown, timestamp: number): void {
    this.eventCount++;
    this.#waiting.add(arrival(++this.#lastId, key, timestamp, value, 1));
  }

  releaseEvent(event: Arrival): void {
    if (--event.holders > 0) return;
    this.eventCount--;
    this.#stored?.events.delete(event.id);
  }

  /** A step is kept only once it is given a branch. Most that end a match never are. */
  newStep(event: Arrival, stage: number, previous: Step | undefined): Step {
    return new Step(++this.#lastId, event, stage, previous);
  }

  addBranch(matches: KeyMatches, step: Step, status: Status): void {
    if (step.holders++ === 0) this.#keep(step);
    const id = ++this.#lastId;
    this.size++;
    this.#stored?.branches.insert(id, [step.id, status]);
    matches.add(id, step, status);
  }

  setStatus(matches: KeyMatches, branch: Branch, status: Status): void {
    this.#stored?.branches.set(branch.id, [branch.step.id, status]);
    matches.setStatus(branch, status);
  }

  /** Removes a branch, with the steps and events that only it held. */
  removeBranch(matches: KeyMatches, branch: Branch): void {
    matches.remove(branch);
    this.size--;
    this.#stored?.branches.delete(branch.id);
    for (let step: Step | undefined = branch.step; step && --step.holders === 0; step = step.previous) {
      this.size--;
      this.#stored?.steps.delete(step.id);
      this.releaseEvent(step.event);
    }
  }

  #keep({ id, event, stage, previous }: Step): void {
    this.size++;
    event.holders++;
    if (previous) previous.holders++;
    this.#stored?.steps.insert(id, [event.id, stage, previous?.id ?? 0]);
  }
}
