import { runInNewContext, runInThisContext } from 'node:vm';
import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { Codec, isPlainData, MAX_DEPTH } from './codec.js';

const roundTrip = (value, codec = new Codec()) =>
  codec.decode(Buffer.from(codec.encode(value, () => 'It')).toString());

it('restores any supported value exactly, through UTF-8 and on one line', () => {
  const key = fc.oneof(
    fc.string(),
    fc.constantFrom('$', '__proto__', 'constructor', 'toJSON', '\ud800', '{"$":'),
  );
  const anything = fc.anything({
    key,
    stringUnit: 'binary',
    withBigInt: true,
    withDate: true,
    withMap: true,
    withSet: true,
    withTypedArray: true,
    withNullPrototype: true,
  });
  fc.assert(
    fc.property(anything, (value) => {
      const codec = new Codec();
      const text = codec.encode(value, () => 'It');
      expect(text).not.toMatch(/[\r\n]/);
      expect(roundTrip(value)).toEqual(value);
      expect(codec.encode(roundTrip(value), () => 'It')).toBe(text);
    }),
    { numRuns: 1000 },
  );
});

it.each([
  -0,
  NaN,
  -Infinity,
  undefined,
  2n ** 70n,
  '\udc00',
  { $: ['Map', []] },
  [undefined],
  new BigInt64Array([-1n]),
])('restores %o', (value) => {
  expect(roundTrip(value)).toStrictEqual(value);
});

it('writes JSON-like data as it does beside a value that JSON lacks', () => {
  const encode = (value) => new Codec().encode(value, () => 'It');
  const values = [fc.constantFrom(-0, NaN, undefined, null, true, '\ud800'), fc.double(), fc.string()];
  fc.assert(
    fc.property(
      fc.anything({ values, key: fc.constantFrom('a', '1', '$'), withSparseArray: true }),
      (value) => {
        expect(roundTrip({ value })).toEqual({ value });
        expect(encode({ value, z: 1n })).toBe(`${encode({ value }).slice(0, -1)},"z":${encode(1n)}}`);
      },
    ),
  );
});

it('calls no toJSON', () => {
  expect(roundTrip(Object.defineProperty({ a: 1 }, 'toJSON', { value: () => 2 }))).toEqual({ a: 1 });
});

it('keeps __proto__ as a field', () => {
  const restored = roundTrip(Object.fromEntries([['__proto__', new Set([1])]]));
  expect([Object.getPrototypeOf(restored), Object.values(restored)]).toEqual([
    Object.prototype,
    [new Set([1])],
  ]);
});

it('takes the plain data of another realm', () => {
  expect(roundTrip(runInNewContext('({ list: [1, { a: 2 }] })'))).toEqual({ list: [1, { a: 2 }] });
});

it('takes the dates of another realm and of a fake clock, but no subclass', () => {
  const [codec, real] = [new Codec(), new Date(5)];
  vi.useFakeTimers();
  for (const date of [real, new Date(5), runInNewContext('new Date(5)')])
    for (const each of [codec, new Codec()]) expect(roundTrip(date, each).getTime()).toBe(5);
  vi.useRealTimers();
  expect(() => roundTrip(new (class Zoned extends Date {})())).toThrow(/instance of Zoned/);
});

class Money {
  constructor(cents) {
    this.cents = cents;
  }
}
class Tags extends Array {}

it.each([
  [{ a: [1, () => {}] }, 'It cannot be stored: value.a[1] is a function'],
  [{ price: new Money(1) }, 'value.price is an instance of Money'],
  [[Symbol('s')], 'value[0] is a symbol'],
  [new Tags(), 'instance of Tags'],
  [{ m: new Map([['k', /x/]]) }, 'value.m[0][1] is an instance of RegExp'],
])('refuses what it could not restore, and names the path', (value, message) => {
  expect(() => roundTrip(value)).toThrow(
    expect.objectContaining({ code: 'UNSTORABLE', message: expect.stringContaining(message) }),
  );
  expect(isPlainData(value)).toBe(false);
});

it('refuses a cycle and nesting past its limit', () => {
  const cycle = { left: {}, right: {} };
  cycle.left = cycle.right = cycle;
  expect(() => roundTrip(cycle)).toThrow(/circular/);
  const nest = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], 0);
  expect(new Codec().encode(nest(MAX_DEPTH), () => 'It', MAX_DEPTH)).toHaveLength(2 * MAX_DEPTH + 1);
  expect(() => new Codec().encode(nest(MAX_DEPTH + 1), () => 'It', MAX_DEPTH)).toThrow(/nested over 200/);
});

it('stores the classes that it is given, and says when one is missing', () => {
  const codec = new Codec({
    Money: { type: Money, encode: (money) => money.cents, decode: (cents) => new Money(cents) },
  });
  expect(roundTrip(new Map([['a', new Money(5n)]]), codec)).toStrictEqual(new Map([['a', new Money(5n)]]));
  expect(() => new Codec().decode(codec.encode(new Money(1), () => 'It'))).toThrow(/class Money.*codec/);
});

it.each(['new Set([1, new Map([[2, 3]])])', 'new Map([["a", new Date(5)]])', 'Float64Array.of(0.5)'])(
  'takes %s of another realm, but no subclass',
  (code) => {
    expect(roundTrip(runInNewContext(code))).toStrictEqual(runInThisContext(code));
    expect(() => roundTrip(runInNewContext('new (class Tags extends Set {})()'))).toThrow(/instance of Tags/);
  },
);

it('restores a Buffer as one, or as its bytes where there is no such class', () => {
  const [codec, bytes] = [new Codec(), Buffer.from([9, 0, 255, 9]).subarray(1, 3)];
  expect(roundTrip([bytes, Buffer.alloc(0)])).toStrictEqual([Buffer.from([0, 255]), Buffer.alloc(0)]);
  const text = codec.encode(bytes, () => 'It');
  vi.stubGlobal('Buffer', undefined);
  const inBrowser = codec.decode(text);
  vi.unstubAllGlobals();
  expect(inBrowser).toStrictEqual(Uint8Array.of(0, 255));
});
