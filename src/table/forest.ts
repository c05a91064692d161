import type { Key, Keyed } from '../common/keys.js';
import type { Cell, Row, Table, Tables } from '../state/backend.js';
import { isEqual } from './rows.js';

/** A change folds this many rows and, at each level above them, merges this many totals. */
const FANOUT = 8;

export type Entry<V> = Keyed<Key, V>;

/** As an aggregator's. */
export interface Fold<V, A> {
  create(): A;
  add(total: A, entry: Entry<V>): A;
  merge(a: A, b: A): A;
}

interface Node<V, A> {
  readonly group: Key;
  readonly height: number;
  parent: number | null;
  /** A leaf's entries, or else the ids of its children, in order of arrival. Never empty. */
  readonly items: (Entry<V> | number)[];
  total: A;
}

interface Tree {
  root: number;
  size: number;
}

type NodeRow<V, A> = Row<number, Node<V, A>>;

/** A row, and the group that it is in. */
export interface Member<V> {
  readonly group: Key;
  readonly entry: Entry<V>;
}

/**
 * Rows in groups, with a total for each group. A group is a tree in which each node has the total of the rows below
 * it, so a change works out one path again. Nothing is ever subtracted: that is why `max` works, and sums do not drift.
 * New rows go to the right, and a node goes when it is empty, so a tree needs no balancing.
 */
export class Forest<V, A> {
  /** For the key of each row, its leaf. */
  readonly members: Table<Key, number>;
  readonly trees: Table<Key, Tree>;
  readonly #nodes: Table<number, Node<V, A>>;
  readonly #ids: Cell<{ next: number }>;
  readonly #fold: Fold<V, A>;

  constructor(state: Tables, name: string, fold: Fold<V, A>) {
    this.members = state.table(`${name} members`);
    this.trees = state.table(`${name} trees`);
    this.#nodes = state.table(`${name} nodes`);
    this.#ids = state.cell(name, { next: 0 });
    this.#fold = fold;
  }

  sizeOf(group: Key): number {
    return this.trees.get(group)?.size ?? 0;
  }

  /** The total is the forest's own, and must not be changed. An empty group has no root. */
  rootOf(group: Key): { readonly total: A } | undefined {
    const tree = this.trees.get(group);
    return tree && this.#node(tree.root).value;
  }

  get(key: Key): Member<V> | undefined {
    const leaf = this.#leafOf(key)?.value;
    return leaf && { group: leaf.group, entry: leaf.items[placeOf(leaf, key)] as Entry<V> };
  }

  /** Adds or replaces a row. If that takes it out of another group, it returns that. */
  set(group: Key, entry: Entry<V>): Key | undefined {
    const leaf = this.#leafOf(entry.key);
    if (leaf && isEqual(leaf.value.group, group)) {
      leaf.value.items[placeOf(leaf.value, entry.key)] = entry;
      this.#mend(leaf);
      return undefined;
    }
    if (leaf) this.#remove(leaf, entry.key);
    this.#append(group, entry);
    return leaf?.value.group;
  }

  delete(key: Key): Member<V> | undefined {
    const leaf = this.#leafOf(key);
    return leaf && { group: leaf.value.group, entry: this.#remove(leaf, key) };
  }

  /** A list of the caller's own. */
  entriesOf(group: Key): Entry<V>[] {
    const below = (item: Entry<V> | number): Entry<V>[] =>
      typeof item === 'number' ? this.#node(item).value.items.flatMap(below) : [item];
    const tree = this.trees.get(group);
    return tree ? below(tree.root) : [];
  }

  /** Replaces every row, as a migration does. The totals are wrong until `refold`. */
  map(change: (row: V, key: Key) => V): void {
    const changed = (item: Entry<V> | number): Entry<V> | number =>
      typeof item === 'number' ? item : { key: item.key, value: change(item.value, item.key) };
    this.#nodes.map((node) => ({ ...node, items: node.items.map(changed) }));
  }

  /** Works out every total from the rows. */
  refold(): void {
    const visit = (id: number): void => {
      const node = this.#node(id);
      for (const item of node.value.items) if (typeof item === 'number') visit(item);
      this.#retotal(node);
    };
    for (const { value } of this.trees.rows()) visit(value.root);
  }

  #append(group: Key, entry: Entry<V>): void {
    const tree =
      this.trees.row(group) ?? this.trees.insert(group, { root: this.#create(group, 0, null).key, size: 0 });
    const leaf = this.#leafWithRoom(tree.value);
    tree.value.size++;
    this.trees.touch(tree);
    leaf.value.items.push(entry);
    this.members.insert(entry.key, leaf.key);
    for (let node: NodeRow<V, A> | undefined = leaf; node; node = this.#parentOf(node)) {
      node.value.total = this.#fold.add(node.value.total, entry);
      this.#nodes.touch(node);
    }
  }

  /** The last leaf, or a new one after it. */
  #leafWithRoom(tree: Tree): NodeRow<V, A> {
    const root = this.#node(tree.root);
    const { group, height } = root.value;
    let roomy: NodeRow<V, A> | undefined;
    for (let node = root; ; node = this.#node(node.value.items.at(-1) as number)) {
      if (node.value.items.length < FANOUT) roomy = node;
      if (node.value.height === 0) break;
    }
    if (!roomy) {
      roomy = this.#create(group, height + 1, null);
      roomy.value.items.push(root.key);
      this.#retotal(roomy);
      tree.root = root.value.parent = roomy.key;
      this.#nodes.touch(root);
    }
    while (roomy.value.height > 0) {
      const child = this.#create(group, roomy.value.height - 1, roomy.key);
      roomy.value.items.push(child.key);
      roomy = child;
    }
    return roomy;
  }

  #remove(leaf: NodeRow<V, A>, key: Key): Entry<V> {
    const [entry] = leaf.value.items.splice(placeOf(leaf.value, key), 1);
    this.members.delete(key);
    let node: NodeRow<V, A> | undefined = leaf;
    while (node?.value.items.length === 0) {
      const id: number = node.key;
      node = this.#parentOf(node);
      node?.value.items.splice(node.value.items.indexOf(id), 1);
      this.#nodes.delete(id);
    }
    const tree = this.trees.row(leaf.value.group) as Row<Key, Tree>;
    if (node) {
      this.#mend(node);
      this.#shrink(tree);
    } else this.trees.delete(tree.key);
    return entry as Entry<V>;
  }

  /** Counts a row less, and does away with a root that has only one child. */
  #shrink(tree: Row<Key, Tree>): void {
    let root = this.#node(tree.value.root);
    while (root.value.height > 0 && root.value.items.length === 1) {
      this.#nodes.delete(root.key);
      root = this.#node(root.value.items[0] as number);
      root.value.parent = null;
      this.#nodes.touch(root);
    }
    this.trees.update(tree, { root: root.key, size: tree.value.size - 1 });
  }

  /** Goes up from a node whose items have changed, for as long as that changes the totals. */
  #mend(from: NodeRow<V, A>): void {
    for (let node: NodeRow<V, A> | undefined = from; node; node = this.#parentOf(node)) {
      const { total } = node.value;
      if (isEqual(total, this.#retotal(node))) return;
    }
  }

  #retotal(node: NodeRow<V, A>): A {
    const fold = this.#fold;
    let total = fold.create();
    for (const item of node.value.items)
      total =
        typeof item === 'number' ? fold.merge(total, this.#node(item).value.total) : fold.add(total, item);
    this.#nodes.touch(node);
    return (node.value.total = total);
  }

  #create(group: Key, height: number, parent: number | null): NodeRow<V, A> {
    this.#ids.touch();
    return this.#nodes.insert(this.#ids.value.next++, {
      group,
      height,
      parent,
      items: [],
      total: this.#fold.create(),
    });
  }

  #node(id: number): NodeRow<V, A> {
    return this.#nodes.row(id) as NodeRow<V, A>;
  }

  #parentOf({ value: { parent } }: NodeRow<V, A>): NodeRow<V, A> | undefined {
    return parent === null ? undefined : this.#node(parent);
  }

  #leafOf(key: Key): NodeRow<V, A> | undefined {
    const id = this.members.get(key);
    return id === undefined ? undefined : this.#node(id);
  }
}

function placeOf(leaf: Node<unknown, unknown>, key: Key): number {
  return leaf.items.findIndex((entry) => isEqual((entry as Entry<unknown>).key, key));
}
