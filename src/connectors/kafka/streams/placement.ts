// Which partition a key goes to. Stored state depends on it, so it can never change.
import type { Key } from '../../../common/keys.js';

const SEED = 0x9747b28c;
const MIX = 0x5bd1e995;

/** A key as a Kafka record has it: a string as it is, and any other as JSON, with a bigint as its digits. */
export const bytesOf = (key: Key): Buffer => Buffer.from(typeof key === 'string' ? key : jsonOf(key));

function jsonOf(key: Key): string {
  if (Array.isArray(key)) return `[${key.map(jsonOf).join()}]`;
  return typeof key === 'string' ? JSON.stringify(key) : String(key);
}

/** As Kafka's own producer places a record. The driver's murmur2 takes time in the square of a key's length. */
export function partitionOf(key: Buffer, partitions: number): number {
  const rest = key.length % 4;
  const whole = key.length - rest;
  let hash = SEED ^ key.length;
  for (let at = 0; at < whole; at += 4) {
    const word = Math.imul(key.readInt32LE(at), MIX);
    hash = Math.imul(hash, MIX) ^ Math.imul(word ^ (word >>> 24), MIX);
  }
  if (rest > 0) hash = Math.imul(hash ^ key.readUIntLE(whole, rest), MIX);
  hash = Math.imul(hash ^ (hash >>> 13), MIX);
  return ((hash ^ (hash >>> 15)) & 0x7fffffff) % partitions;
}
