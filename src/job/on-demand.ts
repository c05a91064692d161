// What most pages never need of a job, and load with `import()` when they do. Nothing here may be needed at unload.
export { explain } from './explain/ask.js';
export { collect } from './inbox/collect.js';
export { lease } from './leader/lease.js';
export { shareTabs } from './leader/shared-tabs.js';
export { destroy, forget, prune } from './maintenance/everywhere.js';
export { answer } from './maintenance/other-tabs.js';
export { maintain, resetClosedTabs, revive } from './maintenance/requests.js';
export { Skipper } from './skip/skipper.js';
export { exportStream, importStream } from './maintenance/streams.js';
