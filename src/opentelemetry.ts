/** @module tidemark/opentelemetry */
export { observeJob } from './tools/metrics.js';
