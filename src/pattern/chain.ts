export interface Linked<T> {
  previous: T | undefined;
  next: T | undefined;
}

/** A doubly linked list of items that are their own links. Most here have one or two, for which a `Set` is far larger. */
export class Chain<T extends Linked<T>> {
  first: T | undefined;
  last: T | undefined;

  toArray(): T[] {
    const items: T[] = [];
    for (let item = this.first; item; item = item.next) items.push(item);
    return items;
  }

  link(item: T, after = this.last): void {
    item.previous = after;
    item.next = after?.next;
    if (after) after.next = item;
    else this.first = item;
    if (item.next) item.next.previous = item;
    else this.last = item;
  }

  unlink({ previous, next }: T): void {
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
  }
}
