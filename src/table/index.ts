export type { Change } from '../core/operators/change.js';
export { filterRows, mapRows } from './each-row.js';
export { groupRows } from './group-rows.js';
export { joinRows, type JoinRowsOptions } from './join-rows.js';
export { lookup, type LookupOptions } from './lookup.js';
export { type DeltaOptions, toDeltas } from './to-deltas.js';
export { type TableOptions, toTable } from './to-table.js';
export { type TopOptions, topRows } from './top-rows.js';
