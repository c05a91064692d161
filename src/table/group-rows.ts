import type { OperatorFunction } from 'rxjs';
import type { Key } from '../common/keys.js';
import { check, checkFunction } from '../common/options.js';
import { type Aggregator, checkAggregator, traitsOf } from '../core/aggregators/aggregator.js';
import type { Change } from '../core/operators/change.js';
import { startingInJob } from '../core/operators/table-start.js';
import type { Context, StateOptions } from '../core/runtime/engine.js';
import { checkStateOptions } from '../core/rxjs/stateful.js';
import type { Tables } from '../state/backend.js';
import { catchUp, presentTime } from './catch-up.js';
import { erasure, keysOf } from './erasure.js';
import { type Fold, Forest } from './forest.js';
import {
  checkChange,
  checkedKey,
  checkedRow,
  emitChange,
  isStale,
  markStale,
  tableOperator,
  reworkIfStale,
  type TableEngine,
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
  const { shape, adapt } = traitsOf(aggregator);
  const fold: Fold<V, A> = {
    create: () => aggregator.create(),
    add: (total, row) => aggregator.add(total, row),
    merge,
  };

  return (table$) =>
    tableOperator<Change<K, V>, Change<G, R>>({
      name,
      options,
      kind: name,
      shape,
      adapt,
      migrate(state, upgrade) {
        forestOf(state, fold).map((row, key) => upgrade(row, 'row', key));
        state.table('final').map((total, group) => upgrade(total, 'accumulator', group));
        markStale(state);
      },
      open: (context) => openGroups(context, selector as (row: V, key: Key) => G, aggregator, fold, table$),
    })(table$);
}

const forestOf = <V, A>(state: Tables, fold: Fold<V, A>): Forest<V, A> => new Forest(state, 'rows', fold);

function openGroups<V, A, R>(
  context: Context<Change<Key, R>>,
  selector: (row: V, key: Key) => Key,
  aggregator: Aggregator<V, A, R>,
  fold: Fold<V, A>,
  table$: object,
): TableEngine<Change<Key, V>> {
  const { state, label } = context;
  const forest = forestOf(state, fold);
  if (isStale(state)) forest.refold();
  /** For each group, the total of the rows that can never change again, and so need not be kept. */
  const finals = state.table<Key, A>('final');
  const results = state.table<Key, R>('results');

  const groupOf = (row: V, key: Key): Key => copy(checkedKey(label, selector(row, key), row));

  function resultOf(group: Key): R | undefined {
    const tree = forest.trees.get(group);
    const final = finals.row(group);
    if (!tree && !final) return undefined;
    let total = final ? fold.merge(fold.create(), final.value) : (tree?.total as A);
    if (final && tree) total = fold.merge(total, tree.total);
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

  function write(key: Key, row: unknown, timestamp: number): void {
    if (row === undefined) return publish(forest.delete(key)?.group, timestamp);
    const group = groupOf(row as V, key);
    publish(forest.set(group, key, row as V), timestamp);
    publish(group, timestamp);
  }

  function erase(key: Key): void {
    const left = forest.delete(key)?.group;
    for (const member of forest.membersOf(key)) forest.delete(member.key);
    finals.delete(key);
    for (const group of [left, key]) publish(group, presentTime(context));
  }

  /** After a release that may have changed the rows, the selector or the aggregator. */
  function rework(): void {
    const timestamp = presentTime(context);
    for (const group of keysOf(forest.trees))
      for (const { key, value } of forest.membersOf(group)) forest.set(groupOf(value, key), key, value);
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
    start: startingInJob(context, () => {
      reworkIfStale(state, rework);
      catchUp(context, { table$, keys: () => keysOf(forest.members), write });
    }),
    element(change, timestamp) {
      checkChange(label, change);
      write(change.key, change.after, timestamp);
    },
    note(note) {
      // Where the order matters, a row must keep its place.
      const member = note.type === 'final' && aggregator.commutative && forest.delete(note.key);
      if (!member) return;
      const final = finals.row(member.group) ?? finals.insert(member.group, fold.create());
      finals.update(final, fold.add(final.value, member.value, member.key));
    },
    // The stored results may still be those of the release before.
    *rows() {
      for (const group of keysOf(results)) yield [group, resultOf(group)];
    },
    get: (group) => copy(results.get(group)),
    countKeys: () => results.size,
    ...erasure(context, () => keysOf(results, forest.members), erase),
  };
}

const isRecord = (value: unknown): value is object => (value as object | null)?.constructor === Object;
