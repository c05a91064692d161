export interface ChainLink<T> {
  readonly item: T;
  previous: ChainLink<T> | undefined;
  next: ChainLink<T> | undefined;
}

/** A doubly linked list. Most here have one or two items, for which a `Set` takes far longer to make. */
export class Chain<T> {
  first: ChainLink<T> | undefined;
  last: ChainLink<T> | undefined;

  add(item: T): ChainLink<T> {
    const link = { item, previous: this.last, next: undefined };
    if (this.last) this.last.next = link;
    else this.first = link;
    return (this.last = link);
  }

  /** The link keeps its `next`, so that a walk can go on from it. */
  remove({ previous, next }: ChainLink<T>): void {
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
  }
}
