import { type Key, type Keyed, type KeyId, keyId } from '../common/keys.js';
import type { Cell, Row, Table, Tables } from '../state/backend.js';
import { isEqual } from './rows.js';

/** A change folds this many rows and, at each level above them, merges this many totals. */
const FANOUT = 8;

/** As an aggregator's. */
export interface Fold<V, A> {
  create(): A;
  add(total: A, row: V, key: Key): A;
  merge(a: A, b: A): A;
}

/** A node has its children's totals rather than its own, so that a change reads no node beside its path. */
interface Node {
  readonly group: Key;
  readonly height: number;
  parent: number | null;
  /** Of a leaf's rows, or else the ids of its children, in order of arrival. Never empty. */
  readonly keys: Key[];
  /** For each of `keys`, the child's total or the row. A row keeps its slot, and leaves `undefined` when it goes. */
  readonly values: unknown[];
}

interface Tree<A> {
  root: number;
  size: number;
  total: A;
}

type NodeRow = Row<number, Node>;

/** A row, and the group that it is in. */
export interface Member<V> extends Keyed<Key, V> {
  readonly group: Key;
}

/**
 * Rows in groups, with a total for each group. A group is a tree with a total for each branch, so a change works out
 * one path again. Nothing is ever subtracted: that is why `max` works, and why sums do not drift.
 * New rows go to the right, and a node goes when it is empty, so a tree needs no balancing.
 */
export class Forest<V, A> {
  /** For the key of each row, its place: the id of its leaf times `FANOUT`, plus its slot there. */
  readonly members: Table<Key, number>;
  /** For each group that has rows. Only to be read. */
  readonly trees: Table<Key, Tree<A>>;
  readonly #nodes: Table<number, Node>;
  readonly #ids: Cell<{ next: number }>;
  readonly #fold: Fold<V, A>;

  constructor(state: Tables, name: string, fold: Fold<V, A>) {
    this.members = state.table(`${name} members`);
    this.trees = state.table(`${name} trees`);
    this.#nodes = state.table(`${name} nodes`);
    this.#ids = state.cell(name, { next: 0 });
    this.#fold = fold;
  }

  get(key: Key): V | undefined {
    const place = this.members.get(key);
    return place === undefined ? undefined : (this.#leafAt(place).value.values[place % FANOUT] as V);
  }

  /** Adds or replaces a row. If that takes it out of another group, it returns that. */
  set(group: Key, key: Key, row: V): Key | undefined {
    const id = keyId(key);
    const place = this.members.row(key, id)?.value;
    if (place === undefined) {
      this.#append(group, key, id, row);
      return undefined;
    }
    const leaf = this.#leafAt(place);
    if (isEqual(leaf.value.group, group)) {
      leaf.value.values[place % FANOUT] = row;
      this.#mend(leaf);
      return undefined;
    }
    this.#remove(leaf, place % FANOUT, key, id);
    this.#append(group, key, id, row);
    return leaf.value.group;
  }

  delete(key: Key): Member<V> | undefined {
    const id = keyId(key);
    const place = this.members.row(key, id)?.value;
    if (place === undefined) return undefined;
    const leaf = this.#leafAt(place);
    return { key, value: this.#remove(leaf, place % FANOUT, key, id), group: leaf.value.group };
  }

  /** A list of the caller's own. */
  membersOf(group: Key): Member<V>[] {
    const below = (id: Key): Member<V>[] => {
      const { height, keys, values } = this.#node(id).value;
      if (height > 0) return keys.flatMap(below);
      return keys
        .map((key, at) => ({ key, value: values[at] as V, group }))
        .filter(({ value }) => value !== undefined);
    };
    const tree = this.trees.get(group);
    return tree ? below(tree.root) : [];
  }

  /** Replaces every row, as a migration does. The totals are wrong until `refold`. */
  map(change: (row: V, key: Key) => V): void {
    const changed = ({ keys, values }: Node): unknown[] =>
      values.map((row, at) => (row === undefined ? row : change(row as V, keys[at] as Key)));
    this.#nodes.map((node) => (node.height > 0 ? node : { ...node, values: changed(node) }));
  }

  /** Works out every total from the rows. */
  refold(): void {
    const visit = (id: Key): A => {
      const node = this.#node(id);
      const { height, keys, values } = node.value;
      if (height > 0) for (const [at, child] of keys.entries()) values[at] = visit(child);
      this.#nodes.touch(node);
      return this.#totalOf(node.value);
    };
    for (const tree of this.trees.rows())
      this.trees.update(tree, { ...tree.value, total: visit(tree.value.root) });
  }

  #append(group: Key, key: Key, id: KeyId, row: V): void {
    const fold = this.#fold;
    const tree =
      this.trees.row(group) ??
      this.trees.insert(group, { root: this.#create(group, 0).key, size: 0, total: fold.create() });
    for (const node of this.#pathToRoom(tree.value)) {
      const { height, keys, values } = node.value;
      if (height > 0) values[values.length - 1] = fold.add(values.at(-1) as A, row, key);
      else {
        this.members.insert(key, node.key * FANOUT + keys.length, id);
        keys.push(key);
        values.push(row);
      }
      this.#nodes.touch(node);
    }
    tree.value.total = fold.add(tree.value.total, row, key);
    tree.value.size++;
    this.trees.touch(tree);
  }

  /** The nodes from the root down to the last leaf, or to a new one after it. */
  #pathToRoom(tree: Tree<A>): NodeRow[] {
    const root = this.#node(tree.root);
    const { group, height } = root.value;
    const path = [root];
    for (let node = root; node.value.height > 0; path.push(node))
      node = this.#node(node.value.keys.at(-1) as Key);
    while (path.at(-1)?.value.keys.length === FANOUT) path.pop();
    let roomy = path.at(-1);
    if (!roomy) {
      roomy = this.#create(group, height + 1);
      adopt(roomy, root, this.#totalOf(root.value));
      this.#nodes.touch(root);
      tree.root = roomy.key;
      path.push(roomy);
    }
    while (roomy.value.height > 0) {
      const child = this.#create(group, roomy.value.height - 1);
      adopt(roomy, child, this.#fold.create());
      path.push((roomy = child));
    }
    return path;
  }

  #remove(leaf: NodeRow, slot: number, key: Key, id: KeyId): V {
    const row = vacate(leaf.value, slot) as V;
    this.members.delete(key, id);
    let node: NodeRow | undefined = leaf;
    while (node?.value.keys.length === 0) {
      const empty: number = node.key;
      node = this.#parentOf(node);
      if (node) disown(node.value, empty);
      this.#nodes.delete(empty);
    }
    if (node) {
      this.#mend(node);
      this.#shrink(this.#treeOf(leaf));
    } else this.trees.delete(leaf.value.group);
    return row;
  }

  /** Counts a row less, and does away with a root that has only one child. */
  #shrink(tree: Row<Key, Tree<A>>): void {
    let root = this.#node(tree.value.root);
    while (root.value.height > 0 && root.value.keys.length === 1) {
      this.#nodes.delete(root.key);
      root = this.#node(root.value.keys[0] as number);
      root.value.parent = null;
      this.#nodes.touch(root);
    }
    tree.value.root = root.key;
    tree.value.size--;
    this.trees.touch(tree);
  }

  /** Goes up from a node that has changed, for as long as that changes the totals. */
  #mend(node: NodeRow): void {
    this.#nodes.touch(node);
    const total = this.#totalOf(node.value);
    const parent = this.#parentOf(node);
    if (!parent) {
      const tree = this.#treeOf(node);
      tree.value.total = total;
      return this.trees.touch(tree);
    }
    const { keys, values } = parent.value;
    const place = keys.indexOf(node.key);
    if (isEqual(values[place], total)) return;
    values[place] = total;
    this.#mend(parent);
  }

  #totalOf({ height, keys, values }: Node): A {
    const fold = this.#fold;
    let total = fold.create();
    for (let at = 0; at < values.length; at++) {
      if (height > 0) total = fold.merge(total, values[at] as A);
      else if (values[at] !== undefined) total = fold.add(total, values[at] as V, keys[at] as Key);
    }
    return total;
  }

  #create(group: Key, height: number): NodeRow {
    this.#ids.touch();
    return this.#nodes.insert(this.#ids.value.next++, { group, height, parent: null, keys: [], values: [] });
  }

  #node(id: Key): NodeRow {
    return this.#nodes.row(id as number) as NodeRow;
  }

  #treeOf(node: NodeRow): Row<Key, Tree<A>> {
    return this.trees.row(node.value.group) as Row<Key, Tree<A>>;
  }

  #parentOf({ value: { parent } }: NodeRow): NodeRow | undefined {
    return parent === null ? undefined : this.#node(parent);
  }

  #leafAt(place: number): NodeRow {
    return this.#node(Math.floor(place / FANOUT));
  }
}

function adopt(parent: NodeRow, child: NodeRow, total: unknown): void {
  child.value.parent = parent.key;
  parent.value.keys.push(child.key);
  parent.value.values.push(total);
}

function disown({ keys, values }: Node, child: number): void {
  const at = keys.indexOf(child);
  keys.splice(at, 1);
  values.splice(at, 1);
}

/** Takes a row out of a leaf. Empty slots at the end are given up, so that a leaf without rows has none. */
function vacate({ keys, values }: Node, slot: number): unknown {
  const row = values[slot];
  keys[slot] = null;
  values[slot] = undefined;
  while (values.length > 0 && values.at(-1) === undefined) {
    keys.pop();
    values.pop();
  }
  return row;
}
