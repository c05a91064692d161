import type { Observable } from 'rxjs';
import { errorOf, VERBOSE } from '../../common/errors.js';
import { check } from '../../common/options.js';
import { Lifetime, type Scope } from '../runtime/channel.js';
import { LOST_CURES } from '../runtime/host.js';
import { hasWatermarks } from '../runtime/lineage.js';
import type { Mailbox } from '../runtime/mailbox.js';
import { Stream, toStream } from '../rxjs/stream.js';
import { Input, Valve } from './union-valve.js';

/**
 * Merges streams and keeps their time. The watermark is the minimum over the inputs that have time and are neither
 * idle nor finished. The inputs come from one job, or all from none.
 *
 * @example
 * ```ts
 * union(click$, scroll$).pipe(keyBy((e) => e.user), windowBy(session('30m'), count()));
 * ```
 */
export function union<T extends readonly unknown[]>(
  ...inputs: { [Index in keyof T]: Observable<T[Index]> }
): Observable<T[number]> {
  check(inputs.length > 0, 'union', 'inputs', VERBOSE && 'one Observable or more', inputs);
  return merged('union', inputs, (value) => value);
}

/** The union of two inputs, which may be the same stream. Each side's function tags its events, and must not throw. */
export function unionOfSides<L, R, T>(
  where: string,
  left: Observable<L>,
  right: Observable<R>,
  fromLeft: (event: L) => T,
  fromRight: (event: R) => T,
): Observable<T> {
  return merged<L | R, T>(where, [left, right], (event, side) =>
    side ? fromRight(event as R) : fromLeft(event as L),
  );
}

function merged<T, R>(
  where: string,
  sources: readonly Observable<T>[],
  convert: (value: T, position: number) => R,
): Stream<R> {
  // A stream that is given twice is read once, so that it need not be repeatable.
  const inputs = [...new Set(sources)].map((source) => ({
    stream: toStream(where, source),
    positions: sources.flatMap((other, position) => (other === source ? [position] : [])),
  }));
  const lineages = inputs.map(({ stream }) => stream.lineage);
  const jobs = new Set(lineages.map(({ job }) => job));
  if (jobs.size > 1) {
    const problem = 'the inputs must all come from sources of one job, or none of them from a job.';
    throw errorOf('NO_JOB', VERBOSE && `${where}: ${problem} ${LOST_CURES}`, where);
  }
  const withTime = lineages.filter(hasWatermarks);
  const lineage = {
    job: lineages[0]?.job,
    origins: [...new Set(lineages.flatMap(({ origins }) => origins))],
    parents: [...new Set(lineages.flatMap(({ parents = [] }) => parents))],
    timed: lineages.every(({ timed }) => timed),
    isPartlyTimed: withTime.length > 0,
    maxAhead: largest(withTime.map(({ maxAhead }) => maxAhead)),
    timeline:
      new Set(lineages.map(({ timeline }) => timeline)).size === 1 ? lineages[0]?.timeline : undefined,
    isEndless: lineages.some(({ isEndless }) => isEndless),
    lateness: largest(lineages.map(({ lateness }) => lateness)),
    table: lineages.find(({ table }) => table)?.table,
  };

  return new Stream(lineage, (out, mailbox, scope) => {
    const valve = new Valve(where, lineage, out, mailbox);
    const connections = inputs.map(({ stream, positions }) => ({
      stream,
      input: new Input<T, R>(valve, stream.lineage, (value, timestamp) => {
        for (let index = 0; index < positions.length; index++)
          out.element(convert(value, positions[index] as number), timestamp);
      }),
    }));
    for (const { stream, input } of connections) if (!scope.closed) connect(stream, input, mailbox, scope);
  });
}

/** There is none if any is missing. */
function largest(bounds: readonly (number | undefined)[]): number | undefined {
  return bounds.every((bound) => bound !== undefined) ? Math.max(...bounds) : undefined;
}

/** An input that can be replayed is read again if the job goes back to other state after its end, as in a reset. */
function connect<T, R>(stream: Stream<T>, input: Input<T, R>, mailbox: Mailbox, scope: Scope): void {
  const { job, origins } = stream.lineage;
  if (!job) return stream.connect(input, mailbox, scope);
  let reading = new Lifetime();
  const { topology, reconnector } = job;
  let { pauses } = topology;
  const canReplay = origins.every(({ replayable }) => replayable);
  const readAgainIfDue = (): void => {
    if (!canReplay || !input.ended || pauses === topology.pauses) return;
    if (!origins.some(({ id }) => topology.isRewound(id))) return;
    pauses = topology.pauses;
    Object.assign(input, { ended: false, time: -Infinity, isIdle: false });
    mailbox.between(() => {
      reading.close();
      if (!scope.closed) stream.connect(input, mailbox, (reading = new Lifetime()));
    });
  };
  input.onEnd = () => {
    reading.add(reconnector.linger(origins));
    // The end may have been held up by `mapAsync` over the restart.
    readAgainIfDue();
  };
  scope.add(() => reading.close());
  scope.add(topology.onRestart(readAgainIfDue));
  stream.connect(input, mailbox, reading);
}
