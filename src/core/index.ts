export { aggregate, type AggregateOptions, reduce } from './operators/aggregate.js';
export type { Aggregator } from './aggregators/aggregator.js';
export {
  collect,
  combine,
  count,
  max,
  maxBy,
  mean,
  min,
  minBy,
  reducing,
  sum,
} from './aggregators/aggregators.js';
export type { StateOptions } from './runtime/engine.js';
export { keyBy } from './operators/key-by.js';
export { keepTime } from './rxjs/stream.js';
export { toView, type ViewOptions } from './operators/to-view.js';
export { union } from './operators/union.js';
export type { WatermarkGenerator } from './time/watermark-engine.js';
export { toWatermarks } from './time/to-watermarks.js';
export { withProcessingTime } from './time/with-processing-time.js';
export { type WatermarkOptions, withWatermark } from './time/with-watermark.js';
