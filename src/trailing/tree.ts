// A radix tree over whole milliseconds. Its shape depends only on the times in it, never on their order of arrival,
// so a tree rebuilt after a restore adds the same floating-point numbers in the same order.

/** A value at a time. */
export interface Leaf<V> {
  readonly start: number;
  value: V;
}

/** The leaves in `[start, end)`, whose length is a power of two and whose halves both hold some. */
interface Branch<V> {
  readonly start: number;
  readonly middle: number;
  readonly end: number;
  early: Node<V>;
  late: Node<V>;
  /** All its leaves merged, unless one has changed since a fold last needed that. */
  merged: V | undefined;
}

type Node<V> = Leaf<V> | Branch<V>;

/** A tree is its root, or `undefined` while it is empty. Whatever changes it returns the new root. */
export type Tree<V> = Node<V> | undefined;

export interface Merger<V> {
  create(): V;
  merge(a: V, b: V): V;
}

/** Sets the value at a time. A value that was changed in place must be put again. */
export function put<V>(tree: Tree<V>, start: number, value: V): Node<V> {
  if (!tree) return { start, value };
  if (!('middle' in tree)) {
    if (tree.start !== start) return join(tree, { start, value });
    tree.value = value;
    return tree;
  }
  if (start < tree.start || start >= tree.end) return join(tree, { start, value });
  tree.merged = undefined;
  if (start < tree.middle) tree.early = put(tree.early, start, value);
  else tree.late = put(tree.late, start, value);
  return tree;
}

export function removeFirst<V>(tree: Tree<V>): Tree<V> {
  if (!tree || !('middle' in tree)) return undefined;
  const early = removeFirst(tree.early);
  if (!early) return tree.late;
  tree.early = early;
  tree.merged = undefined;
  return tree;
}

/** The earliest leaf later than `time`. */
export function firstAfter<V>(tree: Tree<V>, time: number): Leaf<V> | undefined {
  if (!tree || !('middle' in tree)) return tree && tree.start > time ? tree : undefined;
  if (time >= tree.end) return undefined;
  return (time < tree.middle && firstAfter(tree.early, time)) || firstAfter(tree.late, time);
}

/** The latest leaf at `time` or before. */
export function lastUpTo<V>(tree: Tree<V>, time: number): Leaf<V> | undefined {
  if (!tree || time < tree.start) return undefined;
  return 'middle' in tree ? (lastUpTo(tree.late, time) ?? lastUpTo(tree.early, time)) : tree;
}

/** Merges the values in `(after, upTo]` into `total`, oldest first, with at most two merges for each level. */
export function fold<V>(tree: Tree<V>, after: number, upTo: number, merger: Merger<V>, total: V): V {
  if (!tree || upTo < tree.start) return total;
  if (!('middle' in tree)) return tree.start > after ? merger.merge(total, tree.value) : total;
  if (after >= tree.end) return total;
  // A branch that new times can still fall into is left unmerged, as the next event would undo that work.
  if (tree.start > after && tree.end <= upTo) return merger.merge(total, mergedOf(tree, merger));
  return fold(tree.late, after, upTo, merger, fold(tree.early, after, upTo, merger, total));
}

function mergedOf<V>(node: Node<V>, merger: Merger<V>): V {
  if (!('middle' in node)) return node.value;
  return (node.merged ??= merger.merge(
    merger.merge(merger.create(), mergedOf(node.early, merger)),
    mergedOf(node.late, merger),
  ));
}

/** Buckets in order of time, side by side. Each takes `width` slots: its start is the first, and its value at `field`. */
export interface List {
  readonly slots: readonly unknown[];
  readonly width: number;
  readonly field: number;
}

/** What `fold` gives for a tree of these buckets, by the same merges, with no tree. */
export function foldList<V>(list: List, after: number, upTo: number, merger: Merger<V>): V {
  const { width, field } = list;
  const starts = list.slots as readonly number[];
  let [first, last] = [0, starts.length - width];
  while (first <= last && (starts[first] as number) <= after) first += width;
  while (first <= last && (starts[last] as number) > upTo) last -= width;

  function foldBetween(from: number, to: number, total: V): V {
    if (from === to) return merger.merge(total, list.slots[from + field] as V);
    const half = halfLength(starts[from] as number, starts[to] as number);
    const middle = middleOf(starts[to] as number, half);
    let split = to;
    while ((starts[split - width] as number) >= middle) split -= width;
    const isWhole = middle - half > after && middle + half <= upTo;
    const merged = foldBetween(
      split,
      to,
      foldBetween(from, split - width, isWhole ? merger.create() : total),
    );
    return isWhole ? merger.merge(total, merged) : merged;
  }

  return first <= last ? foldBetween(first, last, merger.create()) : merger.create();
}

/** The smallest branch that holds two nodes which do not overlap. */
function join<V>(a: Node<V>, b: Node<V>): Branch<V> {
  const early = a.start < b.start ? a : b;
  const late = early === a ? b : a;
  const half = halfLength(early.start, late.start);
  const middle = middleOf(late.start, half);
  return { start: middle - half, middle, end: middle + half, early, late, merged: undefined };
}

/** Half the length of the smallest branch that holds two times: the highest bit in which they differ. */
function halfLength(early: number, late: number): number {
  // No aligned range has times on both sides of zero.
  if (early < 0 && late >= 0) return Infinity;
  const high = Math.floor(early / 2 ** 32) ^ Math.floor(late / 2 ** 32);
  return high === 0 ? highestBit(early ^ late) : highestBit(high) * 2 ** 32;
}

const highestBit = (bits: number): number => 0x8000_0000 >>> Math.clz32(bits);

const middleOf = (late: number, half: number): number =>
  half === Infinity ? 0 : Math.floor(late / half) * half;
