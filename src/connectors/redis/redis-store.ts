import { type Duration, toMillis } from '../../common/duration.js';
import type { Store, StoredInbox } from '../../state/stores/store.js';
import type { RedisOptions } from './options.js';
import { RedisLog } from './redis-log.js';
import { keyPrefix, RedisServer, Script } from './server.js';

export interface RedisStoreOptions extends RedisOptions {
  /** How long a process may be silent before a standby takes its job over. Default: `'5s'`. */
  lease?: Duration | undefined;
}

/** A hash comes back in another form with each version of the protocol, but from a script always as a list. */
const READ_INBOX = new Script(`return redis.call('HGETALL', KEYS[1])`);

/**
 * Keeps jobs in Redis 6 or later, or in a Redis Cluster. It needs the package `redis`. One process has a job's lease;
 * another that starts the same job waits as a standby, and takes over from the last checkpoint.
 * A checkpoint is as durable as the server's settings: `appendonly yes`, `appendfsync always` and `noeviction`.
 *
 * @example
 * ```ts
 * createJob('totals', { store: redisStore({ url: 'redis://localhost:6379' }), onStoreFailure: 'wait' });
 * ```
 */
export function redisStore(options: RedisStoreOptions): Store {
  const where = 'redisStore';
  const server = new RedisServer(where, options, ['lease']);
  const lease = toMillis(where, 'lease', options.lease ?? '5s', 100);
  return {
    location: server.location,
    async open(name, onLost, signal) {
      const log = new RedisLog(server, name, lease);
      await log.open(onLost, signal).catch((error: unknown) => {
        server.release();
        throw error;
      });
      return log;
    },
    inbox: (name) => inboxAt(server, `${keyPrefix('job', name)}inbox`),
  };
}

function inboxAt(server: RedisServer, key: string): StoredInbox {
  return {
    async put(records) {
      await Promise.all([...records].map((record) => server.send('HSET', key, ...record)));
    },
    async read() {
      const texts = ((await server.run(READ_INBOX, [key], [])) as Buffer[]).map(String);
      return new Map(texts.flatMap((id, at) => (at % 2 === 0 ? [[id, texts[at + 1] as string]] : [])));
    },
    async delete(ids) {
      await Promise.all(ids.map((id) => server.send('HDEL', key, id)));
    },
  };
}
