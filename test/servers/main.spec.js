import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import pg from 'pg';
import { expect, it, onTestFinished, vi } from 'vitest';
import { temporaryFolder } from '../support/jobs.js';

function serve(name, env) {
  const folder = temporaryFolder();
  chmodSync(folder, 0o755);
  const main = fileURLToPath(new URL('main.js', import.meta.url));
  const child = spawn(process.execPath, [main, name], { env: { ...process.env, TMPDIR: folder, ...env } });
  onTestFinished(() => child.kill());
  return { child, files: () => readdirSync(folder), closed: once(child, 'close') };
}

it('prints a URL that works, and leaves neither server nor data when signalled', async () => {
  const { child, files, closed } = serve('postgres');
  const [, url] = /^ready (\S+)\n$/.exec(await once(child.stdout, 'data'));
  const client = new pg.Client(url);
  await client.connect();
  expect((await client.query('SHOW wal_level')).rows).toEqual([{ wal_level: 'logical' }]);
  await client.end();

  child.kill('SIGTERM');
  expect(await closed).toEqual([0, null]);
  expect(files()).toEqual([]);
  await expect(new pg.Client(url).connect()).rejects.toThrow('ECONNREFUSED');
});

it('cleans up when signalled during the setup', async () => {
  const { child, files, closed } = serve('postgres');
  await vi.waitUntil(() => files().length > 0, { interval: 5 });
  child.kill('SIGINT');
  expect(await closed).toEqual([0, null]);
  expect(files()).toEqual([]);
});

it('lists the servers when given an unknown name', async () => {
  const { child, closed } = serve('oracle');
  expect(String(await once(child.stderr, 'data'))).toMatch(/^Name a server: .*mysql, postgres/);
  expect(await closed).toEqual([1, null]);
});
