import { crc32 } from 'node:zlib';
import {
  addInGroups,
  type BucketEvent,
  type Buckets,
  type BucketTotal,
} from '../../trailing/shared/buckets.js';
import { ADD } from './buckets-script.js';
import type { RedisOptions } from './options.js';
import { keyPrefix, RedisServer } from './server.js';

/** As the script packs them. */
const [EVENT_BYTES, INCREMENT_BYTES, TOTAL_BYTES] = [8, 44, 20];
const FOLD_NUMBERS = { sum: 1, min: 2, max: 3 };

/** A script can pass fewer than 8,000 keys to one command. */
const MAX_KEYS = 4000;

/**
 * Buckets for `sharedTrailing` in Redis 6 or later, or in a Redis Cluster. It needs the package `redis`.
 *
 * @example
 * ```ts
 * const buckets = redisBuckets({ url: 'redis://localhost:6379' });
 * ```
 */
export function redisBuckets(options: RedisOptions): Buckets {
  const server = new RedisServer('redisBuckets', options);

  async function addInOrder(events: readonly BucketEvent[]): Promise<BucketTotal[][]> {
    const keysEach = events.reduce((most, { increments }) => Math.max(most, increments.length + 1), 1);
    const step = Math.ceil(MAX_KEYS / keysEach);
    const answers: BucketTotal[][] = [];
    for (let at = 0; at < events.length; at += step)
      answers.push(...(await add(server, events.slice(at, at + step))));
    return answers;
  }

  return {
    location: server.location,
    // A script cannot reach across the nodes of a cluster.
    add: async (events) =>
      (await server.isCluster()) ? addInGroups(events, addInOrder) : addInOrder(events),
    close: async () => server.close(),
  };
}

async function add(server: RedisServer, events: readonly BucketEvent[]): Promise<BucketTotal[][]> {
  const places = new Map<string, number>();
  const placeOf = (key: string): number => places.get(key) ?? places.set(key, places.size + 1).size;
  // A tag stands for a counter's name in an answer, which is kept for each event.
  const counters = new Map<string, { suffix: string; tag: number }>();
  const size = events.reduce(
    (all, { increments }) => all + EVENT_BYTES + increments.length * INCREMENT_BYTES,
    0,
  );
  const request = Buffer.allocUnsafe(size);

  let at = 0;
  for (const { key, id, increments } of events) {
    const prefix = keyPrefix('buckets', key);
    at = request.writeUInt32LE(placeOf(`${prefix}id:${JSON.stringify(id)}`), at);
    at = request.writeUInt32LE(increments.length, at);
    for (const { counter, fold, ttl, amount, start, from } of increments) {
      let known = counters.get(counter);
      if (!known) {
        const name = JSON.stringify(counter);
        counters.set(counter, (known = { suffix: `counter:${name}`, tag: crc32(name) }));
      }
      for (const whole of [placeOf(prefix + known.suffix), known.tag, FOLD_NUMBERS[fold]])
        at = request.writeUInt32LE(whole, at);
      for (const number of [ttl, amount, start, from]) at = request.writeDoubleLE(number, at);
    }
  }
  const reply = (await server.run(ADD, [...places.keys()], [request])) as Buffer;
  return answersIn(reply, new Map([...counters].map(([counter, { tag }]) => [tag, counter])));
}

function answersIn(reply: Buffer, names: ReadonlyMap<number, string>): BucketTotal[][] {
  const answers: BucketTotal[][] = [];
  for (let at = 0; at < reply.length;) {
    const totals: BucketTotal[] = [];
    const end = at + 4 + reply.readUInt32LE(at);
    for (at += 4; at < end; at += TOTAL_BYTES) {
      // An answer that is remembered may be from a release with other counters.
      const counter = names.get(reply.readUInt32LE(at));
      if (counter !== undefined)
        totals.push({ counter, count: reply.readDoubleLE(at + 4), value: reply.readDoubleLE(at + 12) });
    }
    answers.push(totals);
  }
  return answers;
}
