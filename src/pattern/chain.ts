export interface Linked<T> {
  previous: T | undefined;
  next: T | undefined;
}

/** A doubly linked list of items that are their own links. Most here have one or two, for which a `Set` is far larger. */
export class Chain<T extends Linked<T>> {
  first: T | undefined;
  last: T | undefined;

  add(item: T): void {
    item.previous = this.last;
    if (this.last) this.last.next = item;
    else this.first = item;
    this.last = item;
  }

  /** The item keeps its `next`, so that a walk can go on from it. */
  remove({ previous, next }: T): void {
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
  }
}
