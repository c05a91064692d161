// Finds the files that a log has been rotated into, which lie in its folder.
import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { type FileOffset, isGzip } from './lines.js';

export interface Entry {
  readonly path: string;
  readonly inode: number;
  readonly size: number;
  readonly modified: number;
}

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
  const stem = stemOf(log);
  const isNumbered = (name: string): boolean => name.startsWith(stem) && /\d/.test(name.slice(stem.length));
  for (const { path } of others) if (isNumbered(basename(path))) yield path;
}

/**
 * The files that come after the one with this inode, in order: those that are named like it but for the digits,
 * and then the log itself. There is no answer if it has left the folder.
 */
export async function successorsOf(log: string, inode: number): Promise<Entry[] | undefined> {
  const others = await neighboursOf(log);
  const own = others.find((entry) => entry.inode === inode);
  if (!own) return undefined;
  // While one is being compressed, both are there.
  const paths = new Set(others.map(({ path }) => path));
  const isTwin = ({ path }: Entry): boolean => isGzip(path) && paths.has(path.slice(0, -3));
  const stem = stemOf(log);
  const isKin = (entry: Entry): boolean =>
    basename(entry.path).startsWith(stem) && shapeOf(entry) === shapeOf(own);
  const family = oldestFirst(
    others.filter((entry) => entry === own || (isKin(entry) && !isTwin(entry))),
    stem,
  );
  const present = await entryOf(log);
  return [...family.slice(family.indexOf(own) + 1), ...(present ? [present] : [])];
}

/** The newest first. */
async function neighboursOf(log: string): Promise<Entry[]> {
  const folder = dirname(log);
  // An editor keeps the old file under a name that ends in ~, and the new one is no rotation.
  const names = (await readdir(folder).catch(() => [])).filter(
    (name) => name !== basename(log) && !name.endsWith('~'),
  );
  const entries = await Promise.all(names.map((name) => entryOf(join(folder, name))));
  return entries.filter((entry) => entry !== undefined).sort((a, b) => b.modified - a.modified);
}

const stemOf = (log: string): string => basename(log).replace(/(?<=.)\..*/, '');

const shapeOf = ({ path }: Entry): string => basename(path, '.gz').replace(/\d+/g, '0');

/** Dates rise with time. Serial numbers fall, as from app.log.2 to app.log.1, unless the highest is plainly the newest. */
function oldestFirst(family: Entry[], stem: string): Entry[] {
  const byName = family.sort((a, b) => a.path.localeCompare(b.path, 'en', { numeric: true }));
  // Compressing may renew a file's time, and spares the newest longest.
  const plain = byName.filter(({ path }) => !isGzip(path));
  const witnesses = plain.length > 0 ? plain : byName;
  const last = byName.at(-1) as Entry;
  const isNewest =
    witnesses.includes(last) && witnesses.every((entry) => entry === last || entry.modified < last.modified);
  const isDated = /\d{4}/.test(basename(last.path).slice(stem.length));
  return isDated || isNewest ? byName : byName.reverse();
}
