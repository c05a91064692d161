import type { NodeSample, Sample } from '../../../job/explain/sample.js';

/** How many samples the sparklines show. */
export const LENGTH = 60;

/** A rate is the mean over this many intervals, so that a slow stream's does not flicker. */
const SMOOTHING = 3;

export const total = (
  nodes: readonly NodeSample[],
  figure: (node: NodeSample) => number | undefined,
): number => nodes.reduce((sum, node) => sum + (figure(node) ?? 0), 0);

/** The latest samples of a job. */
export class History {
  readonly samples: Sample[] = [];

  add(sample: Sample): void {
    if (this.samples.push(sample) > LENGTH) this.samples.shift();
  }

  /** By how much a count rose each second up to a sample. There is none at first, or after the count has started anew. */
  rate(count: (sample: Sample) => number, at = this.samples.length - 1): number | undefined {
    const [from, to] = [this.samples[Math.max(0, at - SMOOTHING)], this.samples[at]];
    if (!from || !to || to.time <= from.time || count(to) < count(from)) return undefined;
    return (1000 * (count(to) - count(from))) / (to.time - from.time);
  }
}
