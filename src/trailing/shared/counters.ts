// Turns the metrics of `sharedTrailing` into counters, and an event into increments of those.
import { show, TidemarkError } from '../../common/errors.js';
import { check } from '../../common/options.js';
import { traitsOf } from '../../core/aggregators/aggregator.js';
import { bucketOf, isExpired, type Lane, type Plan } from '../lanes.js';
import type { BucketIncrement, BucketTotal } from './buckets.js';

const FOLD_OF: Record<string, BucketIncrement['fold']> = {
  count: 'sum',
  sum: 'sum',
  mean: 'sum',
  min: 'min',
  max: 'max',
};

/** By default a bucket is kept for a second span, but within these bounds. */
const [LEAST_GRACE, MOST_GRACE] = [10_000, 3_600_000];

interface Counter<T> extends Pick<BucketIncrement, 'fold' | 'ttl'> {
  /** Holds all that gives its buckets their meaning, so that a metric which changes starts empty. */
  readonly name: string;
  readonly lane: Lane<T>;
  readonly isMean: boolean;
  /** The metric's result for this event alone. */
  amountOf(event: T): number;
}

export class Counters<T> {
  readonly #plan: Plan<T>;
  readonly #byLane: Counter<T>[][];
  readonly #all: Counter<T>[];

  constructor(where: string, plan: Plan<T>, grace: number | undefined) {
    this.#plan = plan;
    this.#byLane = plan.lanes.map((lane) =>
      lane.members.map(({ path, of }) => {
        const { shape, isFiltered } = traitsOf(of);
        const fold = FOLD_OF[shape];
        const metric = `${where}: metric ${show(path.join('.'))}`;
        check(fold !== undefined, metric, 'of', 'count, sum, mean, min, max or a combine of those', shape);
        // An event that is left out adds 0, which only these two can ignore.
        check(
          !isFiltered || shape === 'count' || shape === 'sum',
          metric,
          'what is filtered',
          'count or sum',
          shape,
        );
        return {
          name: `${JSON.stringify(path)} ${shape} ${lane.table}`,
          fold,
          ttl: lane.span + (grace ?? Math.min(Math.max(lane.span, LEAST_GRACE), MOST_GRACE)),
          lane,
          isMean: shape === 'mean',
          amountOf: (event) => asNumber(metric, of.result(of.add(of.create(), event))),
        };
      }),
    );
    this.#all = this.#byLane.flat();
  }

  /** The same for the same metrics, in any order. */
  get names(): string[] {
    return this.#all.map(({ name }) => name);
  }

  /** Throws what a selector throws for this event. */
  check(event: T): void {
    for (const counter of this.#all) counter.amountOf(event);
  }

  /** As `trailing` does, it neither writes nor reads the buckets that the watermark has expired. */
  incrementsOf(event: T, timestamp: number, watermark: number): BucketIncrement[] {
    const increments: BucketIncrement[] = [];
    for (const counter of this.#all) {
      const { name, fold, ttl, lane } = counter;
      const start = bucketOf(lane, timestamp);
      const from = Math.floor(Math.max(timestamp, watermark + 1)) - lane.span + 1;
      if (isExpired(lane, start, watermark)) continue;
      increments.push({ counter: name, fold, amount: counter.amountOf(event), start, from, ttl });
    }
    return increments;
  }

  /** A metric without a total has the event alone. */
  metricsOf(event: T, totals: readonly BucketTotal[]): unknown {
    const resultOf = (counter: Counter<T>): number => {
      const total = totals.find((other) => other.counter === counter.name);
      if (!total) return counter.amountOf(event);
      return counter.isMean ? total.value / total.count : total.value;
    };
    return this.#plan.read(this.#byLane.map((counters) => counters.map(resultOf)));
  }
}

function asNumber(where: string, amount: unknown): number {
  if (typeof amount === 'number') return amount;
  const problem = `the selector gave ${show(amount)}, but shared counters hold numbers. Convert it with Number().`;
  throw new TidemarkError('INVALID_NUMBER', `${where}: ${problem}`);
}
