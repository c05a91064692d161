// HyperLogLog, with the estimator of Otmar Ertl's "New cardinality estimation algorithms for HyperLogLog sketches",
// which needs no table of corrections. The hash and the layout of a token are part of the stored format.
import type { Key, KeyId } from '../../common/keys.js';
import { countBefore, isBelow } from '../../common/search.js';
import { type Aggregator, builtIn } from './aggregator.js';
import { identity } from './identity.js';
import { errorOption, isRising, unite } from './sketch.js';

/** Sorted tokens while there are few, which is smaller and all but exact. */
type Sketch = number[] | Registers;

interface Registers {
  /** For each slot, the highest rank among its tokens, or 0. */
  ranks: Uint8Array;
  /** How many slots are at 0, and the sum of 2^-rank over the others, so that a result need not look at each. */
  empty: number;
  weight: number;
}

/** A token is 24 bits of one hash, which choose a slot, above a rank: 1 + the leading zeros of another hash. */
const RANK_BITS = 6;
const HIGHEST_RANK = 33;

/** The code of the character `'0'`. */
const ZERO = 48;

/**
 * Estimates the number of different things that the selector gives, which are compared as keys are.
 * `error` bounds the standard error, and is 0.015 by default. That takes 8 kB at most, and less for a few things.
 *
 * @example
 * ```ts
 * windowBy(tumbling('1d'), approxDistinct((view) => view.user)); // about how many visitors a day
 * ```
 */
export function approxDistinct<T>(
  selector: (value: T) => Key,
  options: { error?: number | undefined } = {},
): Aggregator<T, unknown, number> {
  const name = 'approxDistinct';
  const select = identity(name, selector);
  const slots = 2 ** Math.ceil(2 * Math.log2(1.04 / errorOption(name, options, 0.015)));
  return builtIn<T, Sketch, number>(
    { shape: `${name}(${slots})`, isSketch: true },
    {
      create: () => [],
      add: (sketch, value) => add(sketch, tokenOf(select(value)), slots),
      merge: (a, b) => merge(a, b, slots),
      result: (sketch) => (Array.isArray(sketch) ? sketch.length : estimate(sketch)),
      commutative: true,
    },
  );
}

function tokenOf(id: KeyId): number {
  const text = typeof id === 'string' ? id : `\0${typeof id} ${id}`;
  let slot = 0x9e3779b9;
  let rank = 0x7f4a7c15;
  for (let i = 0; i < text.length; i++) {
    slot = scramble(slot + text.charCodeAt(i));
    rank = scramble(rank ^ slot);
  }
  return ((slot >>> 8) << RANK_BITS) | (Math.clz32(rank) + 1);
}

/** MurmurHash3's finaliser: each bit of the input flips about half the bits of the output. */
function scramble(bits: number): number {
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return bits ^ (bits >>> 16);
}

function add(sketch: Sketch, token: number, slots: number): Sketch {
  if (!Array.isArray(sketch)) return record(sketch, token);
  const index = countBefore(sketch, token, isBelow);
  if (sketch[index] !== token) sketch.splice(index, 0, token);
  return fit(sketch, slots);
}

function merge(a: Sketch, b: Sketch, slots: number): Sketch {
  if (Array.isArray(b)) return Array.isArray(a) ? fit(unite(a, b), slots) : b.reduce(record, a);
  if (Array.isArray(a)) return a.reduce(record, { ...b, ranks: b.ranks.slice() });
  const ours = a.ranks;
  const theirs = b.ranks;
  for (let slot = 0; slot < ours.length; slot++) {
    const rank = theirs[slot] as number;
    if (rank > (ours[slot] as number)) raise(a, slot, rank);
  }
  return a;
}

/** Turns tokens into registers once those are smaller, or once inserting a token would move too many. */
function fit(tokens: number[], slots: number): Sketch {
  if (tokens.length <= Math.min(slots / 8, 4096)) return tokens;
  return tokens.reduce(record, emptyRegisters(slots));
}

const emptyRegisters = (slots: number): Registers => ({
  ranks: new Uint8Array(slots),
  empty: slots,
  weight: 0,
});

function record(registers: Registers, token: number): Registers {
  const slot = (token >> RANK_BITS) & (registers.ranks.length - 1);
  const rank = token % (1 << RANK_BITS);
  if (rank > (registers.ranks[slot] as number)) raise(registers, slot, rank);
  return registers;
}

function raise(registers: Registers, slot: number, rank: number): void {
  const old = registers.ranks[slot] as number;
  registers.ranks[slot] = rank;
  if (old === 0) registers.empty--;
  registers.weight += weightOf(rank) - weightOf(old);
}

/** Stopping at 2^-30 keeps every sum of weights exact, and so independent of order. */
function weightOf(rank: number): number {
  return rank === 0 ? 0 : 1 / (1 << Math.min(rank, 30));
}

function estimate({ ranks, empty, weight }: Registers): number {
  const slots = ranks.length;
  // What the empty slots weigh: with x as their share, x + x^2 + 2x^4 + 4x^8 + … each.
  let share = empty / slots;
  let emptyWeight = share;
  for (let factor = 1; share > 1e-9; factor *= 2) emptyWeight += factor * (share *= share);
  return Math.round((slots * slots) / (2 * Math.LN2 * (slots * emptyWeight + weight)));
}

/** Tokens as they are, and registers as text: a character for each, `'0'` for the rank 0 and upwards from there. */
export function distinctToJson(sketch: Sketch): number[] | string {
  if (Array.isArray(sketch)) return [...sketch];
  return Array.from(sketch.ranks, (rank) => String.fromCharCode(ZERO + rank)).join('');
}

export function distinctFromJson(data: unknown, slots: number): Sketch | undefined {
  const isRank = (rank: number): boolean => rank >= 1 && rank <= HIGHEST_RANK;
  if (isRising(data, 0, 2 ** (24 + RANK_BITS) - 1))
    return data.every((token) => isRank(token % (1 << RANK_BITS))) ? fit(data, slots) : undefined;
  if (typeof data !== 'string' || data.length !== slots) return undefined;
  const registers = emptyRegisters(slots);
  for (let slot = 0; slot < slots; slot++) {
    const rank = data.charCodeAt(slot) - ZERO;
    if (isRank(rank)) raise(registers, slot, rank);
    else if (rank !== 0) return undefined;
  }
  return registers;
}
