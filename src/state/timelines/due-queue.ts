/** A binary heap of items by time. Ties come in any order, and sorting never looks at an item, which keeps it quick. */
export class DueQueue<T> {
  readonly #times: number[] = [];
  readonly #items: T[] = [];

  /** The earliest item, and its time. */
  get first(): T | undefined {
    return this.#items[0];
  }

  get time(): number {
    return this.#times.length > 0 ? (this.#times[0] as number) : NaN;
  }

  add(item: T, time: number): void {
    const times = this.#times;
    const items = this.#items;
    let at = times.length;
    for (let parent; at > 0 && (times[(parent = (at - 1) >> 1)] as number) > time; at = parent) {
      times[at] = times[parent] as number;
      items[at] = items[parent] as T;
    }
    times[at] = time;
    items[at] = item;
  }

  deleteFirst(): void {
    const times = this.#times;
    const items = this.#items;
    const time = times.pop() as number;
    const item = items.pop() as T;
    const { length } = times;
    if (length === 0) return;
    let at = 0;
    for (let child; (child = 2 * at + 1) < length; at = child) {
      if (child + 1 < length && (times[child + 1] as number) < (times[child] as number)) child++;
      if ((times[child] as number) >= time) break;
      times[at] = times[child] as number;
      items[at] = items[child] as T;
    }
    times[at] = time;
    items[at] = item;
  }
}
