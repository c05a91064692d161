/** @module tidemark/redis */
export { redisBuckets } from './connectors/redis/redis-buckets.js';
export { redisStore, type RedisStoreOptions } from './connectors/redis/redis-store.js';
export type { RedisOptions } from './connectors/redis/options.js';
