// Counts in bins that widen geometrically, as in DDSketch (Masson, Rim and Lee). Bins are never collapsed, so the
// error holds for every rank and merging loses nothing. The numbering of the bins is part of the stored format.
import { VERBOSE } from '../../common/errors.js';
import { check } from '../../common/options.js';
import { countBefore, isBelow } from '../../common/search.js';
import { type Aggregator, builtIn } from './aggregator.js';
import { numeric } from './aggregators.js';
import { errorOption, isRising, unite } from './sketch.js';

interface Histogram {
  /** The bins in use, in the order of their values: negative for negative numbers, and 0 for zero. */
  bins: number[];
  counts: number[];
  total: number;
  min: number;
  max: number;
}

/** Below the logarithm of the least positive number, so that counting from here gives it a positive bin. */
const LEAST_LOG = -745;

/** Half a bin is a factor of e^(error - error²), which is far enough below 1 + error to absorb rounding. */
const widthOf = (error: number): number => 2 * error * (1 - error);

/**
 * Estimates a quantile for each rank from 0 to 1: of `n` numbers in order, the one at place `ceil(rank * n)`.
 * Each is off by at most `error` times its true size, 0.01 by default. Ranks 0 and 1 are exact.
 * Of no values, each is `NaN`. Memory follows the range of the numbers, not how many there are.
 *
 * @example
 * ```ts
 * windowBy(tumbling('1m'), quantiles((request) => request.latency, [0.5, 0.95])); // [median, p95]
 * ```
 */
export function quantiles<T, const Ranks extends readonly number[]>(
  selector: (value: T) => number,
  ranks: Ranks,
  options?: { error?: number | undefined },
): Aggregator<T, unknown, { -readonly [Index in keyof Ranks]: number }>;
export function quantiles<T>(
  selector: (value: T) => number,
  ranks: readonly number[],
  options: { error?: number | undefined } = {},
): Aggregator<T, unknown, number[]> {
  const name = 'quantiles';
  const select = numeric(name, selector);
  const wanted = Array.isArray(ranks) ? Array.from<number>(ranks) : [];
  const ok = wanted.length > 0 && wanted.every((rank) => typeof rank === 'number' && rank >= 0 && rank <= 1);
  check(ok, name, 'ranks', VERBOSE && 'an array of fractions from 0 to 1, such as [0.5, 0.95]', ranks);
  const error = errorOption(name, options, 0.01);
  const width = widthOf(error);
  const binOf = (number: number): number =>
    number === 0 ? 0 : Math.sign(number) * Math.ceil((Math.log(Math.abs(number)) - LEAST_LOG) / width);
  const middleOf = (bin: number): number =>
    Math.sign(bin) * Math.exp((Math.abs(bin) - 0.5) * width + LEAST_LOG);

  function quantile(histogram: Histogram, rank: number): number {
    const { total, min, max } = histogram;
    if (total === 0) return NaN;
    // 0.07 * 100 is a hair above 7, and must not round up to 8.
    const place = Math.ceil(rank * total * (1 - 1e-15));
    if (place <= 1) return min;
    if (place === total) return max;
    return Math.min(Math.max(middleOf(binAt(histogram, place)), min), max);
  }

  return builtIn<T, Histogram, number[]>(
    { shape: `${name}(${error})`, isSketch: true },
    {
      create: () => ({ bins: [], counts: [], total: 0, min: Infinity, max: -Infinity }),
      add(histogram, value) {
        const number = select(value);
        return add(histogram, binOf(number), number);
      },
      merge,
      result: (histogram) => wanted.map((rank) => quantile(histogram, rank)),
      commutative: true,
    },
  );
}

function add(histogram: Histogram, bin: number, number: number): Histogram {
  const { bins, counts } = histogram;
  const index = countBefore(bins, bin, isBelow);
  if (bins[index] === bin) (counts[index] as number)++;
  else {
    bins.splice(index, 0, bin);
    counts.splice(index, 0, 1);
  }
  histogram.total++;
  histogram.min = Math.min(histogram.min, number);
  histogram.max = Math.max(histogram.max, number);
  return histogram;
}

function merge(a: Histogram, b: Histogram): Histogram {
  const bins = unite(a.bins, b.bins);
  let inA = 0;
  let inB = 0;
  const counts = bins.map(
    (bin) =>
      (a.bins[inA] === bin ? (a.counts[inA++] as number) : 0) +
      (b.bins[inB] === bin ? (b.counts[inB++] as number) : 0),
  );
  return { bins, counts, total: a.total + b.total, min: Math.min(a.min, b.min), max: Math.max(a.max, b.max) };
}

/** The bin of the number at a place, counted from 1. It walks in from the nearer end. */
function binAt({ bins, counts, total }: Histogram, place: number): number {
  const step = place > total / 2 ? -1 : 1;
  let index = step > 0 ? 0 : bins.length - 1;
  let ahead = step > 0 ? place : total + 1 - place;
  while ((ahead -= counts[index] as number) > 0) index += step;
  return bins[index] as number;
}

/** JSON has no infinities, so an empty histogram goes without its extremes. */
export function histogramToJson({ bins, counts, total, min, max }: Histogram): Partial<Histogram> {
  return { bins: [...bins], counts: [...counts], ...(total > 0 && { min, max }) };
}

export function histogramFromJson(data: unknown, error: number): Histogram | undefined {
  const { bins, counts, min = Infinity, max = -Infinity } = (data ?? {}) as Partial<Histogram>;
  const highest = Math.ceil((Math.log(Number.MAX_VALUE) - LEAST_LOG) / widthOf(error));
  if (!isRising(bins, -highest, highest) || !Array.isArray(counts) || counts.length !== bins.length)
    return undefined;
  const total = counts.reduce((all, count) => all + (Number.isInteger(count) && count > 0 ? count : NaN), 0);
  if (total === 0) return { bins, counts, total, min: Infinity, max: -Infinity };
  const isSound = Number.isSafeInteger(total) && Number.isFinite(min) && Number.isFinite(max) && min <= max;
  return isSound ? { bins, counts, total, min, max } : undefined;
}
