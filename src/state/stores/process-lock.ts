// Node has no `flock`. These locks are of kinds that the system frees with their process, and only then, so a
// killed holder blocks nobody and a paused one is never taken for dead.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { close, constants, fstat, open } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { codeOf } from '../../common/errors.js';

export interface FileLock {
  /** It is not once the folder has been deleted or swapped, since another process could lock the new one. */
  isCurrent(): Promise<boolean>;
  release(): Promise<void>;
}

type Release = () => Promise<void>;

/** Takes `flock` while opening a file, on macOS and the BSDs. */
const O_EXLOCK = 0x20;

/** The bytes in the address of a socket on Linux. */
const ADDRESS_SIZE = 108;

const isWindows = process.platform === 'win32';

/** Locks a name in a folder, by whatever path that is reached. Resolves to `undefined` if another has it. */
export async function lockIn(folder: string, name: string): Promise<FileLock | undefined> {
  const held: Release[] = [];
  const release = async (): Promise<void> => {
    while (held.length > 0) await held.pop()?.();
  };
  try {
    const lock = /darwin|bsd/.test(process.platform) ? lockFile : lockFolder;
    const isCurrent = await lock(folder, name, held);
    if (isCurrent) return { isCurrent, release };
  } catch (error) {
    await release();
    if (codeOf(error) !== 'EAGAIN') throw error;
  }
  await release();
  return undefined;
}

async function lockFile(folder: string, name: string, held: Release[]): Promise<FileLock['isCurrent']> {
  const path = join(folder, `${name}.lock`);
  const flags = constants.O_CREAT | constants.O_NONBLOCK | O_EXLOCK;
  return (await pin(path, flags, held)).isCurrent;
}

/** Listens on a local socket that is named after the folder's device and inode. */
async function lockFolder(
  folder: string,
  name: string,
  held: Release[],
): Promise<FileLock['isCurrent'] | undefined> {
  const { identity, isCurrent } = await pin(folder, constants.O_RDONLY, held);
  if (!(await listen(padded(addressOf(`${identity} ${name}`)), held))) return undefined;
  return (await excludeFirstRelease(join(await realpath(folder), name), held)) ? isCurrent : undefined;
}

/**
 * Tidemark 0.1 names its socket after the path. Another container may have other files at that path, so whoever
 * takes that socket for this purpose also takes a second, which tells later ones to pay it no heed.
 */
async function excludeFirstRelease(path: string, held: Release[]): Promise<boolean> {
  if (!(await listen(padded(addressOf(`stand-in ${path}`)), held))) return true;
  const address = addressOf(path);
  const canOmitPadding = !isWindows && parseInt(process.versions.node) >= 22;
  return (await listen(padded(address), held)) && (!canOmitPadding || listen(address, held));
}

/** Keeps a file or folder open, so that no other is given its inode. A `FileHandle` would close when collected. */
async function pin(path: string, flags: number, held: Release[]) {
  const descriptor = await promisify(open)(path, flags);
  held.push(() => promisify(close)(descriptor));
  const identify = ({ dev, ino }: { dev: bigint; ino: bigint }): string => `${dev} ${ino}`;
  const identity = identify(await promisify(fstat)(descriptor, { bigint: true }));
  return { identity, isCurrent: async () => identify(await stat(path, { bigint: true })) === identity };
}

function addressOf(text: string): string {
  const hash = createHash('sha256').update(text).digest('hex').slice(0, 24);
  return `${isWindows ? '\\\\.\\pipe\\' : '\0'}tidemark-${hash}`;
}

/** Node 20 pads an address with zeros and Node 22 does not, so they agree only on one that is full. */
function padded(address: string): string {
  return isWindows ? address : address.padEnd(ADDRESS_SIZE, '\0');
}

/** Resolves to whether the address was free. */
async function listen(path: string, held: Release[]): Promise<boolean> {
  const server = createServer((socket) => socket.destroy()).unref();
  try {
    await once(server.listen({ path, exclusive: true }), 'listening');
  } catch (error) {
    if (codeOf(error) === 'EADDRINUSE') return false;
    throw error;
  }
  held.push(() => new Promise((resolve) => server.close(() => resolve())));
  return true;
}
