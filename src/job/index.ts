export { deliver, type DeliverOptions } from './deliver.js';
export { createJob, type Job } from './job.js';
export type { JobOptions, LiveSourceOptions, Migration, SourceOptions } from './options.js';
export type { Delivery } from './outbox.js';
export type { Replayed } from './replayable-source.js';
export type { JobStatus } from './status.js';
