import { type Duration, toMillisOrNever } from '../../common/duration.js';
import { show, TidemarkError } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import { check, checkOptions } from '../../common/options.js';
import type { Tables } from '../../state/backend.js';
import type { Upgrade } from '../runtime/engine.js';
import { Expiry } from '../time/expiry.js';
import type { HandlerScope } from './scope.js';

export interface TtlOptions {
  /** Forgets a value, item or entry this long after it was written: in event time if there is one, else in wall time. */
  ttl?: Duration | undefined;
}

/**
 * How a state is stored, in the table `<layout>:<name>`. A `value` or `list` has a row for each key.
 * A `map`, or `items` (a list with a TTL), has one for each entry, under a number that rises.
 */
const LAYOUTS = { value: 'valueState', list: 'listState', items: 'listState with a ttl', map: 'mapState' };

type Layout = keyof typeof LAYOUTS;

export type StoredEntry<K = Key, V = unknown> = [owner: Key, key: K, value: V];

/** Where one declared state lives. */
export interface Place {
  readonly scope: HandlerScope;
  readonly table: string;
  readonly ttl: number;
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
  readonly #create: (place: Place) => Handle;

  constructor(layout: Layout, ttl: number, create: (place: Place) => Handle) {
    this.layout = layout;
    this.ttl = ttl;
    this.#create = create;
  }

  open(name: string, scope: HandlerScope): Handle {
    const { state, label } = scope.context;
    const table = `${this.layout}:${name}`;
    for (const stored of state.all()) {
      const { layout, name: storedName } = parseTableName(stored.name);
      if (!layout || layout === this.layout || storedName !== name || stored.size === 0) continue;
      const problem = `${show(name)} is stored as a ${LAYOUTS[layout]}, but declared as a ${LAYOUTS[this.layout]}.`;
      throw new TidemarkError('STATE_MISMATCH', `${label}: ${problem} Rename it, or reset the operator.`);
    }
    if (this.ttl === Infinity) state.drop(expiryTable(table));
    return this.#create({ scope, table, ttl: this.ttl });
  }
}

export function ttlOf(where: string, options: TtlOptions): number {
  checkOptions(where, options, ['ttl']);
  return toMillisOrNever(where, 'ttl', options.ttl);
}

/** The table of the timers that end the life of another table's rows. */
export function expiryTable(table: string): string {
  return `expiry:${table}`;
}

export function openExpiry<K extends Key>(place: Place, onExpire: (key: K) => void): Expiry<K> | undefined {
  const { scope, table, ttl } = place;
  return ttl < Infinity ? new Expiry(scope.context, expiryTable(table), ttl, onExpire) : undefined;
}

/** The `state` of a process function, checked, by name. */
export function declarationsOf(where: string, state: unknown = {}): [string, Declaration<unknown>][] {
  const isRecord = typeof state === 'object' && state !== null && !(state instanceof Declaration);
  check(isRecord, where, 'state', 'an object such as { total: valueState(0) }', state);
  return Object.entries(state).map(([name, declared]: [string, unknown]) => {
    const expected = 'made by valueState(), listState() or mapState()';
    check(declared instanceof Declaration, where, `state.${name}`, expected, declared);
    return [name, declared];
  });
}

/** Upgrades each value, list item and map value, under its state's name, whether or not that is still declared. */
export function migrateStates(state: Tables, upgrade: Upgrade): void {
  for (const table of state.all()) {
    const { layout, name } = parseTableName(table.name);
    if (!layout) continue;
    table.map((stored, row) => {
      if (layout === 'value') return upgrade(stored, name, row);
      if (layout === 'list') return (stored as unknown[]).map((item) => upgrade(item, name, row));
      const [owner, key, value] = stored as StoredEntry;
      return [owner, key, upgrade(value, name, owner)];
    });
  }
}

function parseTableName(table: string | number): { layout: Layout | undefined; name: string } {
  const [prefix = '', ...rest] = String(table).split(':');
  return { layout: Object.hasOwn(LAYOUTS, prefix) ? (prefix as Layout) : undefined, name: rest.join(':') };
}

/** Whether a handler can change this value without telling us, so that reading it must count as writing it. */
export function isMutable(value: unknown): boolean {
  return typeof value === 'object' && value !== null;
}
