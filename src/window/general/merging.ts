import { TidemarkError } from '../../common/errors.js';
import { KeyMap } from '../../common/key-map.js';
import { type Key, keyId } from '../../common/keys.js';
import { checkFunction, checkOptions } from '../../common/options.js';
import { mergedWindows } from '../../core/operators/merged-windows.js';
import type { MergeRule, Merging } from '../assigners/assigner.js';
import type { Fold, MergeMachinery, Plan } from '../plan.js';
import { type Entry, SortedMap } from '../sorted-map.js';
import type { Locator, Pane, Panes } from './panes.js';
import { TriggerCall } from './trigger-call.js';

/** Up to this many events, copying a window's contents costs too little to matter. */
const CHEAP_TO_COPY = 1000;

/**
 * Makes an assigner's `merging`. Each key's windows are kept in the order of `compare`, and a new one is offered to
 * its neighbours on each side until `merge` declines.
 *
 * @example
 * ```ts
 * mergeNeighbors<{ low: number; high: number }>({
 *   compare: (a, b) => a.low - b.low,
 *   merge: (a, b) => (b.low <= a.high + 1 ? { low: a.low, high: Math.max(a.high, b.high) } : undefined),
 * });
 * ```
 */
export function mergeNeighbors<W extends object>(rule: MergeRule<W>): Merging<W> {
  checkOptions('mergeNeighbors', rule, ['compare', 'merge']);
  checkFunction('mergeNeighbors', 'compare', rule.compare);
  checkFunction('mergeNeighbors', 'merge', rule.merge);
  const machinery: MergeMachinery = { check, locate: (panes, plan) => new Merger(panes, plan) };
  return { ...rule, machinery };
}

function check<W>(where: string, { fold, trigger }: Plan<W>): void {
  const refuse = (part: string, method: string): never => {
    const problem = `these windows merge, as sessions do, but the ${part} cannot. Use one that has ${method}.`;
    throw new TidemarkError('INVALID_OPTION', `${where}: ${problem}`);
  };
  if (!fold.merge) refuse('aggregator', 'merge(a, b)');
  if (!trigger.onMerge) refuse('trigger', 'onMerge(states, ctx)');
}

/** What a new window becomes among a key's others, and those that it takes in, in order. Changes nothing. */
export function findJoined<W, V>(
  line: SortedMap<W, V> | undefined,
  own: W,
  { compare, merge }: MergeRule<W>,
): { window: W; joined: Entry<W, V>[] } {
  const joined: Entry<W, V>[] = [];
  let window = own;
  for (let entry = line?.before(own, true); entry; entry = line?.before(entry.key)) {
    // Windows in the same place are one, whatever `merge` says, since the line has room for only one.
    const merged = merge(entry.key, window) ?? (compare(entry.key, window) === 0 ? entry.key : undefined);
    if (merged === undefined) break;
    window = merged;
    joined.push(entry);
  }
  if (joined.length > 1) joined.reverse();
  for (let entry = line?.after(own); entry; entry = line?.after(entry.key)) {
    const merged = merge(window, entry.key);
    if (merged === undefined) break;
    window = merged;
    joined.push(entry);
  }
  return { window, joined };
}

/** The earlier window comes first, except where copying a large one into a small one could take quadratic time. */
export function mergeContents(
  { merge, commutative, lists }: Fold,
  earlier: unknown,
  earlierEvents: number,
  later: unknown,
  laterEvents: number,
): unknown {
  const swap = (commutative || lists === true) && laterEvents > Math.max(earlierEvents, CHEAP_TO_COPY);
  return swap ? merge?.(later, earlier) : merge?.(earlier, later);
}

type Line<W> = SortedMap<W, Pane<W>>;

class Merger<W> implements Locator<W> {
  readonly #lines = new KeyMap<Line<W>>();
  readonly #panes: Panes<W>;
  readonly #plan: Plan<W>;
  readonly #rule: MergeRule<W>;

  constructor(panes: Panes<W>, plan: Plan<W>) {
    this.#panes = panes;
    this.#plan = plan;
    this.#rule = plan.assigner.merging as MergeRule<W>;
  }

  readonly countKeys = (): number => this.#lines.size;

  place(key: Key, own: W, timestamp: number): Pane<W> | undefined {
    const { window, joined } = findJoined(this.#lines.get(keyId(key)), own, this.#rule);
    if (this.#panes.isExpired(window)) return undefined;

    const first = joined[0];
    const pane = first?.value ?? this.add(this.#panes.create(key, window));
    if (first && (joined.length > 1 || window !== first.key)) this.#grow(first, joined, window, timestamp);
    pane.record.events = (pane.record.events ?? 0) + 1;
    return pane;
  }

  add(pane: Pane<W>): Pane<W> {
    const id = keyId(pane.record.key);
    let line = this.#lines.get(id);
    if (!line) this.#lines.set(id, (line = new SortedMap(this.#rule.compare)));
    line.insert(pane.record.window, pane);
    return pane;
  }

  remove({ record }: Pane<W>): void {
    const id = keyId(record.key);
    const line = this.#lines.get(id);
    line?.delete(record.window);
    if (line?.isEmpty) this.#lines.delete(id);
  }

  onFire({ record }: Pane<W>): void {
    const { window, absorbed } = record;
    if (absorbed) mergedWindows.set(window as object, absorbed as object[]);
    record.absorbed = undefined;
    record.hasFired = true;
  }

  /** The first pane takes the merged window, and all that the others hold. */
  #grow(first: Entry<W, Pane<W>>, joined: Entry<W, Pane<W>>[], window: W, timestamp: number): void {
    const pane = first.value;
    const { record } = pane;
    const states: unknown[] = [];
    for (const { value: other } of joined) {
      if (other.record.state !== undefined) states.push(other.record.state);
      if (other.record.hasFired) (record.absorbed ??= []).push(other.record.window);
      if (other !== pane) this.#absorb(pane, other);
    }
    record.state = undefined;
    record.hasFired = false;
    first.key = window;
    this.#panes.setWindow(pane, window);
    this.#plan.trigger.onMerge?.(states, new TriggerCall(this.#panes, pane, timestamp));
  }

  #absorb(pane: Pane<W>, other: Pane<W>): void {
    const { record, contents } = pane;
    const { events: ours = 0, absorbed: ourWindows = [] } = record;
    const { events: theirs = 0, absorbed: theirWindows = [] } = other.record;
    if (other.contents) {
      const later = other.contents.value;
      this.#panes.fill(
        pane,
        contents ? mergeContents(this.#plan.fold, contents.value, ours, later, theirs) : later,
      );
    }
    record.events = ours + theirs;
    if (theirWindows.length > 0) record.absorbed = pool(ourWindows, theirWindows);
    this.remove(other);
    this.#panes.delete(other);
  }
}

/** The longer array, with the items of the shorter added. */
function pool<T>(a: T[], b: T[]): T[] {
  if (a.length < b.length) return pool(b, a);
  for (const item of b) a.push(item);
  return a;
}
