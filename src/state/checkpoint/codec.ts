// Tagged JSON. What JSON has no form for becomes {"$":[tag, payload]}. docs/stores.md specifies it.
import { errorOf, show, VERBOSE } from '../../common/errors.js';
import { builtInOf } from '../../common/realm.js';

/** How the instances of one class are stored. Subclasses need their own. */
export interface ClassCodec<T> {
  type: abstract new (...args: never[]) => T;
  /** Gives data that can be stored, which may hold other classes of the codec. */
  encode(instance: T): unknown;
  decode(data: never): T;
}

/** How deeply an event or an accumulator may be nested. This is also what stops a cycle. */
export const MAX_DEPTH = 200;

/** Operators wrap the user's values in a few levels of their own. */
const WRAPPING = 16;

type Fields = Record<string, unknown>;
type Decode = (payload: never) => unknown;
type Form = readonly [tag: string, encode: (value: never) => unknown];

/** A value that has no stored form. The path to it is filled in as the encoder unwinds. */
class Refusal {
  path = '';
  /** What is there, in a word. */
  declare readonly kind: string | undefined;
  declare readonly reason: string | false;

  constructor(kind: string | undefined, reason: string | false) {
    this.kind = kind;
    this.reason = reason;
  }
}

export class Codec {
  /** By prototype, and by tag. */
  readonly #forms = new Map<object | string | null, Form>();
  readonly #decoders = new Map<string, Decode>([
    ['undefined', () => undefined],
    ['number', Number],
    ['bigint', BigInt],
    ['Object', Object.fromEntries],
    ['Buffer', (bytes: number[]) => (globalThis.Buffer ?? Uint8Array).from(bytes)],
  ]);

  constructor(classes: Record<string, ClassCodec<unknown>> = {}) {
    const add = (tag: string, prototype: object | null, encode: Form[1], decode: Decode): void => {
      this.#forms.set(prototype, [tag, encode]).set(tag, [tag, encode]);
      this.#decoders.set(tag, decode);
    };
    const lists = [Map, Set, Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array];
    for (const type of [...lists, Uint32Array, Float32Array, Float64Array, BigInt64Array, BigUint64Array]) {
      add(
        type.name,
        type.prototype,
        Array.from,
        (items) => new (type as new (items: never) => unknown)(items),
      );
    }
    add('Date', Date.prototype, Number, (time) => new Date(time));
    add('Dictionary', null, Object.entries, (entries) =>
      Object.setPrototypeOf(Object.fromEntries(entries), null),
    );
    for (const [name, codec] of Object.entries(classes)) {
      const { prototype } = codec.type as { prototype: object };
      add(`class ${name}`, prototype, codec.encode.bind(codec), codec.decode.bind(codec));
    }
  }

  /** `describe` names the value in the `UNSTORABLE` error. */
  encode(value: unknown, describe: () => string, depth = MAX_DEPTH + WRAPPING): string {
    try {
      return this.#encode(value, depth);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const path = error.path.length > 80 ? `${error.path.slice(0, 80)}…` : error.path;
      const message = VERBOSE && `${describe()} cannot be stored: value${path} ${error.reason}`;
      throw errorOf('UNSTORABLE', message, describe(), `value${path}`, error.kind);
    }
  }

  decode(text: string): unknown {
    const value: unknown = JSON.parse(text);
    return text.includes('{"$":') ? this.#revive(value) : value;
  }

  #encode(value: unknown, depth: number): string {
    switch (typeof value) {
      case 'number':
        if (Object.is(value, -0)) return tagged('number', '"-0"');
        return Number.isFinite(value) ? `${value}` : tagged('number', `"${value}"`);
      case 'string':
      case 'boolean':
        return JSON.stringify(value);
      case 'bigint':
        return tagged('bigint', `"${value}"`);
      case 'undefined':
        return tagged('undefined', '0');
      case 'object':
        return value === null ? 'null' : this.#encodeObject(value, depth - 1);
      default:
        throw new Refusal(typeof value, VERBOSE && `is a ${typeof value}. Keep only plain data there.`);
    }
  }

  #encodeObject(value: object, depth: number): string {
    if (depth < 0)
      throw new Refusal('circular', VERBOSE && `is circular, or nested over ${MAX_DEPTH} deep. Flatten it.`);
    const prototype = Object.getPrototypeOf(value) as object | null;
    const form = this.#forms.get(prototype);
    if (form) return tagged(form[0], this.#encode(form[1](value as never), depth));

    // Comparing with our own prototypes would refuse the plain data of an iframe.
    const isList = Array.isArray(value) && Array.isArray(prototype);
    if (!isList && Object.getPrototypeOf(prototype) !== null) {
      const type = prototype?.constructor.name;
      if (globalThis.Buffer?.isBuffer(value)) return tagged('Buffer', `[${value.join()}]`);
      // Another realm has built-in classes of its own, and a fake clock has a Date.
      const builtIn = builtInOf(value);
      const foreign = value.constructor.name === builtIn && this.#forms.get(builtIn);
      if (foreign) return tagged(builtIn, this.#encode(foreign[1](value as never), depth));
      throw new Refusal(
        type,
        VERBOSE &&
          `is an instance of ${type}. Map it to plain data first, or add its class to the job's codec.`,
      );
    }
    if (!isList && '$' in value) return tagged('Object', this.#encode(Object.entries(value), depth));
    if (!isList && isJson(value, Math.min(depth, 4))) return JSON.stringify(value);

    let text = '';
    let at: string | number = 0;
    try {
      if (isList) for (; at < value.length; at++) text += `${at ? ',' : ''}${this.#encode(value[at], depth)}`;
      else {
        for (at of Object.keys(value)) {
          text += `${text && ','}${JSON.stringify(at)}:${this.#encode((value as Fields)[at], depth)}`;
        }
      }
    } catch (error) {
      if (error instanceof Refusal) error.path = (isList ? `[${at}]` : `.${at}`) + error.path;
      throw error;
    }
    return isList ? `[${text}]` : `{${text}}`;
  }

  #revive(value: unknown): unknown {
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.#revive(item));
    const fields = value as Fields;
    if (!('$' in fields)) {
      // JSON.parse has made even `__proto__` an own field, so this assignment is an ordinary one.
      for (const name of Object.keys(fields)) fields[name] = this.#revive(fields[name]);
      return fields;
    }
    const [tag, payload] = fields.$ as [string, unknown];
    const decode = this.#decoders.get(tag);
    if (decode) return decode(this.#revive(payload) as never);
    const message = VERBOSE && `The stored state holds a ${show(tag)}. Add it to the job's codec.`;
    throw errorOf('STATE_MISMATCH', message, 'codec', tag);
  }
}

function tagged(tag: string, payload: string): string {
  return `{"$":[${JSON.stringify(tag)},${payload}]}`;
}

/** Whether `JSON.stringify` gives the stored form, which for a record is much quicker. */
function isJson(value: unknown, depth: number): boolean {
  if (typeof value === 'number') return Number.isFinite(value) && !Object.is(value, -0);
  if (typeof value !== 'object') return typeof value === 'string' || typeof value === 'boolean';
  if (value === null) return true;
  const isList = Array.isArray(value);
  if (Object.getPrototypeOf(value) !== (isList ? Array : Object).prototype) return false;
  if (depth < 1 || '$' in value || 'toJSON' in value) return false;
  if (isList) return value.findIndex((item) => !isJson(item, depth - 1)) < 0;
  for (const name in value) if (!isJson((value as Fields)[name], depth - 1)) return false;
  return true;
}

/** A quick yes for shallow JSON-like data, which most events are. A no only means: ask the codec. */
export function isPlainData(value: unknown, depth = 4): boolean {
  if (typeof value !== 'object') return typeof value !== 'function' && typeof value !== 'symbol';
  if (value === null) return true;
  // Having read the constructor, V8 knows the prototype. With no call for most fields, that halves the time.
  if (depth === 0 || value.constructor !== Object) return false;
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  for (const name in value) {
    const field = (value as Fields)[name];
    if (typeof field !== 'string' && typeof field !== 'number' && !isPlainData(field, depth - 1))
      return false;
  }
  return true;
}
