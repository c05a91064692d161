// Nearly every list that an event makes has one item or none, and a first `push` would make room for 17.
const NONE: never[] = [];

/** The empty list, which is shared. Add to it only through `plus`. */
export const none = <T>(): T[] => NONE;

/** Adds an item to a list, or gives its replacement. */
export function plus<T>(list: T[], item: T): T[] {
  if (list.length === 0) return [item];
  list.push(item);
  return list;
}
