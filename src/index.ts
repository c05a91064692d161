/** @module tidemark */
export type { Duration } from './common/duration.js';
export { type ErrorCode, TidemarkError } from './common/errors.js';
export type { Key, Keyed } from './common/keys.js';
export * from './core/index.js';
export * from './core/process/index.js';
export * from './core/summaries/index.js';
export * from './window/index.js';
export * from './window/interval-join.js';
export * from './window/trailing.js';
export * from './window/calendar.js';
export * from './pattern/index.js';
export * from './job/index.js';
export type { Store, StoredInbox, StoredLog } from './state/store.js';
export { memoryStore } from './state/stores/memory.js';
