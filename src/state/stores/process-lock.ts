import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { codeOf } from '../../common/errors.js';

/**
 * Locks a path for this process by listening on a local socket that is named after it. The system closes the
 * socket with its process, so a killed owner blocks nobody, and a busy one is never taken for dead.
 * Resolves to the way to unlock, or to `undefined` if the path is locked.
 */
export async function lockPath(path: string): Promise<(() => Promise<void>) | undefined> {
  const name = `tidemark-${createHash('sha256').update(path).digest('hex').slice(0, 24)}`;
  if (process.platform === 'linux') return listen(`\0${name}`);
  if (process.platform === 'win32') return listen(`\\\\.\\pipe\\${name}`);
  // Elsewhere a socket is a file, which outlives its owner.
  const address = join(tmpdir(), name);
  const unlock = await listen(address);
  if (unlock || (await answers(address))) return unlock;
  await rm(address, { force: true });
  return listen(address);
}

async function listen(path: string): Promise<(() => Promise<void>) | undefined> {
  const server = createServer((socket) => socket.destroy()).unref();
  try {
    await once(server.listen({ path, exclusive: true }), 'listening');
  } catch (error) {
    if (codeOf(error) === 'EADDRINUSE') return undefined;
    throw error;
  }
  return () => new Promise((resolve) => server.close(() => resolve()));
}

async function answers(path: string): Promise<boolean> {
  const socket = connect(path);
  const connected = once(socket, 'connect').finally(() => socket.destroy());
  return connected.then(
    () => true,
    () => false,
  );
}
