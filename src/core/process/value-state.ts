import type { Key } from '../../common/keys.js';
import { check } from '../../common/options.js';
import type { Row, Table } from '../../state/backend.js';
import type { Expiry } from '../time/expiry.js';
import {
  Declaration,
  isMutable,
  openExpiry,
  type Place,
  type StateDeclaration,
  ttlOf,
  type TtlOptions,
} from './declaration.js';
import type { HandlerScope } from './scope.js';

/** One value for the current key. */
export interface ValueState<T> {
  /** The value, or the initial one if there is none. An object may be changed in place. */
  get(): T;
  set(value: T): void;
  /** Frees the value, so that `get` gives the initial one again. */
  clear(): void;
}

/**
 * Declares one value for each key. Each key starts with its own copy of `initial`, or with what a function returns.
 * With a `ttl`, a value that is set at `t` lives during `[t, t + ttl)`.
 *
 * @example
 * ```ts
 * const state = { total: valueState(0), last: valueState<string>(), cart: valueState(() => new Cart(), { ttl: '1h' }) };
 * ```
 */
export function valueState<T>(initial: T | (() => T), options?: TtlOptions): StateDeclaration<ValueState<T>>;
export function valueState<T>(
  initial?: undefined,
  options?: TtlOptions,
): StateDeclaration<ValueState<T | undefined>>;
export function valueState(
  initial?: unknown,
  options: TtlOptions = {},
): StateDeclaration<ValueState<unknown>> {
  const create = typeof initial === 'function' ? (initial as () => unknown) : copier(initial);
  return new Declaration('value', ttlOf('valueState', options), (place) => new Value(place, create));
}

function copier<T>(initial: T): () => T {
  if (!isMutable(initial)) return () => initial;
  const template = faithfulCopy(initial);
  const expected = 'plain data, or a function that makes it, such as () => new Cart()';
  check(template !== undefined, 'valueState', 'initial', expected, initial);
  return () => structuredClone(template);
}

/** A deep copy, unless that would lose something: `structuredClone` refuses functions and flattens instances. */
function faithfulCopy<T>(original: T): T | undefined {
  let copy: T;
  try {
    copy = structuredClone(original);
  } catch {
    return undefined;
  }
  return classesIn(copy).join() === classesIn(original).join() ? copy : undefined;
}

function classesIn(root: unknown): string[] {
  const objects = new Set([root as object]);
  for (const object of objects) {
    const parts = object instanceof Map || object instanceof Set ? [...object].flat() : Object.values(object);
    for (const part of parts) if (isMutable(part)) objects.add(part as object);
  }
  return [...objects].map(
    (object) => (Object.getPrototypeOf(object) as object | null)?.constructor.name ?? '',
  );
}

class Value<T> implements ValueState<T> {
  readonly #scope: HandlerScope;
  readonly #table: Table<Key, T>;
  readonly #expiry: Expiry<Key> | undefined;
  readonly #create: () => T;

  constructor(place: Place, create: () => T) {
    this.#scope = place.scope;
    this.#table = place.scope.context.state.table(place.table);
    this.#expiry = openExpiry(place, (key) => this.#remove(key));
    this.#create = create;
    for (const { key } of this.#table.rows()) place.scope.count(key, 1);
  }

  get(): T {
    const row = this.#liveRow();
    if (row) {
      if (isMutable(row.value)) this.#table.touch(row);
      return row.value;
    }
    const initial = this.#create();
    if (isMutable(initial)) this.set(initial);
    return initial;
  }

  set(value: T): void {
    const { key, timestamp } = this.#scope;
    const { size } = this.#table;
    this.#table.set(key, value);
    if (this.#table.size > size) this.#scope.count(key, 1);
    this.#expiry?.renew(key, this.#expiry.timeOf(timestamp));
  }

  clear(): void {
    this.#remove(this.#scope.key);
  }

  #liveRow(): Row<Key, T> | undefined {
    const { key, timestamp } = this.#scope;
    if (this.#expiry?.isOver(key, this.#expiry.timeOf(timestamp))) this.#remove(key);
    return this.#table.row(key);
  }

  #remove(key: Key): void {
    if (!this.#table.row(key)) return;
    this.#table.delete(key);
    this.#expiry?.forget(key);
    this.#scope.count(key, -1);
  }
}
