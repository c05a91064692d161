import { checkCount } from '../../common/options.js';
import { countBefore } from '../../common/search.js';
import { type Aggregator, builtIn } from './aggregator.js';
import { numeric } from './aggregators.js';

const ranksAbove = (entry: { score: number }, score: number): boolean => entry.score >= score;

/**
 * The `n` whole values with the greatest numbers, greatest first. Of equals, the first to arrive comes first.
 * For the least, negate the number. To rank keys by a result that changes, use `toView` with `orderBy` and `limit`.
 *
 * @example
 * ```ts
 * windowBy(tumbling('1m'), topN(3, (request) => request.latency)); // each minute's three slowest requests
 * ```
 */
export function topN<T>(n: number, selector: (value: T) => number): Aggregator<T, unknown, T[]> {
  checkCount('topN', 'n', n);
  const select = numeric('topN', selector);
  type Ranking = { score: number; value: T }[];

  function enter(ranking: Ranking, score: number, value: T): Ranking {
    if (ranking.length >= n && score <= (ranking[n - 1]?.score ?? Infinity)) return ranking;
    ranking.splice(countBefore(ranking, score, ranksAbove), 0, { score, value });
    if (ranking.length > n) ranking.pop();
    return ranking;
  }

  return builtIn<T, Ranking, T[]>(
    { shape: `topN(${n})` },
    {
      create: () => [],
      add: (ranking, value) => enter(ranking, select(value), value),
      // The sort is stable, and takes linear time on two sorted runs.
      merge: (a, b) => [...a, ...b].sort((x, y) => y.score - x.score).slice(0, n),
      result: (ranking) => ranking.map(({ value }) => value),
    },
  );
}
