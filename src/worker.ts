/** @module tidemark/worker */
export { serveJob } from './worker/serve-job.js';
export { workerJob, type WorkerJob, type WorkerJobOptions } from './worker/worker-job.js';
