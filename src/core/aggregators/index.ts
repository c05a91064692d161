export { approxDistinct } from './approx-distinct.js';
export { distinctCount } from './distinct-count.js';
export { filtering } from './filtering.js';
export { quantiles } from './quantiles.js';
export { topN } from './top-n.js';
export { type ExportedSketch, exportSketch, mergeSketches } from './sketch-exchange.js';
