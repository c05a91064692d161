// Rows are values. An instance of a user's class may hide its state, so it is never copied, and equals only itself.
import { TidemarkError } from '../common/errors.js';
import { isDate, isMapOrSet } from '../common/realm.js';
import { MAX_DEPTH } from '../state/checkpoint/codec.js';

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;

const isTypedArray = (value: object): value is Uint8Array => ArrayBuffer.isView(value) && 'length' in value;

/** Comparing with our own `Object.prototype` alone would miss the plain data of an iframe. */
function isPlain(value: object): value is Fields {
  const prototype = Object.getPrototypeOf(value) as object | null;
  return prototype === Object.prototype || !prototype || !Object.getPrototypeOf(prototype);
}

/** Whether two rows hold the same data. The order of an object's fields does not matter. */
export function isEqual(a: unknown, b: unknown, depth = 0): boolean {
  if (a === b) return true;
  if (!isObject(a) || !isObject(b)) return Object.is(a, b);
  if (depth > MAX_DEPTH) return false;
  if (Array.isArray(a)) return Array.isArray(b) && haveEqualItems(a, b, depth);
  if (isPlain(a)) return isPlain(b) && haveEqualFields(a, b, depth);
  if (isDate(a)) return isDate(b) && Object.is(a.getTime(), b.getTime());
  if (a.constructor.name !== b.constructor?.name) return false;
  if (isTypedArray(a)) return haveEqualItems(a, b as typeof a, depth);
  return isMapOrSet(a) && isMapOrSet(b) && haveEqualItems([...a], [...b], depth);
}

function haveEqualItems(a: ArrayLike<unknown>, b: ArrayLike<unknown>, depth: number): boolean {
  if (a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) if (!isEqual(a[index], b[index], depth + 1)) return false;
  return true;
}

function haveEqualFields(a: Fields, b: Fields, depth: number): boolean {
  let fields = 0;
  for (const name in a) {
    if (!isEqual(a[name], b[name], depth + 1) || !Object.hasOwn(b, name)) return false;
    fields++;
  }
  return fields === Object.keys(b).length;
}

/** A row that stays as it is, whatever is done to the original. */
export function copy<V>(row: V, depth = 0): V {
  return isObject(row) ? (copyObject(row, depth + 1) as V) : row;
}

function copyObject(value: object, depth: number): unknown {
  if (depth > MAX_DEPTH) {
    const problem = `A row of a table is circular, or nested over ${MAX_DEPTH} deep.`;
    throw new TidemarkError('LIMIT_REACHED', `${problem} Flatten it.`);
  }
  if (Array.isArray(value)) return value.map((item) => copy(item, depth));
  if (isPlain(value)) {
    const fields: Fields = Object.getPrototypeOf(value)
      ? { ...value }
      : Object.assign(Object.create(null), value);
    for (const name in fields) if (isObject(fields[name])) fields[name] = copy(fields[name], depth);
    return fields;
  }
  if (isDate(value)) return new Date(value);
  // The `slice` of Node's Buffer would share the bytes.
  if (isTypedArray(value)) return Uint8Array.prototype.slice.call(value);
  const type = isMapOrSet(value) && value.constructor.name;
  if (type === 'Map') return new Map(copy([...(value as Map<unknown, unknown>)], depth));
  return type === 'Set' ? new Set(copy([...(value as Set<unknown>)], depth)) : value;
}
