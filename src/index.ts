export type { Duration } from './common/duration.js';
export { type ErrorCode, TidemarkError } from './common/errors.js';
export type { Key, Keyed } from './common/keys.js';
export * from './core/index.js';
