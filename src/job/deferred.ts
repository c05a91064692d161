// What a browser fetches on first use, and Node has at once. Nothing here may be needed at unload.
// `on-demand.ts` reaches it through `loadDeferred`, or else would hold a copy.
export { drain } from './lifecycle/drain.js';
export { ReplayableSource } from './source/replayable-source.js';
export { checkCompatibility, takeOver } from './topology/migration.js';
export { RestartGroup } from './topology/restart-group.js';
export { upgradesOf } from './topology/upgrades.js';
