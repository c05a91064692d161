// What a job stores about the metrics of `trailing`, and how their buckets are carried over to other metrics.
import { traitsOf } from '../core/aggregators/aggregator.js';
import type { Adapt, Migration } from '../core/runtime/engine.js';
import type { BucketKey } from './buckets.js';
import type { Lane } from './lanes.js';

/** Where the accumulators of a member are. `path` is JSON. */
interface Place {
  readonly table: string;
  readonly path: string;
  readonly shape: string | undefined;
}

const NAME = 'trailing';

/** The span and resolution that begin a lane, or the path of one of its members. */
const TOKEN = /(\d+\/\d+)(:?)|\[(?:"(?:[^"\\]|\\.)*",?)+\]/g;

export function describeLanes<T>(lanes: readonly Lane<T>[]): { kind: string; shape: string } {
  const describe = ({ table, isShared, members }: Lane<T>): string =>
    isShared ? `${table}: ${members.map(({ path }) => JSON.stringify(path)).join(', ')}` : table;
  return {
    kind: `${NAME} ${lanes.map(describe).join('; ')}`,
    shape: lanes.flatMap(({ members }) => members.map(({ of }) => traitsOf(of).shape)).join(', '),
  };
}

export function migrateLanes<T>(lanes: readonly Lane<T>[]): Migration {
  return carryOver(placesOf(describeLanes(lanes)), lanes);
}

/** A name may come or go. One that stays must keep its span, its resolution and its kind of aggregator. */
export function adaptLanes<T>(lanes: readonly Lane<T>[]): Adapt {
  return ({ kind, shape }) => {
    if (!kind?.startsWith(`${NAME} `) || shape === undefined) return undefined;
    const [stored, present] = [placesOf({ kind, shape }), placesOf(describeLanes(lanes))];
    const isAtOdds = stored.some((old) => present.some((place) => conflicts(old, place)));
    return isAtOdds ? undefined : carryOver(stored, lanes);
  };
}

/** Reads what `describeLanes` wrote. */
function placesOf({ kind, shape }: { kind: string; shape: string }): Place[] {
  const shapes = shape.split(', ');
  const places: Place[] = [];
  let size = '';
  let isShared = false;
  for (const [path, start, colon] of kind.matchAll(TOKEN)) {
    if (start) [size, isShared] = [start, colon === ':'];
    else places.push({ table: isShared ? size : `${size} ${path}`, path, shape: shapes[places.length] });
  }
  return places;
}

function conflicts(a: Place, b: Place): boolean {
  if (a.path === b.path) return a.table !== b.table || a.shape !== b.shape;
  const holds = (outer: Place, inner: Place): boolean => inner.path.startsWith(`${outer.path.slice(0, -1)},`);
  return holds(a, b) || holds(b, a);
}

function carryOver<T>(stored: readonly Place[], lanes: readonly Lane<T>[]): Migration {
  return (state, upgrade) => {
    const unclaimed = new Set(stored.map(({ table }) => table));
    for (const { table, isShared, members } of lanes) {
      const paths = stored.filter((place) => place.table === table).map(({ path }) => path);
      const slots = members.map(({ path }) => paths.indexOf(JSON.stringify(path)));
      if (slots.every((slot) => slot < 0)) continue;
      unclaimed.delete(table);
      state.table<BucketKey, unknown>(table).map((bucket, [key]) => {
        const all = isShared ? (bucket as unknown[]) : [bucket];
        const carried = members.map(({ path, of }, index) => {
          const slot = slots[index] as number;
          return slot < 0 ? of.create() : upgrade(all[slot], `accumulator ${path.join('.')}`, key);
        });
        return isShared ? carried : carried[0];
      });
    }
    for (const table of unclaimed) state.drop(table);
  };
}
