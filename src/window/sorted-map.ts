/** Its key may be replaced by one that sorts between the same neighbours. */
export interface Entry<K, V> {
  key: K;
  readonly value: V;
}

interface Node<K, V> extends Entry<K, V> {
  readonly priority: number;
  left: Tree<K, V>;
  right: Tree<K, V>;
}

type Tree<K, V> = Node<K, V> | undefined;

/** A treap: each operation takes logarithmic time, in whatever order the keys come. No two keys compare equal. */
export class SortedMap<K, V> {
  readonly #compare: (a: K, b: K) => number;
  #root: Tree<K, V>;

  constructor(compare: (a: K, b: K) => number) {
    this.#compare = compare;
  }

  get isEmpty(): boolean {
    return !this.#root;
  }

  /** The last entry before `key`, or with `orEqual` at it. */
  before(key: K, orEqual = false): Entry<K, V> | undefined {
    let found: Tree<K, V>;
    for (let node = this.#root; node;) {
      const order = this.#compare(node.key, key);
      if (order < 0 || (orEqual && order === 0)) node = (found = node).right;
      else node = node.left;
    }
    return found;
  }

  /** The first entry after `key`. */
  after(key: K): Entry<K, V> | undefined {
    let found: Tree<K, V>;
    for (let node = this.#root; node;)
      node = this.#compare(node.key, key) > 0 ? (found = node).left : node.right;
    return found;
  }

  insert(key: K, value: V): void {
    const [left, right] = this.#split(this.#root, key);
    const node = { key, value, priority: Math.random(), left: undefined, right: undefined };
    this.#root = join(join(left, node), right);
  }

  delete(key: K): void {
    this.#root = join(...this.#split(this.#root, key));
  }

  /** The entries before `key`, and those after it. */
  #split(tree: Tree<K, V>, key: K): [Tree<K, V>, Tree<K, V>] {
    if (!tree) return [undefined, undefined];
    const order = this.#compare(tree.key, key);
    if (order === 0) return [tree.left, tree.right];
    const [left, right] = this.#split(order < 0 ? tree.right : tree.left, key);
    if (order < 0) tree.right = left;
    else tree.left = right;
    return order < 0 ? [tree, right] : [left, tree];
  }
}

function join<K, V>(left: Tree<K, V>, right: Tree<K, V>): Tree<K, V> {
  if (!left || !right) return left ?? right;
  if (left.priority > right.priority) {
    left.right = join(left.right, right);
    return left;
  }
  right.left = join(left, right.left);
  return right;
}
