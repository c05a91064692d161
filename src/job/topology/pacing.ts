import type { Operator } from '../../core/runtime/job-link.js';
import type { Reading } from '../source/reading.js';

/**
 * Gives the test of whether a replayable source should rest: while an operator has too much of its work waiting, or
 * while it is ahead in event time of a source that it meets. Reading on would only pile up state until that one follows.
 */
export function pacing(
  operators: readonly Operator[],
  readings: ReadonlyMap<string, Reading>,
): (sourceId: string) => boolean {
  const throttles = operators.flatMap(({ engine }) => (engine?.isBusy ? engine : []));
  const isBusy = (id: string): boolean => throttles.some((engine) => engine.isBusy?.(id));
  // The first operator that gives a source time comes last, since each connects before its input.
  const clocks = new Map(
    operators.flatMap(({ definition, lineage: { origins }, context }) =>
      definition.givesTime && origins.length === 1 && origins[0]?.replayable && context
        ? [[origins[0].id, context]]
        : [],
    ),
  );
  // It is asked after every event.
  if (clocks.size < 2) return throttles.length > 0 ? isBusy : () => false;

  const meetings = operators.map(({ lineage }) =>
    lineage.origins.flatMap(({ id, feeders = [] }) => [id, ...feeders]),
  );
  const peers = new Map(
    [...clocks.keys()].map((id) => [id, [...new Set(meetings.filter((ids) => ids.includes(id)).flat())]]),
  );
  const isBehind = (id: string, watermark: number): boolean => {
    const [reading, clock] = [readings.get(id), clocks.get(id)];
    if (!clock || clock.watermark >= watermark || clock.isIdle) return false;
    if (!reading?.isPulled || reading.closed || reading.isCaughtUp || isBusy(id)) return false;
    reading.watch();
    return true;
  };
  return (id) => {
    const watermark = clocks.get(id)?.watermark ?? -Infinity;
    return isBusy(id) || !!peers.get(id)?.some((peer) => isBehind(peer, watermark));
  };
}
