// Finds the files that a log has been rotated into, which lie in its folder.
import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { FileOffset } from './lines.js';

export interface Entry {
  readonly path: string;
  readonly inode: number;
  readonly size: number;
  readonly modified: number;
}

export const isGzip = (path: string): boolean => path.endsWith('.gz');

/** There is none for a file that is missing or cannot be looked at. */
export async function entryOf(path: string): Promise<Entry | undefined> {
  const stats = await stat(path).catch(() => undefined);
  return stats && { path, inode: stats.ino, size: stats.size, modified: stats.mtimeMs };
}

/** Where the file of an offset may be now, the likeliest first. Only its content can tell. */
export async function* placesOf(log: string, { inode, bytes }: FileOffset): AsyncGenerator<string> {
  const isInPlace = inode === undefined || (await entryOf(log))?.inode === inode;
  if (isInPlace) yield log;
  const others = await neighboursOf(log);
  for (const entry of others) if (entry.inode === inode) yield entry.path;
  if (!isInPlace) yield log;
  // Any file begins with no bytes.
  if (bytes === 0) return;
  const stem = basename(log).replace(/(?<=.)\..*/, '');
  const isNumbered = (name: string): boolean => name.startsWith(stem) && /\d/.test(name.slice(stem.length));
  for (const { path } of others.reverse()) if (isNumbered(basename(path))) yield path;
}

/**
 * The files that come after the one with this inode, in order: those that are named like it but for the digits,
 * and then the log itself. There is no answer if it has left the folder.
 */
export async function successorsOf(log: string, inode: number): Promise<Entry[] | undefined> {
  const others = await neighboursOf(log);
  const index = others.findIndex((entry) => entry.inode === inode);
  const own = others[index];
  if (!own) return undefined;
  // While one is being compressed, both are there.
  const paths = new Set(others.map(({ path }) => path));
  const isLater = ({ path }: Entry): boolean =>
    shapeOf(path) === shapeOf(own.path) && !(isGzip(path) && paths.has(path.slice(0, -3)));
  const present = await entryOf(log);
  return [...others.slice(index + 1).filter(isLater), ...(present ? [present] : [])];
}

/** The oldest first. */
async function neighboursOf(log: string): Promise<Entry[]> {
  const folder = dirname(log);
  // An editor keeps the old file under a name that ends in ~, and the new one is no rotation.
  const names = (await readdir(folder).catch(() => [])).filter(
    (name) => name !== basename(log) && !name.endsWith('~'),
  );
  const entries = await Promise.all(names.map((name) => entryOf(join(folder, name))));
  return entries.filter((entry) => entry !== undefined).sort(byAge);
}

const shapeOf = (path: string): string => basename(path, '.gz').replace(/\d+/g, '0');

/** Compressing may renew a file's time, and a clock's tick may hold several files. */
function byAge(a: Entry, b: Entry): number {
  const byName = a.path.localeCompare(b.path, 'en', { numeric: true });
  // Dates rise with time. So does a serial number, the other way round: app.log.2 is older than app.log.1.
  const isDated = /\d{4}/.test(basename(a.path));
  return (
    Number(isGzip(b.path)) - Number(isGzip(a.path)) || a.modified - b.modified || (isDated ? byName : -byName)
  );
}
