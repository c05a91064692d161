// `sharedTrailing` on a real Redis, beside bare script calls that only add to a bucket and set its expiry.
import assert from 'node:assert/strict';
import { createClient } from 'redis';
import { Subject } from 'rxjs';
import { keyBy, sharedTrailing, sum, withWatermark } from 'tidemark';
import { redisBuckets } from 'tidemark/redis';
import { startServer } from '../test/servers/server.js';
import { DELAY, events } from './by-hand.js';
import { atLeast, inTurns, median, printTable, speedRatio } from './measure.js';

const [EVENTS, IN_FLIGHT, MINUTE] = [50_000, 1000, 60_000];
const BARE = `local total = redis.call('INCRBYFLOAT', KEYS[1], ARGV[1]) redis.call('PEXPIRE', KEYS[1], ARGV[2]) return total`;

const server = await startServer('redis', { settings: { appendonly: 'no' } });
// Without the driver's timeout for each command, which would halve the rate to compare with.
const client = await createClient({ url: server.url, commandOptions: { timeout: 0 } }).connect();
const hash = await client.scriptLoad(BARE);
const buckets = redisBuckets({ url: server.url });

/** Keeps `IN_FLIGHT` events under way. `connect(answered)` gives the function that sends one. */
function pump(all, connect) {
  return new Promise((resolve) => {
    let [sent, answers, total] = [0, 0, 0];
    const send = connect((value) => {
      total += value;
      if (++answers === all.length) resolve(total);
      else if (sent < all.length) send(all[sent++]);
    });
    while (sent < IN_FLIGHT) send(all[sent++]);
  });
}

const bare = (answered) => (e) =>
  client
    .evalSha(hash, { keys: [`${e.key}:${e.ts - (e.ts % MINUTE)}`], arguments: [`${e.v}`, `${20 * MINUTE}`] })
    .then((total) => answered(Number(total)));

function ours(answered) {
  const event$ = new Subject();
  const metrics = { total: { span: 10 * MINUTE, resolution: MINUTE, of: sum((e) => e.v) } };
  event$
    .pipe(
      withWatermark({ timestamp: (e) => e.ts, maxDelay: DELAY }),
      keyBy((e) => e.key),
      sharedTrailing(buckets, metrics, { identify: (e) => e.id }),
    )
    .subscribe(({ value }) => answered(value.total));
  return (e) => event$.next(e);
}

const serverMillis = async () =>
  [...(await client.info('cpu')).matchAll(/used_cpu_(?:sys|user):([\d.]+)/g)].reduce(
    (total, [, seconds]) => total + 1000 * seconds,
    0,
  );

/** The CPU time of this process and of Redis together. */
async function bothCpus(task) {
  await client.flushAll();
  globalThis.gc();
  const [there, here] = [await serverMillis(), process.cpuUsage()];
  const result = await task();
  const { user, system } = process.cpuUsage(here);
  return { millis: (user + system) / 1000 + (await serverMillis()) - there, result };
}

const rows = [];
for (const keys of [10, 10_000]) {
  const all = events(EVENTS).map((e, id) => ({ ...e, id, key: `key-${e.key.slice(4) % keys}` }));
  const [theirs, mine] = await inTurns([() => pump(all, bare), () => pump(all, ours)], 5, bothCpus);
  // The events are all in one bucket, so the answers are the same.
  assert.equal(mine.result, theirs.result);
  rows.push({
    Keys: keys,
    'Bare calls': (1000 * EVENTS) / median(theirs.times),
    sharedTrailing: (1000 * EVENTS) / median(mine.times),
    Share: atLeast(speedRatio(mine, theirs), 0.5),
  });
}
printTable('Events for each CPU second of the process and Redis together', rows);
client.destroy();
await server.stop();
