/** @module tidemark/ignite */
export { igniteBuckets, type IgniteOptions } from './connectors/ignite/ignite-buckets.js';
