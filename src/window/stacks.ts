import type { Key } from '../common/keys.js';
import type { Row } from '../state/table.js';
import type { MergingFold } from './plan.js';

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

/**
 * The slices of a moving window on two stacks: a constant number of merges for each result, and no subtraction.
 * The stacks meet at a `pivot` that depends on the window alone, not on when they were last rebuilt, so
 * floating-point sums are grouped, and rounded, the same way after a restore. All keys move together, slice by
 * slice: a stack for each key spends a third of the operator's time on cache misses.
 */
export class Stacks {
  readonly #fold: MergingFold;
  /** In order of time. Those before `#first` have left the window. */
  #layers: (Layer | undefined)[] = [];
  #first = 0;
  #pivot = -Infinity;
  readonly #stale = new Set<Lane>();

  constructor(fold: MergingFold) {
    this.#fold = fold;
  }

  newLane(key: Key): Lane {
    return { key, newest: -Infinity, front: this.#fold.create(), back: this.#fold.create() };
  }

  /** Unless the slice is the latest, `invalidate` must follow. */
  push(start: number, lane: Lane, row: Row<Key, unknown>): void {
    const last = this.#layers[this.#layers.length - 1];
    const layer = last?.start === start ? last : this.#layerAt(start);
    layer.places?.set(lane, layer.lanes.length);
    layer.lanes.push(lane);
    layer.rows.push(row);
    if (start > lane.newest) lane.newest = start;
    lane.back = this.#fold.merge(lane.back, row.value);
  }

  /** One of the lane's rows has changed since it was pushed. */
  invalidate(lane: Lane): void {
    this.#stale.add(lane);
  }

  /** Brings the totals of all the lanes up to date. The pivot may not fall. */
  settle(pivot: number, lanes: Iterable<Lane>): void {
    const hasMoved = pivot > this.#pivot;
    if (!hasMoved && this.#stale.size === 0) return;
    const layers = (this.#layers = this.#layers.slice(this.#first)) as Layer[];
    this.#first = 0;
    this.#pivot = pivot;
    for (const lane of hasMoved ? lanes : this.#stale) {
      lane.front = this.#fold.create();
      lane.back = this.#fold.create();
    }
    const front = layers.filter(({ start }) => start < pivot).reverse();
    for (const layer of [...front, ...layers.slice(front.length)]) {
      const places = hasMoved ? layer.lanes.keys() : placesOf(this.#stale, layer);
      for (const place of places) this.#stack(layer, place);
    }
    this.#stale.clear();
  }

  result({ front, back }: Lane): unknown {
    const fold = this.#fold;
    return fold.result(fold.merge(fold.merge(fold.create(), front), back));
  }

  /** Lets go of the slices before `start`. Call it only while the totals are settled. */
  dropBefore(start: number): void {
    for (let layer; (layer = this.#layers[this.#first]) && layer.start < start;) {
      const { lanes, below } = layer;
      for (let place = 0; place < below.length; place++) (lanes[place] as Lane).front = below[place];
      this.#layers[this.#first++] = undefined;
    }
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

function placesOf(lanes: Iterable<Lane>, layer: Layer): number[] {
  const places = (layer.places ??= new Map(layer.lanes.map((lane, place) => [lane, place])));
  return [...lanes].flatMap((lane) => places.get(lane) ?? []);
}
