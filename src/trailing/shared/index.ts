export type { BucketEvent, BucketIncrement, Buckets, BucketTotal } from './buckets.js';
export { sharedTrailing, type SharedTrailingOptions } from './shared-trailing.js';
