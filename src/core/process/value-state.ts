import { check } from '../../common/options.js';
import { isMapOrSet } from '../../common/realm.js';
import { Declaration, type StateDeclaration, ttlOf, type TtlOptions } from './declaration.js';
import type { HandlerScope } from './scope.js';
import { isMutable, KeyRows } from './state-rows.js';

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
  return new Declaration('value', ttlOf('valueState', options), (place, scope) => {
    const rows = new KeyRows(place);
    return { rows, handle: new Value(rows, scope, create), peek: (key) => rows.peek(key), empty: create };
  });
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
    const parts = isMapOrSet(object) ? [...object].flat() : Object.values(object);
    for (const part of parts) if (isMutable(part)) objects.add(part as object);
  }
  // Not the prototype's, since only that tells the date of a fake clock from its copy.
  return [...objects].map((object) => object.constructor?.name ?? '');
}

class Value<T> implements ValueState<T> {
  readonly #rows: KeyRows<T>;
  readonly #scope: HandlerScope;
  readonly #create: () => T;

  constructor(rows: KeyRows<T>, scope: HandlerScope, create: () => T) {
    this.#rows = rows;
    this.#scope = scope;
    this.#create = create;
  }

  get(): T {
    const row = this.#rows.live(this.#scope.key, this.#scope.timestamp);
    if (row) {
      if (isMutable(row.value)) this.#rows.table.touch(row);
      return row.value;
    }
    const initial = this.#create();
    if (isMutable(initial)) this.set(initial);
    return initial;
  }

  set(value: T): void {
    this.#rows.set(this.#scope.key, value, this.#scope.timestamp);
  }

  clear(): void {
    this.#rows.clear(this.#scope.key);
  }
}
