import type { OperatorFunction } from 'rxjs';
import type { Key } from '../common/keys.js';
import { check, checkFunction } from '../common/options.js';
import { type Aggregator, checkAggregator, traitsOf } from '../core/aggregators/aggregator.js';
import type { Change } from '../core/operators/change.js';
import type { Context, Engine, StateOptions } from '../core/runtime/engine.js';
import { checkStateOptions } from '../core/rxjs/stateful.js';
import type { Tables } from '../state/backend.js';
import { erasure, keysOf } from './erasure.js';
import { type Fold, Forest } from './forest.js';
import {
  checkChange,
  checkedKey,
  checkedRow,
  emitChange,
  markStale,
  presentTime,
  tableOperator,
  whenStale,
} from './operator.js';
import { copy, isEqual } from './rows.js';

/**
 * A table with one row for each group: the aggregator's result over the group's present rows, in the order in which
 * they joined it. An empty group is deleted. The aggregator needs `merge`, of which a change takes a logarithmic number.
 *
 * @example
 * ```ts
 * orders$.pipe(groupRows((o) => o.region, combine({ n: count(), best: max((o) => o.amount) })));
 * ```
 */
export function groupRows<K extends Key, V, const G extends Key, A, R>(
  selector: (row: V, key: K) => G,
  aggregator: Aggregator<V, A, R>,
  options: StateOptions = {},
): OperatorFunction<Change<K, V>, Change<G, R>> {
  const name = 'groupRows';
  checkFunction(name, 'selector', selector);
  checkAggregator(name, 'aggregator', aggregator);
  const merge = aggregator.merge?.bind(aggregator);
  check(
    merge !== undefined,
    name,
    'aggregator',
    'one that has merge(a, b), since rows also leave',
    aggregator,
  );
  checkStateOptions(name, options);
  const fold: Fold<V, A> = {
    create: () => aggregator.create(),
    add: (total, { value }) => aggregator.add(total, value),
    merge,
  };

  return tableOperator<Change<K, V>, Change<G, R>>({
    name,
    options,
    shape: traitsOf(aggregator).shape,
    migrate(state, upgrade) {
      forestOf(state, fold).map((row, key) => upgrade(row, 'row', key));
      state.table('final').map((total, group) => upgrade(total, 'accumulator', group));
      markStale(state);
    },
    open: (context) => openGroups(context, selector as (row: V, key: Key) => G, aggregator, fold),
  });
}

const forestOf = <V, A>(state: Tables, fold: Fold<V, A>): Forest<V, A> => new Forest(state, 'rows', fold);

function openGroups<V, A, R>(
  context: Context<Change<Key, R>>,
  selector: (row: V, key: Key) => Key,
  aggregator: Aggregator<V, A, R>,
  fold: Fold<V, A>,
): Engine<Change<Key, V>> {
  const { state, label } = context;
  const forest = forestOf(state, fold);
  /** For each group, the total of the rows that can never change again, and so need not be kept. */
  const finals = state.table<Key, A>('final');
  const results = state.table<Key, R>('results');

  const groupOf = (row: V, key: Key): Key => copy(checkedKey(label, selector(row, key), row));

  function resultOf(group: Key): R | undefined {
    const root = forest.rootOf(group);
    const final = finals.row(group);
    if (!root && !final) return undefined;
    let total = final ? fold.merge(fold.create(), final.value) : (root?.total as A);
    if (final && root) total = fold.merge(total, root.total);
    return checkedRow(label, aggregator.result(total), group);
  }

  function publish(group: Key | undefined, timestamp: number): void {
    if (group === undefined) return;
    const stored = results.row(group);
    const before = stored?.value;
    const after = resultOf(group);
    if (isEqual(before, after)) return;
    if (after === undefined) results.delete(group);
    else if (stored) results.update(stored, after);
    else results.insert(group, after);
    context.out.element({ key: group, before, after }, timestamp);
  }

  function erase(key: Key): void {
    const left = forest.delete(key)?.group;
    for (const entry of forest.entriesOf(key)) forest.delete(entry.key);
    finals.delete(key);
    for (const group of [left, key]) publish(group, presentTime(context));
  }

  /** After a release that may have changed the rows, the selector or the aggregator. */
  function rework(): void {
    const timestamp = presentTime(context);
    forest.refold();
    for (const group of keysOf(forest.trees))
      for (const entry of forest.entriesOf(group)) forest.set(groupOf(entry.value, entry.key), entry);
    for (const { key, value } of results.rows()) {
      const after = resultOf(key);
      if (isEqual(value, after)) continue;
      // The callbacks downstream expect the new release's fields. With those, an update might seem to change nothing.
      const before = isRecord(value) && isRecord(after) ? { ...after, ...value } : value;
      results.delete(key);
      emitChange(context, key, before, undefined, timestamp);
    }
    for (const group of keysOf(forest.trees, finals)) publish(group, timestamp);
  }

  return {
    start: whenStale(context, rework),
    element(change, timestamp) {
      checkChange(label, change);
      const { key, after } = change;
      if (after === undefined) return publish(forest.delete(key)?.group, timestamp);
      const group = groupOf(after, key);
      publish(forest.set(group, { key, value: after }), timestamp);
      publish(group, timestamp);
    },
    note(note) {
      // Where the order matters, a row must keep its place.
      const member = note.type === 'final' && aggregator.commutative && forest.delete(note.key);
      if (!member) return;
      const final = finals.row(member.group) ?? finals.insert(member.group, fold.create());
      finals.update(final, fold.add(final.value, member.entry));
    },
    get: (group) => copy(results.get(group)),
    countKeys: () => results.size,
    ...erasure(context, () => keysOf(results, forest.members), erase),
  };
}

const isRecord = (value: unknown): value is object => (value as object | null)?.constructor === Object;
