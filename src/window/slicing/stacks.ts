import { type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Row } from '../../state/backend.js';
import type { MergingFold } from '../plan.js';

/** One key's totals in the present window. */
export interface Lane {
  readonly key: Key;
  /** The start of its latest slice. */
  newest: number;
  /** Of its slices before the pivot. */
  front: unknown;
  /** Of the others. */
  back: unknown;
}

/** The rows of one slice, each with its lane. */
interface Layer {
  readonly start: number;
  readonly rows: Row<Key, unknown>[];
  readonly lanes: Lane[];
  /** Before the pivot: what each lane's `front` becomes once this slice has left the window. */
  readonly below: unknown[];
  /** Where each lane is. Only a late event needs it. */
  places: Map<Lane, number> | undefined;
}

/** What a lane's `back` was before the slice at `start`, so that the next late event redoes only those from there. */
interface Mark {
  readonly start: number;
  readonly back: unknown;
  /** How far behind the latest slice it was put. */
  readonly reach: number;
}

/**
 * The slices of a moving window on two stacks: a constant number of merges for each result, and no subtraction.
 * The stacks meet at a `pivot` that depends on the window alone, not on when they were last rebuilt, so
 * floating-point sums are grouped, and rounded, the same way after a restore. All keys move together, slice by
 * slice: a stack for each key spends a third of the operator's time on cache misses.
 */
export class Stacks {
  /** In the order in which they were added. */
  readonly lanes = new Map<KeyId, Lane>();
  readonly #fold: MergingFold;
  /** In order of time. Those before `#first` have left the window. */
  #layers: (Layer | undefined)[] = [];
  #first = 0;
  #pivot = -Infinity;
  /** With the start of the earliest slice that has changed. */
  readonly #stale = new Map<Lane, number>();
  readonly #marks = new Map<Lane, Mark>();

  constructor(fold: MergingFold) {
    this.#fold = fold;
  }

  addLane(key: Key): Lane {
    const lane = { key, newest: -Infinity, front: this.#fold.create(), back: this.#fold.create() };
    this.lanes.set(keyId(key), lane);
    return lane;
  }

  /** For a slice that is later than the lane's others. */
  push(start: number, lane: Lane, row: Row<Key, unknown>): void {
    const last = this.#layers[this.#layers.length - 1];
    const layer = last?.start === start ? last : this.#layerAt(start);
    layer.places?.set(lane, layer.lanes.length);
    layer.lanes.push(lane);
    layer.rows.push(row);
    if (start > lane.newest) lane.newest = start;
    lane.back = this.#fold.merge(lane.back, row.value);
  }

  /** For a row that a late event has added or changed, in any slice of the window. */
  revise(start: number, lane: Lane, row: Row<Key, unknown>): void {
    const layer = this.#layerAt(start);
    const place = placesIn(layer).get(lane);
    if (place === undefined) this.push(start, lane, row);
    else layer.rows[place] = row;
    this.#stale.set(lane, Math.min(start, this.#stale.get(lane) ?? start));
  }

  /** Brings the totals of all the lanes up to date. The pivot may not fall. */
  settle(pivot: number): void {
    if (pivot > this.#pivot) this.#movePivot(pivot);
    else for (const [lane, changed] of this.#stale) this.#repair(lane, changed);
    this.#stale.clear();
  }

  /** Lets go of the slices before `start`. Call it only while the totals are settled. */
  dropBefore(start: number): void {
    for (let layer; (layer = this.#layers[this.#first]) && layer.start < start;) {
      const { lanes, below } = layer;
      for (let place = 0; place < below.length; place++) (lanes[place] as Lane).front = below[place];
      this.#layers[this.#first++] = undefined;
    }
  }

  #movePivot(pivot: number): void {
    this.#layers = this.#layers.slice(this.#first);
    this.#first = 0;
    this.#pivot = pivot;
    this.#marks.clear();
    for (const lane of this.lanes.values()) this.#empty(lane);
    for (const layer of this.#inStackingOrder(-Infinity))
      for (const place of layer.lanes.keys()) this.#stack(layer, place);
  }

  /** Adding the late event to the totals would be quicker, but would round otherwise than a restore does. */
  #repair(lane: Lane, changed: number): void {
    const fold = this.#fold;
    const old = this.#marks.get(lane);
    const from = old && old.start <= changed ? old : undefined;
    if (from) lane.back = from.back;
    else this.#empty(lane);
    this.#marks.delete(lane);
    const reach = Math.max(old?.reach ?? 0, 2 * (lane.newest - changed));
    let markAt = Math.max(this.#pivot, lane.newest - reach);
    for (const layer of this.#inStackingOrder(from?.start ?? -Infinity)) {
      const place = placesIn(layer).get(lane);
      if (layer.start >= markAt) {
        this.#marks.set(lane, { start: layer.start, back: fold.merge(fold.create(), lane.back), reach });
        markAt = Infinity;
      }
      if (place !== undefined) this.#stack(layer, place);
    }
  }

  #empty(lane: Lane): void {
    lane.front = this.#fold.create();
    lane.back = this.#fold.create();
  }

  /** The layers from `start` on, going outwards from the pivot: first down, then up. */
  #inStackingOrder(start: number): Layer[] {
    const before = this.#layers.findLastIndex((layer) => !layer || layer.start < start);
    const layers = this.#layers.slice(before + 1) as Layer[];
    const front = layers.filter((layer) => layer.start < this.#pivot).reverse();
    return [...front, ...layers.slice(front.length)];
  }

  #stack({ start, rows, lanes, below }: Layer, place: number): void {
    const fold = this.#fold;
    const lane = lanes[place] as Lane;
    const contents = rows[place]?.value;
    if (start >= this.#pivot) lane.back = fold.merge(lane.back, contents);
    else lane.front = fold.merge(fold.merge(fold.create(), contents), (below[place] = lane.front));
  }

  #layerAt(start: number): Layer {
    const before = this.#layers.findLastIndex((layer) => !layer || layer.start <= start);
    let layer = this.#layers[before];
    if (layer?.start === start) return layer;
    this.#layers.splice(
      before + 1,
      0,
      (layer = { start, rows: [], lanes: [], below: [], places: undefined }),
    );
    return layer;
  }
}

/** The result of a lane whose totals are settled. */
export function resultOf({ front, back }: Lane, fold: MergingFold): unknown {
  return fold.result(fold.merge(fold.merge(fold.create(), front), back));
}

function placesIn(layer: Layer): Map<Lane, number> {
  return (layer.places ??= new Map(layer.lanes.map((lane, place) => [lane, place])));
}
