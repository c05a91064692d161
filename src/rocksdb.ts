/** @module tidemark/rocksdb */
export { rocksDbStore, type RocksDbStoreOptions } from './connectors/rocksdb/rocksdb-store.js';
