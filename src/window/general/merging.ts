import { errorOf, VERBOSE } from '../../common/errors.js';
import { type Key, keyId } from '../../common/keys.js';
import { checkFunction, checkOptions } from '../../common/options.js';
import { SortedList } from '../../common/sorted-list.js';
import { mergedWindows } from '../../core/operators/merged-windows.js';
import type { Cache, Index } from '../../state/backend.js';
import { indexOn } from '../../state/indexes.js';
import type { MergeRule, Merging } from '../assigners/assigner.js';
import type { Fold, Plan } from '../plan.js';
import type { Locator, MergeMachinery } from './locator.js';
import type { Pane, PaneRow, Panes } from './panes.js';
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
    throw errorOf('INVALID_OPTION', VERBOSE && `${where}: ${problem}`, where, part, method);
  };
  if (!fold.merge) refuse('aggregator', 'merge(a, b)');
  if (!trigger.onMerge) refuse('trigger', 'onMerge(states, ctx)');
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

/** A pane's place among those of its key. */
interface Entry<W> {
  readonly id: number;
  window: W;
}

type Line<W> = SortedList<Entry<W>, { window: W }>;

class Merger<W> implements Locator<W> {
  readonly byKey: Index<Key, PaneRow<W>>;
  /** Each key's windows in the order of `compare`, which an index cannot keep. */
  readonly #lines: Cache<Line<W>>;
  readonly #panes: Panes<W>;
  readonly #plan: Plan<W>;
  readonly #rule: MergeRule<W>;

  constructor(panes: Panes<W>, plan: Plan<W>) {
    this.byKey = indexOn(panes.records, 'key', ({ key }) => key);
    this.#lines = panes.context.state.cache();
    this.#panes = panes;
    this.#plan = plan;
    this.#rule = plan.assigner.merging as MergeRule<W>;
  }

  place(key: Key, own: W, timestamp: number): Pane<W> | undefined {
    const line = this.#lines.get(keyId(key)) ?? this.#readLine(key);
    const { window, joined } = findJoined(line, own, this.#rule);
    if (this.#panes.hasExpired(window)) return undefined;

    const first = joined[0];
    const pane = first ? this.#panes.get(first.id) : this.#panes.create(key, window);
    if (!first) {
      line.add({ id: pane.id, window });
      this.#lines.set(keyId(key), line);
    } else if (joined.length > 1 || window !== first.window) {
      this.#grow(pane, joined, window, timestamp);
      first.window = window;
    }
    pane.record.events = (pane.record.events ?? 0) + 1;
    return pane;
  }

  onDelete({ id, record: { key, window } }: Pane<W>): void {
    const line = this.#lines.get(keyId(key));
    if (line?.size === 1) this.#lines.delete(keyId(key));
    else line?.delete({ id, window });
  }

  onExpire({ record: { key, window, absorbed = [] } }: Pane<W>): void {
    this.#panes.context.out.note?.({ type: 'expired', key, windows: [...absorbed, window] });
  }

  onFire({ record }: Pane<W>): void {
    const { key, window } = record;
    const windows = record.absorbed as object[] | undefined;
    if (windows) {
      mergedWindows.set(window as object, windows);
      this.#panes.context.out.note?.({ type: 'merged', key, window, windows });
    }
    record.absorbed = undefined;
    record.hasFired = true;
  }

  readonly #precedes = (a: { window: W }, b: { window: W }): boolean =>
    this.#rule.compare(a.window, b.window) < 0;

  #readLine(key: Key): Line<W> {
    const line: Line<W> = new SortedList(this.#precedes);
    for (const { key: id, value } of this.byKey.range(key)) line.add({ id, window: value.window });
    if (line.size > 0) this.#lines.set(keyId(key), line);
    return line;
  }

  /** The first pane takes the merged window and all that the others hold, and starts with no state or timers. */
  #grow(pane: Pane<W>, joined: Entry<W>[], window: W, timestamp: number): void {
    const { record } = pane;
    const states: unknown[] = [];
    for (const { id } of joined) {
      const other = id === pane.id ? pane : this.#panes.get(id);
      if (other.record.state !== undefined) states.push(other.record.state);
      if (other.record.hasFired) (record.absorbed ??= []).push(other.record.window);
      if (other !== pane) this.#absorb(pane, other);
    }
    record.state = undefined;
    record.hasFired = false;
    this.#panes.clearTimers(pane);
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
    this.onDelete(other);
    this.#panes.delete(other);
  }
}

/** What a new window becomes among a key's others, and those that it takes in, in order. Changes nothing. */
function findJoined<W>(
  line: Line<W>,
  own: W,
  { compare, merge }: MergeRule<W>,
): { window: W; joined: Entry<W>[] } {
  const bound = { window: own };
  const { last } = line;
  // Most windows come after all the others, and need no search.
  const next = last && compare(last.window, own) >= 0 ? line.find(bound) : undefined;
  // Windows in the same place are one, whatever `merge` says, since the line has room for only one.
  const twin = next && compare(next.window, own) === 0 ? next : undefined;
  const joined: Entry<W>[] = [];
  let window = own;
  for (let entry = twin ?? (next ? line.before(bound) : last); entry; entry = line.before(entry)) {
    const merged = merge(entry.window, window) ?? (entry === twin ? entry.window : undefined);
    if (merged === undefined) break;
    window = merged;
    joined.push(entry);
  }
  if (joined.length > 1) joined.reverse();
  if (!next) return { window, joined };
  line.find(bound, (entry) => {
    if (entry === twin) return false;
    const merged = merge(window, entry.window);
    if (merged === undefined) return true;
    window = merged;
    joined.push(entry);
    return false;
  });
  return { window, joined };
}

/** The longer array, with the items of the shorter added. */
function pool<T>(a: T[], b: T[]): T[] {
  if (a.length < b.length) return pool(b, a);
  for (const item of b) a.push(item);
  return a;
}
