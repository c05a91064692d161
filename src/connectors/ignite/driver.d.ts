// What we use of the driver, which has no types. The members that begin with `_` are private to its one release.
declare module 'apache-ignite-client' {
  import type { Socket } from 'node:net';

  export interface BinaryObject {
    setField(name: string, value: unknown, type?: number): BinaryObject;
    getField(name: string): Promise<unknown>;
  }

  export interface Cache<K, V> {
    get(key: K): Promise<V | null>;
    getAll(keys: K[]): Promise<{ getKey(): K; getValue(): V }[]>;
    getAndPutIfAbsent(key: K, value: V): Promise<V | null>;
    putIfAbsent(key: K, value: V): Promise<boolean>;
    replaceIfEquals(key: K, expected: V, value: V): Promise<boolean>;
    query(query: Query): Promise<{ getAll(): Promise<unknown[][]> }>;
    _cacheId: number;
    _writeCacheInfo(
      payload: Record<'writeInteger' | 'writeByte' | 'writeLong', (value: number) => void>,
    ): void;
  }

  interface Query {
    setSchema(schema: string): Query;
    setArgs(...values: unknown[]): Query;
    setArgTypes(...types: (number | null)[]): Query;
  }

  interface Configuration {
    setUserName(name: string): Configuration;
    setPassword(password: string): Configuration;
    setConnectionOptions(useTls: boolean, options: object): Configuration;
  }

  interface CacheConfiguration {
    setBackups(count: number): CacheConfiguration;
    setWriteSynchronizationMode(mode: number): CacheConfiguration;
  }

  export default class IgniteClient {
    static STATE: { CONNECTED: number };
    static ObjectType: { PRIMITIVE_TYPE: { LONG: number } };
    static BinaryObject: new (type: string) => BinaryObject;
    static SqlFieldsQuery: new (sql: string) => Query;
    static IgniteClientConfiguration: new (endpoint: string) => Configuration;
    static CacheConfiguration: (new () => CacheConfiguration) & {
      WRITE_SYNCHRONIZATION_MODE: { FULL_SYNC: number };
    };
    constructor(onStateChanged: (state: number) => void);
    connect(configuration: Configuration): Promise<void>;
    getCache<K, V>(name: string): Cache<K, V>;
    getOrCreateCache<K, V>(name: string, configuration: CacheConfiguration): Promise<Cache<K, V>>;
    _socket: { _socket: { _socket: Socket } };
  }
}
