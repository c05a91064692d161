// What the operators of live tables have in common.
import type { Observable, OperatorFunction } from 'rxjs';
import { show, TidemarkError } from '../common/errors.js';
import { invalidKey, isKey, type Key } from '../common/keys.js';
import { type Change, isChange } from '../core/operators/change.js';
import type { Context, Definition, Engine } from '../core/runtime/engine.js';
import { outputs } from '../core/runtime/job-link.js';
import type { Lineage } from '../core/runtime/lineage.js';
import type { Sort } from '../core/runtime/note.js';
import { stateful } from '../core/rxjs/stateful.js';
import { Stream, toStream } from '../core/rxjs/stream.js';
import type { Cell, Tables } from '../state/backend.js';
import { catchUp, type Contents, contents } from './catch-up.js';
import { copy, isEqual } from './rows.js';
import { afterEvent, keepingEventsWhole } from './whole-events.js';

export interface TableEngine<T> extends Engine<T> {
  /** All the rows of its output, for an operator that has missed them. */
  readonly rows?: Contents['rows'];
  /** The order of those, if they have one. */
  readonly sort?: Sort;
}

interface TableDefinition<T, R> extends Definition<T, R> {
  open(context: Context<R>): TableEngine<T>;
}

/** Marks a stream as a live table. `sort` gives the order of its rows, if it has one. */
export function asTable<T>(source: Observable<T>, sort?: Sort): Observable<T> {
  const { lineage, connect } = toStream('pipe', source);
  const table = { copy, isEqual, afterEvent, catchUp, ...(sort && { sort }) };
  return new Stream({ ...lineage, table }, lineage.job ? connect : keepingEventsWhole(connect));
}

/** `stateful`, for an operator whose output is a live table. */
export function tableOperator<T, R>(
  define: TableDefinition<T, R> | ((input: Lineage) => TableDefinition<T, R>),
): OperatorFunction<T, R> {
  return (source) => {
    const { lineage } = toStream('pipe', source);
    const definition = typeof define === 'function' ? define(lineage) : define;
    if (!lineage.job) return asTable(stateful(definition)(source));

    // In a job only one engine runs at a time, and a restored view reads it before it has had any note.
    let running: (Contents & { sort: Sort | undefined }) | undefined;
    const open = (context: Context<R>): Engine<T> => {
      const engine = definition.open(context);
      watchStart(context.state, engine, (isUntold) => {
        running = { isUntold, rows: () => engine.rows?.(), sort: engine.sort };
      });
      return engine;
    };
    const sort: Sort = (rows, keyOf) => running?.sort?.(rows, keyOf) ?? [...rows];
    const table$ = asTable(stateful({ ...definition, open })(source), sort);
    contents.set(table$, () => running);
    outputs.set(table$, definition.options.id);
    return table$;
  };
}

/** An engine that never starts is one that erases a key from a closed tab's state, where nothing hears its changes. */
function watchStart(state: Tables, engine: Engine<never>, onStart: (isUntold: boolean) => void): void {
  const output = state.cell('output', { isUntold: true });
  const [start, forget] = [engine.start?.bind(engine), engine.forget?.bind(engine)];
  let hasStarted = false;
  const mark = (isUntold: boolean): void => {
    if (output.value.isUntold !== isUntold) output.touch();
    output.value.isUntold = isUntold;
  };
  engine.start = () => {
    hasStarted = true;
    onStart(output.value.isUntold);
    mark(false);
    start?.();
  };
  if (!forget) return;
  engine.forget = (key) => {
    if (!hasStarted) mark(true);
    forget(key);
  };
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
  if (row !== undefined && !(row instanceof Promise)) return row;
  const problem = row
    ? `got a promise as the row for ${show(from)}. Do async work before toTable, in mapAsync.`
    : `got undefined as the row for ${show(from)}. Return a row or null, or leave it out with filterRows.`;
  throw new TidemarkError('INVALID_RESULT', `${where}: ${problem}`);
}

const staleness = (state: Tables): Cell<{ isStale: boolean }> => state.cell('derived', { isStale: false });

/** For `migrate`, which cannot emit: says that all that was worked out from the rows must be worked out again. */
export function markStale(state: Tables): void {
  const cell = staleness(state);
  cell.value.isStale = true;
  cell.touch();
}

export const isStale = (state: Tables): boolean => staleness(state).value.isStale;

/** For an engine's `start`. */
export function reworkIfStale(state: Tables, rework: () => void): void {
  const cell = staleness(state);
  if (!cell.value.isStale) return;
  rework();
  cell.value.isStale = false;
  cell.touch();
}
