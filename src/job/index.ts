export { deliver, type DeliverOptions } from './sink/deliver.js';
export { createJob, type Job } from './job.js';
export type { JobOptions, LiveSourceOptions, Migration, SourceOptions } from './options.js';
export type { Delivery } from './sink/outbox.js';
export type { Replayed } from './source/replayable-source.js';
export type { JobStatus } from './lifecycle/status.js';
