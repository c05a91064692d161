import { errorOf, show, VERBOSE } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import type { Cell, Table, Tables } from '../../state/backend.js';
import type { Upgrade } from '../runtime/engine.js';
import { Expiry } from '../time/expiry.js';
import type { Declaration, Layout, OpenState } from './declaration.js';
import type { HandlerScope } from './scope.js';
import { EntryRows, KeyRows, type Place, type StateRows, type StoredEntry } from './state-rows.js';

const DECLARED_AS: Record<Layout, string> = {
  value: 'valueState',
  list: 'listState',
  items: 'listState with a ttl',
  map: 'mapState',
};

/** All the states of one process function: those that it declares, and those that an earlier release left. */
export class States {
  readonly #scope: HandlerScope;
  readonly #declared: [name: string, state: OpenState<unknown>][] = [];
  readonly #rows: StateRows[] = [];
  /** The keys with any state, and the sum of each state's own count, by which to tell whether that is up to date. */
  readonly #count: Cell<{ keys: number; sum: number }>;

  constructor(scope: HandlerScope, declarations: readonly [string, Declaration<unknown>][]) {
    const { state, label } = scope.context;
    this.#scope = scope;
    const stored = storedStates(state).filter(({ table }) => table.size > 0);
    for (const [name, { layout, ttl, open }] of declarations) {
      const other = stored.find((each) => each.name === name && each.layout !== layout);
      if (other) {
        const problem = `${show(name)} is stored as a ${DECLARED_AS[other.layout]}, but declared as a ${DECLARED_AS[layout]}.`;
        throw errorOf(
          'STATE_MISMATCH',
          VERBOSE && `${label}: ${problem} Rename it, or reset the operator.`,
          label,
          name,
          DECLARED_AS[other.layout],
          DECLARED_AS[layout],
        );
      }
      const opened = open(this.#nextPlace(layout, name, ttl), scope);
      this.#declared.push([name, opened]);
      this.#rows.push(opened.rows);
    }
    for (const { layout, name } of stored) {
      if (declarations.some(([declared]) => declared === name)) continue;
      // Nothing renews its rows, so any ttl will do to let the timers that they have run out.
      const place = this.#nextPlace(layout, name, state.table(expiryTable(layout, name)).size ? 0 : Infinity);
      this.#rows.push(layout === 'value' || layout === 'list' ? new KeyRows(place) : new EntryRows(place));
    }
    this.#count = state.cell('keys', { keys: 0, sum: 0 });
    this.#recountIfStale();
  }

  get keyCount(): number {
    return this.#count.value.keys;
  }

  /** The `state` of a handler's context. */
  handles(): object {
    return Object.fromEntries(this.#declared.map(([name, { handle }]) => [name, handle]));
  }

  /** What each declared state has for the key, unless none has anything. */
  peek(key: Key): object | undefined {
    const found = this.#declared.map(([, state]) => state.peek(key));
    if (found.every((each) => each === undefined)) return undefined;
    return Object.fromEntries(
      this.#declared.map(([name, state], at) => [name, found[at] ? found[at].value : state.empty()]),
    );
  }

  *keys(): Iterable<Key> {
    for (const rows of this.#rows) yield* rows.keys();
  }

  clear(key: Key): void {
    for (const rows of this.#rows) rows.clear(key);
  }

  /** The place of the state whose rows are added next. */
  #nextPlace(layout: Layout, name: string, ttl: number): Place {
    const { context } = this.#scope;
    const at = this.#rows.length;
    const timers = expiryTable(layout, name);
    if (ttl === Infinity) context.state.drop(timers);
    return {
      table: () => context.state.table(`${layout}:${name}`, layout === 'list'),
      isBeyondHeap: context.state.capacity < Infinity,
      expiry: (onExpire) => (ttl < Infinity ? new Expiry(context, timers, ttl, onExpire) : undefined),
      onKey: (key, change) => {
        const count = this.#count.value;
        count.sum += change;
        if (!this.#rows.some((rows, other) => other !== at && rows.has(key))) count.keys += change;
        this.#count.touch();
      },
    };
  }

  /** State may have been stored by a program that kept no count. */
  #recountIfStale(): void {
    const count = this.#count.value;
    const sum = this.#rows.reduce((total, rows) => total + rows.keyCount, 0);
    if (sum === count.sum) return;
    Object.assign(count, { keys: 0, sum });
    for (const [at, rows] of this.#rows.entries()) {
      const earlier = this.#rows.slice(0, at);
      for (const key of rows.keys()) if (!earlier.some((other) => other.has(key))) count.keys++;
    }
    this.#count.touch();
  }
}

/** Upgrades each value, list item and map value, under its state's name, whether or not that is still declared. */
export function migrateStates(state: Tables, upgrade: Upgrade): void {
  for (const { table, layout, name } of storedStates(state)) {
    table.map((stored, row) => {
      if (layout === 'value') return upgrade(stored, name, row);
      if (layout === 'list') return (stored as unknown[]).map((item) => upgrade(item, name, row));
      const [key, entryName, value] = stored as StoredEntry;
      return [key, entryName, upgrade(value, name, key)];
    });
  }
}

function storedStates(state: Tables): { table: Table; layout: Layout; name: string }[] {
  return [...state.all()].flatMap((table) => {
    const [prefix = '', ...rest] = String(table.name).split(':');
    return Object.hasOwn(DECLARED_AS, prefix)
      ? { table, layout: prefix as Layout, name: rest.join(':') }
      : [];
  });
}

/** The table of the timers that end the life of a state's rows. */
function expiryTable(layout: Layout, name: string): string {
  return `expiry:${layout}:${name}`;
}
