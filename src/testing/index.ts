/** @module tidemark/testing */
export { type TestInput, testInput } from './input.js';
export { record, type Recording } from './record.js';
export { checkRecovery } from './check-recovery.js';
export { type StoreCheck, storeContract } from './store-contract.js';
export { bucketsContract } from './buckets-contract.js';
export { memoryBuckets } from './memory-buckets.js';
