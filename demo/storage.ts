// What the page remembers, and how it starts over.
//
// Erasing a database takes time, and a reload may cut it short. So each thing that is stored has a mark in
// localStorage. Discarding it only removes the mark, and the next load erases whatever has none.
import { deleteLog } from './inputs/log-store.js';
import { type Input, jobOf } from './jobs.js';

type Stored = Input | 'log';

const PREFIX = 'tidemark-demo.';

export const recall = (name: string): string | null => localStorage.getItem(PREFIX + name);
export const remember = (name: string, value: string | number): void =>
  localStorage.setItem(PREFIX + name, `${value}`);
export const discard = (name: string): void => localStorage.removeItem(PREFIX + name);

export function discardAll(): void {
  for (const key of Object.keys(localStorage)) if (key.startsWith(PREFIX)) localStorage.removeItem(key);
}

export async function eraseDiscarded(): Promise<void> {
  const hasStored = (await indexedDB.databases()).length > 0;
  for (const name of ['log', 'feed', 'clicks', 'file'] satisfies Stored[]) {
    if (recall(name)) continue;
    if (hasStored) await (name === 'log' ? deleteLog() : jobOf(name).destroy());
    discard(`${name}.saved`);
    remember(name, Math.random());
  }
}

/** Calls back when another tab has erased an input's job. */
export function onErased(input: Input, callback: () => void): void {
  addEventListener('storage', ({ key, newValue }) => key === PREFIX + input && newValue && callback());
}
