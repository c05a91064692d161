/** @module tidemark */
export type { Duration } from './common/duration.js';
export { type ErrorCode, TidemarkError } from './common/errors.js';
export type { Key, Keyed } from './common/keys.js';
export * from './core/index.js';
export * from './core/process/index.js';
export * from './core/aggregators/index.js';
export * from './window/index.js';
export { lateEvents, type LateEventsOptions } from './window/late-events.js';
export { type CoGroupOptions, coGroupWindow, joinWindow, type JoinWindowOptions } from './join/co-group.js';
export * from './join/interval-join.js';
export * from './trailing/trailing.js';
export * from './window/assigners/calendar.js';
export * from './pattern/index.js';
export * from './table/index.js';
export * from './job/index.js';
export type { Store, StoredInbox, StoredLog } from './state/stores/store.js';
export { memoryStore } from './state/stores/memory.js';
