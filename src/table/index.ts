export type { Change } from '../core/operators/change.js';
