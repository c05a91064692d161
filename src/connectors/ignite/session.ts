// One connection to Ignite, and the layout of what is stored there, which is shared with other releases.
import type { BinaryObject, Cache } from 'apache-ignite-client';
import { loadDriver } from '../driver.js';

/** A row of the table. `ids` are the events in it whose answers may not be recorded yet. */
export interface Bucket {
  readonly count: number;
  readonly value: number;
  readonly ids: readonly string[];
}

export interface BucketKey {
  readonly series: string;
  readonly start: number;
}

export type Sums = Record<'count' | 'sum' | 'min' | 'max', number>;

/** The driver mixes up answers that arrive together, so a session takes one call at a time. */
export interface Session {
  /** The records of events, by id. Those that it creates expire after `ttl`. */
  events(ttl: number): Cache<string, string>;
  getBucket(key: BucketKey): Promise<Bucket | undefined>;
  /** Writes a bucket if it is still as expected. One that is created expires after `ttl`. */
  swapBucket(key: BucketKey, expected: Bucket | undefined, bucket: Bucket, ttl: number): Promise<boolean>;
  sum(series: string, from: number, to: number): Promise<Sums>;
}

const [BUCKETS, EVENTS] = ['tidemark_buckets', 'tidemark_events'];
const ROW_TYPE = 'TidemarkBucket';

/** The key is one string, since the driver's hash of a composite key depends on where in a request that stands. */
const SCHEMA = [
  `CREATE TABLE IF NOT EXISTS ${BUCKETS}
    (id VARCHAR PRIMARY KEY, series VARCHAR, starts BIGINT, events DOUBLE, amount DOUBLE, ids VARCHAR)
    WITH "cache_name=${BUCKETS},value_type=${ROW_TYPE},backups=1"`,
  `CREATE INDEX IF NOT EXISTS ${BUCKETS}_series ON ${BUCKETS} (series, starts) INLINE_SIZE 64`,
];

const keyOf = ({ series, start }: BucketKey): string => `${series} ${start}`;

const SUM = `SELECT SUM(events), SUM(amount), MIN(amount), MAX(amount) FROM ${BUCKETS}
  WHERE series = ? AND starts BETWEEN ? AND ?`;

/** In Ignite's binary protocol: the flag for a request with an expiry policy, and a duration that changes nothing. */
const [WITH_EXPIRY, UNCHANGED] = [4, -2];

export async function openSession(url: URL, life: AbortController): Promise<Session> {
  const driver = 'apache-ignite-client';
  const { default: Ignite } = await loadDriver('igniteBuckets', driver, () => import('apache-ignite-client'));
  const { LONG } = Ignite.ObjectType.PRIMITIVE_TYPE;
  const configuration = new Ignite.IgniteClientConfiguration(url.host);
  configuration.setConnectionOptions(url.protocol === 'ignites:', { signal: life.signal, noDelay: true });
  if (url.username)
    configuration.setUserName(decodeURIComponent(url.username)).setPassword(decodeURIComponent(url.password));

  let isConnected = false;
  const client = new Ignite(() => isConnected && life.abort());
  await client.connect(configuration);
  isConnected = true;
  client._socket._socket._socket.unref();

  const { FULL_SYNC } = Ignite.CacheConfiguration.WRITE_SYNCHRONIZATION_MODE;
  const backedUp = new Ignite.CacheConfiguration().setBackups(1).setWriteSynchronizationMode(FULL_SYNC);
  const anyCache = await client.getOrCreateCache(EVENTS, backedUp);
  const statement = (sql: string) => new Ignite.SqlFieldsQuery(sql).setSchema('PUBLIC');
  for (const sql of SCHEMA) await (await anyCache.query(statement(sql))).getAll();

  /** The driver cannot ask for an expiry, which the server has taken in the head of any request since Ignite 2.8. */
  function expiring<K, V>(name: string, ttl: number): Cache<K, V> {
    const cache = client.getCache<K, V>(name);
    cache._writeCacheInfo = (payload) => {
      payload.writeInteger(cache._cacheId);
      payload.writeByte(WITH_EXPIRY);
      const [onCreate, onUpdate, onRead] = [ttl, UNCHANGED, UNCHANGED];
      for (const duration of [onCreate, onUpdate, onRead]) payload.writeLong(duration);
    };
    return cache;
  }

  const rowOf = ({ series, start }: BucketKey, { count, value, ids }: Bucket): BinaryObject =>
    new Ignite.BinaryObject(ROW_TYPE)
      .setField('SERIES', series)
      .setField('STARTS', start, LONG)
      .setField('EVENTS', count)
      .setField('AMOUNT', value)
      .setField('IDS', ids.join());

  return {
    events: (ttl) => expiring(EVENTS, ttl),
    async getBucket(key) {
      const row = await client.getCache<string, BinaryObject>(BUCKETS).get(keyOf(key));
      if (!row) return undefined;
      return {
        count: (await row.getField('EVENTS')) as number,
        value: (await row.getField('AMOUNT')) as number,
        ids: ((await row.getField('IDS')) as string).split(','),
      };
    },
    swapBucket(key, expected, bucket, ttl) {
      const cache = expiring<string, BinaryObject>(BUCKETS, ttl);
      if (!expected) return cache.putIfAbsent(keyOf(key), rowOf(key, bucket));
      return cache.replaceIfEquals(keyOf(key), rowOf(key, expected), rowOf(key, bucket));
    },
    async sum(series, from, to) {
      const cursor = await anyCache.query(
        statement(SUM).setArgs(series, from, to).setArgTypes(null, LONG, LONG),
      );
      const [[count, sum, min, max]] = (await cursor.getAll()) as [[number, number, number, number]];
      return { count, sum, min, max };
    },
  };
}
