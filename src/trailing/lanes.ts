// Turns the metrics of `trailing` into lanes: one table of buckets for all metrics that can share them.
import { type Duration, toMillis } from '../common/duration.js';
import { show, VERBOSE } from '../common/errors.js';
import { check, checkOptions } from '../common/options.js';
import { type Aggregator, checkAggregator, traitsOf } from '../core/aggregators/aggregator.js';
import { inOrderOfName } from '../core/aggregators/parts.js';
import { alignDown } from '../window/assigners/tumbling.js';
import { hasClosed } from '../window/boundaries.js';

/** One figure that `trailing` gives for each event. */
export interface TrailingMetric<T, R, A = unknown> {
  /** How far it looks back. An event exactly this old no longer counts. */
  span: Duration;
  /** The length of a bucket, at most `span`. By default 1 ms, which is exact. */
  resolution?: Duration | undefined;
  /** It must have `merge`. */
  of: Aggregator<T, A, R>;
}

type Mergeable<T, A> = Aggregator<T, A, unknown> & { merge(a: A, b: A): A };

/** A metric, or one part of a metric made by `combine`. */
interface Member<T> {
  readonly path: readonly string[];
  readonly of: Mergeable<T, unknown>;
}

export interface Lane<T> {
  readonly table: string;
  readonly span: number;
  readonly resolution: number;
  readonly members: Member<T>[];
  /** Whether its accumulators and results are arrays, with an item for each member. If not, it has one member. */
  readonly isShared: boolean;
  readonly aggregator: Mergeable<T, unknown>;
}

type Size = Pick<Lane<unknown>, 'span' | 'resolution'>;

/** The start of an event's bucket. */
export const bucketOf = ({ resolution }: Size, timestamp: number): number =>
  alignDown(timestamp, resolution, 0);

/** The last time at which a bucket counts: at time `t`, those that start in `(t - span, t]` do. */
export const lastMoment = ({ span }: Size, start: number): number => start + span - 1;

/** Whether a bucket counts at no time after the watermark. */
export const isExpired = (size: Size, start: number, watermark: number): boolean =>
  hasClosed(lastMoment(size, start), watermark);

/** The answer to an event so far behind that the lane has nothing else left from its span, and no use for it. */
export function resultOfOne<T>({ aggregator }: Lane<T>, event: T): unknown {
  return aggregator.result(aggregator.add(aggregator.create(), event));
}

/** Finds a value among the results of the lanes. */
type Reader = (results: readonly unknown[]) => unknown;

export interface Plan<T> {
  readonly lanes: readonly Lane<T>[];
  /** Makes the object with each metric by name. */
  readonly read: Reader;
}

export function planLanes<T>(operator: string, metrics: Record<string, TrailingMetric<T, unknown>>): Plan<T> {
  const named = Object.entries(metrics ?? {});
  check(
    named.length > 0,
    operator,
    'metrics',
    VERBOSE && 'an object with at least one { span, of }',
    metrics,
  );
  const lanes: Lane<T>[] = [];

  function place(member: Member<T>, span: number, resolution: number): Reader {
    const { parts, lists, isSketch } = traitsOf(member.of);
    if (parts) {
      return objectReader(parts, (name, of) =>
        place({ path: [...member.path, name], of: of as Mergeable<T, unknown> }, span, resolution),
      );
    }
    // A large accumulator gets a lane to itself, where it is stored and read in the way that suits it.
    const isShared = !lists && !isSketch;
    const table = `${span}/${resolution}${isShared ? '' : ` ${JSON.stringify(member.path)}`}`;
    let lane = lanes.find((other) => other.table === table);
    if (!lane) {
      const members: Member<T>[] = [];
      const aggregator = isShared ? sideBySide(members) : member.of;
      lanes.push((lane = { table, span, resolution, members, isShared, aggregator }));
    }
    const index = lanes.indexOf(lane);
    const slot = lane.members.push(member) - 1;
    return isShared ? (results) => (results[index] as unknown[])[slot] : (results) => results[index];
  }

  const read = objectReader(named, (name, metric) => {
    const where = `${operator}: metric ${show(name)}`;
    checkOptions(where, metric, ['span', 'resolution', 'of']);
    const span = toMillis(where, 'span', metric.span, 1);
    const resolution = toMillis(where, 'resolution', metric.resolution ?? 1, 1);
    check(
      resolution <= span,
      where,
      'resolution',
      VERBOSE && `at most the span, ${show(metric.span)}`,
      metric.resolution,
    );
    checkAggregator(where, 'of', metric.of);
    check(
      typeof metric.of.merge === 'function',
      where,
      'of',
      VERBOSE && 'an aggregator with merge',
      metric.of,
    );
    return place({ path: [name], of: metric.of as Mergeable<T, unknown> }, span, resolution);
  });
  return { lanes, read };
}

/** Calls `readerOf` in order of name, so that reordering the fields does not mix up stored state. */
function objectReader<V>(
  fields: readonly (readonly [string, V])[],
  readerOf: (name: string, field: V) => Reader,
): Reader {
  const readers = inOrderOfName(fields).map(([name, field]) => ({ name, read: readerOf(name, field) }));
  // A copy of this has its fields in the user's order, and takes even `__proto__` by plain assignment.
  const blank = Object.fromEntries<unknown>(fields.map(([name]) => [name, undefined]));
  return (results) => {
    const object = { ...blank };
    for (const { name, read } of readers) object[name] = read(results);
    return object;
  };
}

/** These run several times for each event, and plain loops spare them a closure each time. */
function sideBySide<T>(members: readonly Member<T>[]): Mergeable<T, unknown[]> {
  const at = (slot: number): Mergeable<T, unknown> => (members[slot] as Member<T>).of;
  return {
    create() {
      const all: unknown[] = members.slice();
      for (let slot = 0; slot < all.length; slot++) all[slot] = at(slot).create();
      return all;
    },
    add(all, value) {
      for (let slot = 0; slot < all.length; slot++) all[slot] = at(slot).add(all[slot], value);
      return all;
    },
    merge(a, b) {
      for (let slot = 0; slot < a.length; slot++) a[slot] = at(slot).merge(a[slot], b[slot]);
      return a;
    },
    result(all) {
      const results = all.slice();
      for (let slot = 0; slot < all.length; slot++) results[slot] = at(slot).result(all[slot]);
      return results;
    },
  };
}
