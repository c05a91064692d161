export { deliver, type DeliverOptions } from './sink/deliver.js';
export { createJob, type Job } from './job.js';
export type { DrainOptions } from './lifecycle/drain.js';
export type { JobOptions, LiveSourceOptions, Migration, SourceOptions } from './options.js';
export type { Delivery, SendContext } from './sink/delivery.js';
export { post, type PostOptions } from './sink/post.js';
export type { ReplayContext, Replayed } from './source/replay.js';
export { responder, type ResponderOptions } from './source/responder.js';
export type { JobStatus } from './lifecycle/status.js';
