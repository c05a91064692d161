/**
 * The latest result of each window, in memory. A result may come twice, or after one that outdates it: it counts
 * unless its sender has given a higher sequence number for that key and an overlapping window. That one rule
 * ignores repeats, replaces early firings, and replaces the sessions that have merged into a longer one.
 */
export class Results {
  /** By visitor, and then by sender and key. */
  #visitors = new Map();
  /** A batch that was under way during an erasure must not bring the visitor back. */
  #erased = new Set();

  add({ sender, sequence, value: { key, window, value } }) {
    const [visitor, type, name] = key;
    if (this.#erased.has(visitor)) return;
    const series = this.#visitors.get(visitor) ?? new Map();
    const id = JSON.stringify([sender, type, name]);
    const rows = series.get(id) ?? [];
    const overlaps = (row) => row.start < window.end && window.start < row.end;
    if (rows.some((row) => overlaps(row) && row.sequence >= sequence)) return;
    const row = { type, name, start: window.start, end: window.end, sequence, count: value };
    this.#visitors.set(visitor, series.set(id, [...rows.filter((other) => !overlaps(other)), row]));
  }

  erase(visitor) {
    this.#visitors.delete(visitor);
    this.#erased.add(visitor);
  }

  totals() {
    const rows = [...this.#visitors.values()].flatMap((series) => [...series.values()].flat());
    const byName = (type) => {
      const counts = new Map();
      for (const row of rows)
        if (row.type === type) counts.set(row.name, (counts.get(row.name) ?? 0) + row.count);
      return Object.fromEntries(counts);
    };
    const visits = rows.filter(({ type }) => type === 'visit').length;
    return { visitors: this.#visitors.size, visits, views: byName('view'), clicks: byName('click') };
  }
}
