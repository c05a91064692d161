import { SortedList } from '../../../common/sorted-list.js';
import type { Batch, Disk } from '../../../state/paged/disk.js';

/** For a task without a local store. Closing it keeps the data, so that a task which starts again here reads little. */
export class MemoryDisk implements Disk {
  #records = new Map<string, string>();
  #order = new SortedList<string>((a, b) => a < b);

  get(key: string): string | undefined {
    return this.#records.get(key);
  }

  keys(start: string, end: string, limit: number): string[] {
    const keys: string[] = [];
    this.#order.find(start, (key) => key >= end || keys.push(key) >= limit);
    return keys;
  }

  write(batch: Batch): void {
    const records = this.#records;
    for (const [key, value] of batch) {
      const { size } = records;
      if (value !== undefined) {
        if (records.set(key, value).size > size) this.#order.add(key);
      } else if (records.delete(key)) this.#order.delete(key);
    }
  }

  clear(): void {
    this.#records = new Map();
    this.#order = new SortedList<string>((a, b) => a < b);
  }

  async sync(): Promise<void> {}
  async verify(): Promise<void> {}
  async compact(): Promise<void> {}
  async scrub(): Promise<void> {}
  async close(): Promise<void> {}
}
