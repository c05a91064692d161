/** The length of the leading part of `sorted` that `precedes` holds for, by binary search. */
export function countBefore<T, B>(
  sorted: readonly T[],
  bound: B,
  precedes: (item: T, bound: B) => boolean,
): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (precedes(sorted[middle] as T, bound)) low = middle + 1;
    else high = middle;
  }
  return low;
}

export const isBelow = (a: number, b: number): boolean => a < b;
