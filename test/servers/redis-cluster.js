import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, vi } from 'vitest';
import { redisProgram } from './recipes/redis.js';
import { freePort, startServer } from './server.js';

export async function redisCli(url, ...command) {
  const { port, password } = new URL(url);
  const env = password ? { REDISCLI_AUTH: decodeURIComponent(password) } : {};
  const { stdout } = await promisify(execFile)(redisProgram('redis-cli'), ['-p', port, ...command], { env });
  return stdout.trim();
}

/** Three primaries, behind a password. `url` is that of the first, and `restart` takes all of them down. */
export async function startCluster() {
  const nodes = [];
  while (nodes.length < 3) {
    const settings = { 'cluster-enabled': 'yes', 'cluster-port': await freePort(), requirepass: 'p@ss/word' };
    nodes.push(await startServer('redis', { settings }));
  }
  const [{ url }] = nodes;
  await redisCli(url, '--cluster', 'create', ...nodes.map((node) => new URL(node.url).host), '--cluster-yes');
  for (const node of nodes)
    await vi.waitFor(async () => expect(await redisCli(node.url, 'cluster', 'info')).toMatch('state:ok'));
  return {
    url,
    nodes,
    restart: (meanwhile) => nodes.reduce((inner, node) => () => node.restart(inner), meanwhile)(),
    stop: () => Promise.all(nodes.map((node) => node.stop())),
  };
}
