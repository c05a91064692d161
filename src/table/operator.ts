// What the operators of live tables have in common.
import type { Observable, OperatorFunction } from 'rxjs';
import { show, TidemarkError } from '../common/errors.js';
import { invalidKey, isKey, type Key } from '../common/keys.js';
import { type Change, isChange } from '../core/operators/change.js';
import { UNTIMED } from '../core/runtime/channel.js';
import type { Context, Definition, Engine } from '../core/runtime/engine.js';
import type { Lineage } from '../core/runtime/lineage.js';
import type { Sort } from '../core/runtime/note.js';
import { stateful } from '../core/rxjs/stateful.js';
import { Stream, toStream } from '../core/rxjs/stream.js';
import type { Cell, Tables } from '../state/backend.js';
import { copy, isEqual } from './rows.js';
import { afterEvent, keepingEventsWhole } from './whole-events.js';

/** Marks a stream as a live table. `sort` gives the order of its rows, if it has one. */
export function asTable<T>(source: Observable<T>, sort?: Sort): Observable<T> {
  const { lineage, connect } = toStream('pipe', source);
  const table = { copy, isEqual, afterEvent, ...(sort && { sort }) };
  return new Stream({ ...lineage, table }, lineage.job ? connect : keepingEventsWhole(connect));
}

/** `stateful`, for an operator whose output is a live table. */
export function tableOperator<T, R>(
  define: Definition<T, R> | ((input: Lineage) => Definition<T, R>),
): OperatorFunction<T, R> {
  return (source) => asTable(stateful(define)(source));
}

/** Emits a change, unless it changes nothing. */
export function emitChange<K, V>(
  context: Pick<Context<Change<K, V>>, 'out'>,
  key: K,
  before: V | undefined,
  after: V | undefined,
  timestamp: number,
): void {
  if (!isEqual(before, after)) context.out.element({ key, before, after }, timestamp);
}

/** The timestamp of a change that no event has caused: the first that is not late. */
export function presentTime({ lineage, watermark }: Context<never>): number {
  return lineage.timed ? Math.max(watermark + 1, Number.MIN_SAFE_INTEGER) : UNTIMED;
}

export function checkTable(where: string, name: string, table$: unknown): void {
  if (typeof (table$ as Partial<Observable<unknown>> | undefined)?.subscribe === 'function') return;
  const problem = `${name} must be an Observable of changes, as toTable gives; got ${show(table$)}.`;
  throw new TidemarkError('INVALID_OPTION', `${where}: ${problem}`);
}

export function checkChange(where: string, event: unknown): void {
  if (typeof event === 'object' && event !== null && isChange(event))
    return void checkedKey(where, event.key, event);
  const problem = `got ${show(event)}, which is no change of a table. Put keyBy and toTable before it.`;
  throw new TidemarkError('INVALID_RESULT', `${where}: ${problem}`);
}

export function checkedKey<K>(where: string, key: K, row: unknown): K & Key {
  if (isKey(key)) return key;
  throw invalidKey(where, key, row);
}

/** A callback that has forgotten to return would otherwise delete rows without a word. */
export function checkedRow<V>(where: string, row: V, from: unknown): V {
  if (row !== undefined) return row;
  const problem = `got undefined as the row for ${show(from)}. Return a row or null, or leave it out with filterRows.`;
  throw new TidemarkError('INVALID_RESULT', `${where}: ${problem}`);
}

const staleness = (state: Tables): Cell<{ isStale: boolean }> => state.cell('derived', { isStale: false });

/** For `migrate`, which cannot emit: says that all that was worked out from the rows must be worked out again. */
export function markStale(state: Tables): void {
  const cell = staleness(state);
  cell.value.isStale = true;
  cell.touch();
}

/** The `start` of an engine that may have been marked stale. */
export function whenStale(
  { state }: Context<never>,
  rework: () => void,
): NonNullable<Engine<never>['start']> {
  return () => {
    const cell = staleness(state);
    if (!cell.value.isStale) return;
    rework();
    cell.value.isStale = false;
    cell.touch();
  };
}
