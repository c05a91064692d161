import { type Duration, toMillisOrNever } from '../../common/duration.js';
import { VERBOSE } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import { check, checkOptions } from '../../common/options.js';
import type { HandlerScope } from './scope.js';
import type { Place, StateRows } from './state-rows.js';

export interface TtlOptions {
  /** Forgets a value, item or entry this long after it was written: in event time if there is one, else in wall time. */
  ttl?: Duration | undefined;
}

/**
 * How a state is stored, in the table `<layout>:<name>`. A `value` or `list` has a row for each key.
 * A `map`, or `items` (a list with a TTL), has one for each entry.
 */
export type Layout = 'value' | 'list' | 'items' | 'map';

/** A declared state of a running operator. */
export interface OpenState<Handle> {
  readonly rows: StateRows;
  /** What handlers are given. */
  readonly handle: Handle;
  /** What `job.get` shows of a key that has something in this state, or `undefined`. Changes nothing. */
  peek(key: Key): { value: unknown } | undefined;
  /** What it shows of any other. */
  empty(): unknown;
}

declare const handle: unique symbol;

/** What `valueState`, `listState` and `mapState` return. Handlers find a `Handle` under its name in `ctx.state`. */
export interface StateDeclaration<Handle> {
  readonly [handle]: Handle;
}

export class Declaration<Handle> implements StateDeclaration<Handle> {
  declare readonly [handle]: Handle;
  readonly layout: Layout;
  readonly ttl: number;
  readonly open: (place: Place, scope: HandlerScope) => OpenState<Handle>;

  constructor(layout: Layout, ttl: number, open: Declaration<Handle>['open']) {
    this.layout = layout;
    this.ttl = ttl;
    this.open = open;
  }
}

export function ttlOf(where: string, options: TtlOptions): number {
  checkOptions(where, options, ['ttl']);
  return toMillisOrNever(where, 'ttl', options.ttl);
}

/** The `state` of a process function, checked, by name. */
export function declarationsOf(where: string, state: unknown = {}): [string, Declaration<unknown>][] {
  const isRecord = typeof state === 'object' && state !== null && !(state instanceof Declaration);
  check(isRecord, where, 'state', VERBOSE && 'an object such as { total: valueState(0) }', state);
  return Object.entries(state).map(([name, declared]: [string, unknown]) => {
    const expected = 'made by valueState(), listState() or mapState()';
    check(declared instanceof Declaration, where, `state.${name}`, expected, declared);
    return [name, declared];
  });
}
